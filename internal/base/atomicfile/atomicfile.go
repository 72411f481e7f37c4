// Package atomicfile writes files that appear whole or not at all.
package atomicfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

const temporaryPrefix, temporarySuffix = ".onnxtool-", ".tmp"

// pending holds the temporary files that an interrupt must remove.
var pending struct {
	sync.Mutex
	files     map[string]*os.File // by path; nil until the first write
	status    int                 // see ExitOnSignal
	watching  bool
	intercept func() // see Intercept
}

// A File is complete, but still has a temporary name beside its destination.
// It stays open, which tells other processes that it is not abandoned, so it
// must be committed under its folder's Lock.
type File struct {
	temporary, destination string
	out                    *os.File
}

// Write replaces the file at path with what write produces.
func Write(path string, write func(io.Writer) error) error {
	file, err := Prepare(path, write)
	if err != nil {
		return err
	}
	defer file.Discard()
	defer Acquire(filepath.Dir(path)).Release()
	return file.CommitAs(path)
}

// WriteBytes replaces the file at path with data.
func WriteBytes(path string, data []byte) error {
	return Write(path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// Prepare writes a temporary file for path. The caller commits or discards it.
// If there is a file at path, the new one is as private as that and as the others named.
func Prepare(path string, write func(io.Writer) error, asPrivateAs ...string) (*File, error) {
	old, err := os.Stat(path)
	if err == nil && !old.Mode().IsRegular() {
		return nil, fmt.Errorf("cannot write %s: it is a folder or a device; name a file", path)
	}
	mode := fs.FileMode(0o666)
	if old != nil {
		mode = 0o600
	}
	file, err := create(path, mode)
	if err != nil {
		return nil, explain(path, err)
	}
	if old != nil {
		inheritAccess(file.out, old, asPrivateAs)
	}
	buffered := bufio.NewWriterSize(file.out, 256<<10)
	if err = write(buffered); err == nil {
		err = buffered.Flush()
	}
	// A new file can only be incomplete after a power cut; a replaced one would be lost.
	if err == nil && old != nil {
		err = file.out.Sync()
	}
	if err != nil {
		file.Discard()
		return nil, explain(path, err)
	}
	return file, nil
}

// PrepareCopy is Prepare with the content of another file, which is cloned where the file system can.
func PrepareCopy(path, from string) (*File, error) {
	original, err := os.Open(from)
	if err != nil {
		return nil, err
	}
	defer original.Close()
	return Prepare(path, func(w io.Writer) error {
		_, err := io.Copy(w, original)
		return err
	}, from)
}

func inheritAccess(out *os.File, old fs.FileInfo, asPrivateAs []string) {
	mode := old.Mode().Perm()
	for _, path := range asPrivateAs {
		if other, err := os.Stat(path); err == nil {
			mode &= other.Mode().Perm() | 0o700
		}
	}
	if !inheritGroup(out, old) {
		mode &= 0o707 | mode<<3 // another group gets no more than everybody
	}
	_ = out.Chmod(mode) // some file systems have no modes
}

func temporaryBeside(path string) string {
	return filepath.Join(filepath.Dir(path), fmt.Sprintf("%s%016x%s", temporaryPrefix, rand.Uint64(), temporarySuffix))
}

// IsTemporary reports whether a base name is one that this package gives to unfinished files.
func IsTemporary(name string) bool {
	return strings.HasPrefix(name, temporaryPrefix) && strings.HasSuffix(name, temporarySuffix)
}

// create holds the mutex while it makes the temporary file, so that an interrupt cannot miss it.
func create(path string, mode fs.FileMode) (*File, error) {
	pending.Lock()
	defer pending.Unlock()
	if pending.files == nil {
		pending.files = map[string]*os.File{}
		watchSignals()
	}
	for {
		temporary := temporaryBeside(path)
		out, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
		if err != nil {
			return nil, err
		}
		if hold(out) {
			pending.files[temporary] = out
			return &File{temporary, path, out}, nil
		}
		_ = out.Close() // another process took it for abandoned
	}
}

// explain keeps the temporary name out of the message.
func explain(path string, err error) error {
	if linkErr, is := errors.AsType[*os.LinkError](err); is {
		return fmt.Errorf("cannot write %s: %w", path, linkErr.Err)
	}
	pathErr, is := errors.AsType[*fs.PathError](err)
	if !is || !IsTemporary(filepath.Base(pathErr.Path)) {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot write %s: %w; create the folder %s first", path, pathErr.Err, filepath.Dir(path))
	}
	return fmt.Errorf("cannot write %s: %w", path, pathErr.Err)
}

// CommitAs moves the file to a path in the folder of its destination.
func (f *File) CommitAs(path string) error {
	err := f.out.Close()
	if err == nil {
		err = replace(f.temporary, path)
	}
	if err != nil {
		return explain(path, err)
	}
	f.forget()
	return nil
}

// CommitAll moves the files to their destinations, or else leaves all of those as they were.
func CommitAll(files ...*File) error {
	undo := make([]func(), len(files)-1)
	for i := range undo {
		restore, discard, err := backUp(files[i].destination)
		if err != nil {
			return err
		}
		defer discard()
		undo[i] = restore
	}
	for i, file := range files {
		if err := file.CommitAs(file.destination); err != nil {
			for _, restore := range slices.Backward(undo[:i]) {
				restore()
			}
			return err
		}
	}
	return nil
}

func backUp(path string) (restore, discard func(), err error) {
	if _, err := os.Lstat(path); err != nil {
		return func() { Remove(path) }, func() {}, nil
	}
	if link := temporaryBeside(path); os.Link(path, link) == nil {
		return func() { _ = replace(link, path) }, func() { _ = os.Remove(link) }, nil
	}
	copied, err := PrepareCopy(path, path)
	if err != nil {
		return nil, nil, err
	}
	return func() { _ = copied.CommitAs(path) }, copied.Discard, nil
}

func (f *File) forget() {
	pending.Lock()
	defer pending.Unlock()
	delete(pending.files, f.temporary)
}

// Discard removes the temporary file, if it is still there.
func (f *File) Discard() {
	_ = f.out.Close()
	_ = os.Remove(f.temporary)
	f.forget()
}

// Remove deletes a file if it can. It renames it first, since on Windows a file that is open may keep its name until it is closed.
func Remove(path string) {
	if aside := temporaryBeside(path); os.Rename(path, aside) == nil {
		_ = os.Remove(aside)
	}
}
