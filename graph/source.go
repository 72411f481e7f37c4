package graph

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/onnxtool/onnxtool/internal/sniff"
)

// A source is the files that one opened model reads. They stay open, so that
// the model still sees them after a save has replaced their names.
type source struct {
	path  string // as given, made absolute; "" for a model from memory
	model io.ReaderAt
	// external lists the tensors that the file keeps outside, whatever edits become of them.
	external []*Tensor

	mutex  sync.Mutex
	files  map[string]dataFile
	closed bool
}

type dataFile struct {
	file *os.File
	size int64
	err  error
}

func (s *source) dataFile(location string) dataFile {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.closed {
		return dataFile{err: fmt.Errorf("reading %q: %w", location, fs.ErrClosed)}
	}
	data, known := s.files[location]
	if !known {
		if data.file, data.err = s.open(location); data.err == nil {
			data.size, data.err = checkDataFile(data.file, location)
		}
		if s.files == nil {
			s.files = map[string]dataFile{}
		}
		s.files[location] = data
	}
	return data
}

func checkLocation(location string) error {
	if strings.HasPrefix(location, "#") {
		return fmt.Errorf("%w: %q stands for data that was only in the exporter's memory; export the model again", ErrDataMissing, location)
	}
	hasDrive := len(location) > 1 && location[1] == ':'
	if hasDrive || strings.ContainsAny(location, "\\\x00") || slices.Contains(strings.Split(location, "/"), "..") || !filepath.IsLocal(location) {
		return fmt.Errorf("%w: the location %q is not a plain path inside the model's folder; move the data there and correct the location", ErrDataRefused, location)
	}
	return nil
}

// open accepts a file under the model's folder, or under the folder of the
// file that the model links to, as in the Hugging Face cache.
func (s *source) open(location string) (*os.File, error) {
	if err := checkLocation(location); err != nil {
		return nil, err
	}
	if s.path == "" {
		return nil, fmt.Errorf("%w: the model came from memory, so %q has no folder; use Open", ErrDataMissing, location)
	}
	folder := filepath.Dir(s.path)
	resolved, err := filepath.EvalSymlinks(filepath.Join(folder, filepath.FromSlash(location)))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w: there is no file %q beside the model; copy or download it to %s", ErrDataMissing, location, folder)
	} else if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDataRefused, err)
	}
	realFolder, _ := filepath.EvalSymlinks(folder)
	realModel, _ := filepath.EvalSymlinks(s.path)
	for _, root := range []string{realFolder, filepath.Dir(realModel)} {
		if relative, err := filepath.Rel(root, resolved); err == nil && filepath.IsLocal(relative) {
			// Opening a pipe would block.
			if info, err := os.Stat(resolved); err != nil || !info.Mode().IsRegular() {
				return nil, fmt.Errorf("%w: %q is not a regular file", ErrDataRefused, location)
			}
			return os.OpenInRoot(root, relative)
		}
	}
	return nil, fmt.Errorf("%w: %q links to a file outside the model's folder; replace the link by a copy", ErrDataRefused, location)
}

func checkDataFile(file *os.File, location string) (size int64, err error) {
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return 0, fmt.Errorf("%w: %q is not a regular file", ErrDataRefused, location)
	}
	if sniff.IsLFSPointer(readHead(file)) {
		return 0, fmt.Errorf("%w: %q is a Git LFS pointer; run `git lfs pull` to fetch the data", ErrDataMissing, location)
	}
	return info.Size(), nil
}

func readHead(file io.ReaderAt) []byte {
	head := make([]byte, sniff.HeadSize)
	size, _ := file.ReadAt(head, 0) // a failure shows again in the real read
	return head[:size]
}

func (s *source) close() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.closed {
		return nil
	}
	s.closed = true
	var errs []error
	if file, ok := s.model.(io.Closer); ok {
		errs = append(errs, file.Close())
	}
	for _, data := range s.files {
		if data.file != nil {
			errs = append(errs, data.file.Close())
		}
	}
	return errors.Join(errs...)
}
