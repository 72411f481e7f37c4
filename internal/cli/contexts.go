package cli

import (
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/atomicfile"
	"github.com/onnxtool/onnxtool/internal/ops"
)

// copyContexts puts the compiled graphs of EPContext nodes beside a model that has been written.
func (a *app) copyContexts(m *graph.Model, w *written) {
	if w.DryRun {
		return
	}
	seen := map[string]bool{"": true}
	for n := range m.Graph().AllNodes() {
		name := ops.ContextFile(n)
		if seen[name] {
			continue
		}
		seen[name] = true
		size, err := copyContext(path.Clean(name), a.folders, filepath.Dir(w.Path))
		if err != nil {
			a.warnf("an EPContext node keeps its compiled graph in %q, which was not copied: %v; put it beside the result", name, err)
		} else if size > 0 {
			w.Bytes, w.DataFiles = w.Bytes+size, append(w.DataFiles, filepath.Join(filepath.Dir(w.Path), name))
		}
	}
}

// copyContext returns the bytes that it wrote. Since a model chooses the name, it makes no folder and
// no hidden file, and replaces nothing.
func copyContext(name string, from []string, to string) (size int64, err error) {
	folder, original := findRegularFile(name, from)
	existing, absent := fs.Stat(os.DirFS(to), name)
	switch {
	case absent == nil && (original == nil || os.SameFile(original, existing)):
		return 0, nil
	case original == nil:
		return 0, errors.New("it is not beside the model")
	case absent == nil:
		return 0, expectSameContent(filepath.Join(folder, name), filepath.Join(to, name))
	case strings.HasPrefix(name, ".") || strings.ContainsAny(name, `/\`):
		return 0, errors.New("it is hidden, or in a folder of its own")
	}
	source, err := os.OpenInRoot(folder, name)
	if err != nil {
		return 0, err
	}
	defer source.Close()
	return original.Size(), atomicfile.Write(filepath.Join(to, name), func(w io.Writer) error {
		_, err := io.Copy(w, source)
		return err
	})
}

func findRegularFile(name string, folders []string) (folder string, info fs.FileInfo) {
	for _, folder := range folders {
		if info, err := fs.Stat(os.DirFS(folder), name); err == nil && info.Mode().IsRegular() {
			return folder, info
		}
	}
	return "", nil
}

func expectSameContent(first, second string) error {
	var sums [2]string
	for i, name := range []string{first, second} {
		if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
			return errTaken
		}
		file, err := os.Open(name)
		if err != nil {
			return err
		}
		hash := sha256.New()
		_, err = io.Copy(hash, file)
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
		sums[i] = string(hash.Sum(nil))
	}
	if sums[0] != sums[1] {
		return errTaken
	}
	return nil
}

var errTaken = errors.New("another file of that name is in the way")
