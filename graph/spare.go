package graph

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// spareSources fails if a save would overwrite the weights of a model that was
// read and stays on disk, as after `mv a.onnx b.onnx`, which leaves b.onnx reading a.onnx.data.
func (m *Model) spareSources(path string, dataPaths []string, tensors []*Tensor) error {
	sources := []*source{m.source}
	for _, t := range tensors {
		if !slices.Contains(sources, t.source) {
			sources = append(sources, t.source)
		}
	}
	targets := append([]string{path}, dataPaths...)
	for _, s := range sources {
		if s == nil || s.path == "" || sameFile(path, s.path) {
			continue
		}
		for _, needed := range s.dataPaths() {
			if at := slices.IndexFunc(targets, func(target string) bool { return sameFile(target, needed) }); at >= 0 {
				return fmt.Errorf("cannot write %s: it holds the weights of %s; give the result another name or folder", targets[at], filepath.Base(s.path))
			}
		}
	}
	return nil
}

// dataPaths returns the data files that the model's file names.
func (s *source) dataPaths() []string {
	var paths []string
	for _, t := range s.external {
		if where, _ := t.External(); checkLocation(where.Location) == nil {
			paths = append(paths, filepath.Join(filepath.Dir(s.path), filepath.FromSlash(where.Location)))
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func sameFile(a, b string) bool {
	first, err := os.Stat(a)
	if err != nil {
		return false
	}
	second, err := os.Stat(b)
	return err == nil && os.SameFile(first, second)
}
