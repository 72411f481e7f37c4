package atomicfile

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

const errSharingViolation = syscall.Errno(32)

// hold has nothing to do, as nobody can remove a file that package os has open for writing.
func hold(*os.File) bool { return true }

func removeUnlessHeld(path string) { _ = os.Remove(path) }

// openLock waits until it can open the file without sharing it.
func openLock(path string) *os.File {
	name, err := syscall.UTF16PtrFromString(path)
	for denials := 0; err == nil; time.Sleep(5 * time.Millisecond) {
		handle, err := syscall.CreateFile(name, syscall.GENERIC_READ|syscall.GENERIC_WRITE, 0, nil, syscall.OPEN_ALWAYS, syscall.FILE_FLAG_OPEN_REPARSE_POINT, 0)
		switch {
		case err == nil:
			return os.NewFile(uintptr(handle), path)
		case errors.Is(err, syscall.ERROR_ACCESS_DENIED) && denials < 100: // as while it is being removed
			denials++
		case !errors.Is(err, errSharingViolation):
			return nil
		}
	}
	return nil
}

func removeAndClose(file *os.File) {
	_ = file.Close()
	_ = os.Remove(file.Name()) // fails if the next holder has it already
}

// replace renames within one folder, also over a file that a model has open.
func replace(from, to string) error {
	root, err := os.OpenRoot(filepath.Dir(to))
	if err != nil {
		return os.Rename(from, to)
	}
	defer root.Close()
	// Unlike os.Rename, this asks for POSIX semantics.
	if err = root.Rename(filepath.Base(from), filepath.Base(to)); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	if old, statErr := os.Lstat(to); statErr != nil || old.IsDir() || old.Mode().Perm()&0o200 == 0 {
		return err
	}
	// FAT, network shares and Wine lack them, but let an open file step aside. Its name there is no
	// temporary one, so that it is not cleared away if the process is killed between the two renames.
	aside := fmt.Sprintf("%s.old-%08x", to, rand.Uint32())
	if os.Rename(to, aside) != nil {
		return err
	}
	if err := os.Rename(from, to); err != nil {
		return errors.Join(err, os.Rename(aside, to))
	}
	Remove(aside)
	return nil
}

func inheritGroup(*os.File, fs.FileInfo) bool { return true }

// HasHardLinks reports whether an open file has more than one name.
func HasHardLinks(file *os.File) bool {
	var info syscall.ByHandleFileInformation
	return syscall.GetFileInformationByHandle(syscall.Handle(file.Fd()), &info) == nil && info.NumberOfLinks > 1
}
