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
	"sync"
)

// pending holds the temporary files that an interrupt must remove.
var pending struct {
	sync.Mutex
	files  map[string]*os.File // by path, with a nil file for a link; nil until the first write
	status int                 // see ExitOnSignal
}

// A File is complete, but still has a temporary name beside its destination.
type File struct{ temporary, destination string }

// Write replaces the file at path with what write produces.
func Write(path string, write func(io.Writer) error) error {
	file, err := Prepare(path, write)
	if err != nil {
		return err
	}
	defer file.Discard()
	return file.Commit()
}

// WriteBytes replaces the file at path with data.
func WriteBytes(path string, data []byte) error {
	return Write(path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// Prepare writes a temporary file for path. The caller commits or discards it.
func Prepare(path string, write func(io.Writer) error) (*File, error) {
	old, err := os.Stat(path)
	if err == nil && !old.Mode().IsRegular() {
		return nil, fmt.Errorf("cannot write %s: it is a folder or a device; name a file", path)
	}
	var out *os.File
	file, err := newFile(path, func(temporary string) (*os.File, error) {
		out, err = os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		return out, err
	})
	if err != nil {
		return nil, explain(path, err)
	}
	if old != nil {
		_ = out.Chmod(old.Mode().Perm()) // some file systems have no modes
	}
	buffered := bufio.NewWriterSize(out, 256<<10)
	if err = write(buffered); err == nil {
		err = buffered.Flush()
	}
	// A new file can only be incomplete after a power cut; a replaced one would be lost.
	if err == nil && old != nil {
		err = out.Sync()
	}
	if closeErr := out.Close(); err == nil {
		err = closeErr
	}
	if err != nil {
		file.Discard()
		return nil, explain(path, err)
	}
	return file, nil
}

// newFile holds the lock while create makes the temporary file, so that an interrupt cannot miss it.
func newFile(path string, create func(temporary string) (*os.File, error)) (*File, error) {
	temporary := filepath.Join(filepath.Dir(path), fmt.Sprintf(".onnxtool-%016x.tmp", rand.Uint64()))
	pending.Lock()
	defer pending.Unlock()
	if pending.files == nil {
		pending.files = map[string]*os.File{}
		watchSignals()
	}
	out, err := create(temporary)
	if err != nil {
		return nil, err
	}
	pending.files[temporary] = out
	return &File{temporary, path}, nil
}

// explain keeps the temporary name out of the message.
func explain(path string, err error) error {
	var pathErr *fs.PathError
	if !errors.As(err, &pathErr) || filepath.Ext(pathErr.Path) != ".tmp" {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot write %s: %w; create the folder %s first", path, pathErr.Err, filepath.Dir(path))
	}
	return fmt.Errorf("cannot write %s: %w", path, pathErr.Err)
}

// TemporaryName returns the base name that the file has until it is committed.
func (f *File) TemporaryName() string { return filepath.Base(f.temporary) }

// Link returns a second temporary name for the same content.
func (f *File) Link() (*File, error) {
	return newFile(f.destination, func(link string) (*os.File, error) { return nil, os.Link(f.temporary, link) })
}

// Commit moves the file to its destination.
func (f *File) Commit() error {
	if err := os.Rename(f.temporary, f.destination); err != nil {
		return explain(f.destination, err)
	}
	f.Keep()
	return nil
}

// Keep stops an interrupt from removing the temporary file.
func (f *File) Keep() {
	pending.Lock()
	defer pending.Unlock()
	delete(pending.files, f.temporary)
}

// Discard removes the temporary file, if it is still there.
func (f *File) Discard() {
	_ = os.Remove(f.temporary)
	f.Keep()
}
