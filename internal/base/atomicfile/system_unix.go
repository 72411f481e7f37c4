//go:build unix && !aix && !solaris

package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// noSurprises keeps a link or a pipe under one of our names from leading elsewhere or blocking.
const noSurprises = syscall.O_NOFOLLOW | syscall.O_NONBLOCK

func flock(file *os.File, how int) error {
	for {
		if err := syscall.Flock(int(file.Fd()), how); !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
}

// hold marks a file as in use until it is closed, and reports whether it still has its name.
func hold(file *os.File) bool {
	if flock(file, syscall.LOCK_EX) != nil {
		return true // without locks, nobody removes it
	}
	named, err := os.Lstat(file.Name())
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	held, err := file.Stat()
	return err != nil || os.SameFile(held, named)
}

func openLock(path string) *os.File {
	for {
		file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|noSurprises, 0o666)
		if err != nil { // it may be another user's
			file, err = os.OpenFile(path, os.O_RDONLY|noSurprises, 0)
		}
		if err != nil {
			return nil
		}
		if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || links(info) > 1 {
			_ = file.Close()
			return nil
		}
		if hold(file) {
			return file
		}
		_ = file.Close() // its last holder has removed it
	}
}

func removeAndClose(file *os.File) {
	_ = os.Remove(file.Name())
	_ = file.Close()
}

func removeUnlessHeld(path string) {
	file, err := os.OpenFile(path, os.O_RDONLY|noSurprises, 0)
	if err != nil {
		return
	}
	defer file.Close()
	if flock(file, syscall.LOCK_SH|syscall.LOCK_NB) == nil {
		_ = os.Remove(path)
	}
}

func replace(from, to string) error { return os.Rename(from, to) }

func inheritGroup(file *os.File, old fs.FileInfo) bool {
	stat, ok := old.Sys().(*syscall.Stat_t)
	return !ok || file.Chown(-1, int(stat.Gid)) == nil
}

func links(info fs.FileInfo) int {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return int(stat.Nlink)
	}
	return 1
}

// HasHardLinks reports whether an open file has more than one name.
func HasHardLinks(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && links(info) > 1
}
