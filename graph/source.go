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

	"github.com/onnxtool/onnxtool/internal/base/atomicfile"
	"github.com/onnxtool/onnxtool/internal/base/sniff"
)

// A source is the files that one opened model reads. They stay open, so that
// the model still sees them after a save has replaced their names.
type source struct {
	path  string // as given, made absolute; "" for a model from memory
	model io.ReaderAt
	info  fs.FileInfo // of the file that was opened
	// external lists the tensors that the file keeps outside, whatever edits become of them.
	external []*Tensor
	// named holds the locations of those and of the compiled parts.
	named map[string]bool

	mutex  sync.Mutex
	files  map[string]dataFile
	closed bool
}

type dataFile struct {
	file   *os.File
	size   int64
	linked bool // by a symbolic or a hard link
	err    error
}

func (s *source) hasFolder() bool { return s != nil && s.path != "" }

// pin opens the model's data files, so that a later save cannot change what it
// reads. It reports false if one has done so already.
func (s *source) pin(parts []CompiledPart) bool {
	const most = 64 // some models have a file for each tensor; the others are opened on demand
	s.named = map[string]bool{}
	var locations []string
	add := func(location string) {
		if !s.named[location] {
			s.named[location], locations = true, append(locations, location)
		}
	}
	for _, t := range s.external {
		where, _ := t.External()
		add(where.Location)
	}
	for _, part := range parts {
		add(part.Location)
	}
	for _, location := range locations[:min(len(locations), most)] {
		if data := s.dataFile(location); data.err != nil && data.file == nil {
			delete(s.files, location) // it may yet be downloaded
		}
	}
	return len(locations) == 0 || !s.isReplaced()
}

// isReplaced reports whether another file has taken the model's name.
func (s *source) isReplaced() bool {
	now, err := os.Stat(s.path)
	return err == nil && s.info != nil && s.info.Mode().IsRegular() && (!os.SameFile(now, s.info) || now.Size() != s.info.Size())
}

// content reads a whole file, for a source that may be nil.
func (s *source) content(location string) (*io.SectionReader, error) {
	if s == nil {
		return nil, fmt.Errorf("%w: the model was built in memory, so %q has no folder", ErrDataMissing, location)
	}
	data := s.dataFile(location)
	if data.err != nil {
		return nil, data.err
	}
	return io.NewSectionReader(data.file, 0, data.size), nil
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
			info, err := os.Lstat(filepath.Join(filepath.Dir(s.path), filepath.FromSlash(location)))
			data.linked = err == nil && info.Mode()&fs.ModeSymlink != 0 || atomicfile.HasHardLinks(data.file)
		}
		if s.named[location] && s.isReplaced() && data.err == nil {
			data.err = withRemedy("open it again", "%w: the model was replaced before it had opened %q", ErrDataRefused, location)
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
		return withRemedy("export the model again", "%w: %q stands for data that was only in the exporter's memory", ErrDataMissing, location)
	}
	hasDrive := len(location) > 1 && location[1] == ':'
	if hasDrive || strings.ContainsAny(location, "\\\x00") || slices.Contains(strings.Split(location, "/"), "..") || !filepath.IsLocal(location) {
		return withRemedy("move the data there and correct the location", "%w: the location %q is not a plain path inside the model's folder", ErrDataRefused, location)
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
		return nil, withRemedy("use Open", "%w: the model came from memory, so %q has no folder", ErrDataMissing, location)
	}
	folder := filepath.Dir(s.path)
	resolved, err := filepath.EvalSymlinks(filepath.Join(folder, filepath.FromSlash(location)))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, withRemedy("copy or download it to "+folder, "%w: there is no file %q beside the model", ErrDataMissing, location)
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
	return nil, withRemedy("replace the link by a copy", "%w: %q links to a file outside the model's folder", ErrDataRefused, location)
}

func checkDataFile(file *os.File, location string) (size int64, err error) {
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return 0, fmt.Errorf("%w: %q is not a regular file", ErrDataRefused, location)
	}
	if sniff.IsLFSPointer(readHead(file)) {
		return 0, withRemedy("run `git lfs pull` to fetch the data", "%w: %q is a Git LFS pointer", ErrDataMissing, location)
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
