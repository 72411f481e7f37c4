// Package scratch keeps tensors on disk while a model is quantized.
package scratch

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A File is a temporary file of tensors, which goes when it is closed or nothing refers to it. It is safe for concurrent use.
type File struct {
	file  *os.File
	size  atomic.Int64
	close func()
}

// New makes an empty file.
func New() (*File, error) {
	file, err := os.CreateTemp("", "onnxtool-weights")
	if err != nil {
		return nil, noRoom(err)
	}
	// Without a name the file goes however the process ends. Windows lets it go only once it is closed.
	named := os.Remove(file.Name()) != nil
	s := &File{file: file, close: sync.OnceFunc(func() {
		_ = file.Close() // nothing in it is needed any more
		if named {
			_ = os.Remove(file.Name())
		}
	})}
	runtime.AddCleanup(s, func(release func()) { release() }, s.close)
	return s, nil
}

func noRoom(err error) error {
	return fmt.Errorf("%w; set TMPDIR to a folder with room for about twice the model", err)
}

// Add stores a tensor's elements, and returns where they start.
func (s *File) Add(v *tensorvalue.Value) (int64, error) {
	defer runtime.KeepAlive(s)
	size := int64(len(v.Bytes()))
	offset := s.size.Add(size) - size
	if _, err := s.file.WriteAt(v.Bytes(), offset); err != nil {
		return 0, noRoom(err)
	}
	return offset, nil
}

// ReadAt implements io.ReaderAt.
func (s *File) ReadAt(into []byte, offset int64) (int, error) {
	defer runtime.KeepAlive(s)
	return s.file.ReadAt(into, offset)
}

// Size returns the number of bytes stored.
func (s *File) Size() int64 { return s.size.Load() }

// Close removes the file.
func (s *File) Close() { s.close() }

// Read returns a tensor that Add has stored.
func (s *File) Read(elem tensorvalue.Type, shape []int64, offset int64) (*tensorvalue.Value, error) {
	return tensorvalue.Read(elem, shape, io.NewSectionReader(s, offset, s.size.Load()-offset))
}
