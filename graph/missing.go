package graph

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/onnxtool/onnxtool/internal/base/sniff"
)

// absent holds the files that a saved model goes on naming, because they cannot be read to be copied.
type absent struct {
	path    string   // of the saved model
	unmoved []string // their locations
	missing []string // those that the result will lack
	sources map[string]*source
}

// checkExternal lets data be missing only if nothing has to move.
func (a *absent) checkExternal(tensors []*Tensor, options SaveOptions) (anyExternal bool, err error) {
	var firstMissing error
	for _, t := range tensors {
		where, external := t.External()
		if !external {
			continue
		}
		_, cause := t.packedReader()
		if cause == nil {
			anyExternal = true
		} else if err := a.keep(t.source, where.Location, where.Offset+t.ByteSize(), cause); err != nil {
			return false, fmt.Errorf("tensor %q: %w", t.name, err)
		}
		firstMissing = cmp.Or(firstMissing, cause)
	}
	if firstMissing != nil && (anyExternal || options.Weights != WeightsAsIs) {
		return false, firstMissing
	}
	return anyExternal, nil
}

// keep lets the result name a file that could not be read, if that loses nothing and gives it no other model's data.
func (a *absent) keep(from *source, location string, leastSize int64, cause error) error {
	if !errors.Is(cause, ErrDataMissing) {
		return cause
	}
	first, known := a.sources[location]
	switch {
	case known && from.hasFolder() && first == from:
		return nil
	case known && first != from && !inOneFolder(first, from):
		return fmt.Errorf("two models name %q, which the result could not keep apart: %w", location, cause)
	}
	size, present := sizeOfData(filepath.Dir(a.path), location)
	switch {
	case !from.hasFolder() && (!present || size < leastSize): // a model from memory means the files where it is saved
		return cause
	case from.hasFolder() && present:
		return fmt.Errorf("the result would read the %q that lies beside it, which may be another model's: %w", location, cause)
	case known:
		return nil
	case !present:
		a.missing = append(a.missing, location)
	}
	if a.sources == nil {
		a.sources = map[string]*source{}
	}
	a.sources[location], a.unmoved = from, append(a.unmoved, location)
	return nil
}

func inOneFolder(a, b *source) bool {
	return a.hasFolder() && b.hasFolder() && sameFile(filepath.Dir(a.path), filepath.Dir(b.path))
}

func sizeOfData(folder, location string) (size int64, present bool) {
	path := filepath.Join(folder, filepath.FromSlash(location))
	info, err := os.Stat(path)
	if checkLocation(location) != nil || err != nil || !info.Mode().IsRegular() {
		return 0, false
	}
	file, err := openForReading(path)
	if err != nil {
		return info.Size(), true
	}
	defer file.Close()
	return info.Size(), !sniff.IsLFSPointer(readHead(file))
}
