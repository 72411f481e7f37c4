package sample

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// Files are a user's own samples, which stay on disk until they are asked for.
type Files struct {
	series []series // the longest first
}

// A part is what one file, or one folder, gives to a sample.
type part struct {
	name  string
	files []file
}

// A series holds the parts that give the same inputs: one for each sample, or one for all.
type series []part

// Open finds the samples in sources, and checks all but their elements. See live.OpenSamples.
func Open(m *graph.Model, sources []string) (*Files, error) {
	f := &Files{}
	for _, source := range sources {
		parts, err := openSource(m, source)
		if err != nil {
			return nil, err
		}
		for _, p := range parts {
			if err := f.add(p); err != nil {
				return nil, err
			}
		}
	}
	if len(f.series) == 0 {
		return nil, errors.New("no samples were named")
	}
	slices.SortStableFunc(f.series, func(a, b series) int { return cmp.Compare(len(b), len(a)) })
	for _, s := range f.series {
		if err := s.check(m, f.series[0]); err != nil {
			return nil, err
		}
	}
	return f, nil
}

// Len returns the number of samples.
func (f *Files) Len() int { return len(f.series[0]) }

// Name returns the file or the folder of a sample; the first, if it has several.
func (f *Files) Name(i int) string { return f.series[0][i].name }

// At reads a sample.
func (f *Files) At(i int) (map[string]*tensorvalue.Value, error) {
	given := map[string]*tensorvalue.Value{}
	for _, s := range f.series {
		for _, file := range s[min(i, len(s)-1)].files {
			if err := file.read(given); err != nil {
				return nil, err
			}
		}
	}
	return given, nil
}

// add puts a part in the series that gives the same inputs, or in a new one.
func (f *Files) add(p part) error {
	home := -1
	for i, s := range f.series {
		shared := s[0].sharedInput(p)
		if shared == "" {
			continue
		}
		if mine, theirs := p.inputs(true), s[0].inputs(true); home >= 0 || !slices.Equal(mine, theirs) {
			return fmt.Errorf("%s gives %q, but %s gives %q: as two samples they need the same inputs, and as one, input %q is given twice",
				p.name, mine, s[0].name, theirs, shared)
		}
		home = i
	}
	if home < 0 {
		f.series = append(f.series, series{p})
	} else {
		f.series[home] = append(f.series[home], p)
	}
	return nil
}

func (s series) check(m *graph.Model, longest series) error {
	if len(s) == 1 {
		return nil
	}
	if len(s) != len(longest) {
		return fmt.Errorf("there are %d samples of %q, from %s on, but %d of %q, from %s on",
			len(longest), longest[0].inputs(false), longest[0].name, len(s), s[0].inputs(false), s[0].name)
	}
	// Among many samples, an archive with another name in it is likely to hold something else.
	// So is a file that lies beside one which is named after the input.
	first := s[0].files[0].arrays[0].input
	named := slices.ContainsFunc(s, func(p part) bool { return stem(p.name) == first })
	for _, p := range s {
		for _, file := range p.files {
			if i := slices.IndexFunc(file.arrays, func(b binding) bool { return b.guessed }); i >= 0 && (named || isArchive(file.path)) {
				return noInput(m, file.path, file.arrays[i].Name)
			}
		}
	}
	return nil
}

// inputs returns the sorted names of those that the part gives.
func (p part) inputs(onlyRequired bool) []string {
	var names []string
	for _, file := range p.files {
		for _, b := range file.arrays {
			if b.required || !onlyRequired {
				names = append(names, b.input)
			}
		}
	}
	slices.Sort(names)
	return names
}

// sharedInput returns one that both parts give, or "".
func (p part) sharedInput(other part) string {
	theirs := other.inputs(false)
	for _, name := range p.inputs(false) {
		if _, found := slices.BinarySearch(theirs, name); found {
			return name
		}
	}
	return ""
}

func openSource(m *graph.Model, source string) ([]part, error) {
	input, path := "", source
	info, err := os.Stat(source)
	if name, rest, named := strings.Cut(source, "="); err != nil && named {
		if input, path = name, rest; !m.Graph().Value(name).IsInput() {
			return nil, noInput(m, source, name)
		}
		info, err = os.Stat(path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the samples %s: %w; give a folder of .npz files, or one such file", path, fs.ErrNotExist)
	} else if err != nil {
		return nil, fmt.Errorf("read samples: %w", err)
	}
	if !info.IsDir() {
		file, err := openFile(m, path, input)
		return fileParts(file), err
	}
	parts, err := openFolder(m, path, input, 1)
	if err == nil && len(parts) == 0 {
		err = fmt.Errorf("%s: the folder has no .npy, .npz or .pb file", path)
	}
	return parts, err
}

// openFolder returns one part if the folder's files give different inputs, and otherwise one for each.
// If it has no files to read, it looks in the folders within, down to a depth.
func openFolder(m *graph.Model, folder, input string, depth int) ([]part, error) {
	paths, folders, err := listFolder(folder)
	if err != nil {
		return nil, err
	}
	if first := slices.IndexFunc(paths, isArchive); input == "" && first >= 0 && slices.ContainsFunc(paths[first+1:], isArchive) {
		// Labels and the like may lie beside the samples.
		paths = slices.DeleteFunc(paths, func(path string) bool { return !isArchive(path) && !isProto(path) && namedInput(m, stem(path)) == nil })
	}
	whole := part{name: folder}
	for _, path := range paths {
		file, err := openFile(m, path, input)
		if err != nil && slices.ContainsFunc(folders, isDataSet) {
			paths, whole.files = nil, nil // a model, or data in another layout, lies beside the sets
			break
		} else if err != nil {
			return nil, err
		}
		whole.files = append(whole.files, file)
	}
	if names := whole.inputs(false); len(slices.Compact(slices.Clone(names))) < len(names) || len(paths) == 1 && isArchive(paths[0]) {
		return fileParts(whole.files...), nil
	} else if len(paths) > 0 {
		return []part{whole}, nil
	}
	var parts []part
	for i := 0; i < len(folders) && depth > 0; i++ {
		inner, err := openFolder(m, folders[i], input, depth-1)
		if err != nil {
			return nil, err
		}
		parts = append(parts, inner...)
	}
	return parts, nil
}

func fileParts(files ...file) []part {
	parts := make([]part, len(files))
	for i := range files {
		parts[i] = part{files[i].path, files[i : i+1]}
	}
	return parts
}

// listFolder returns the files of arrays and the folders, in natural order. It skips what is hidden,
// and the expected outputs that ONNX's test data keeps beside the inputs.
func listFolder(folder string) (files, folders []string, err error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, nil, fmt.Errorf("read samples: %w", err)
	}
	slices.SortStableFunc(entries, func(a, b os.DirEntry) int { return compareNaturally(a.Name(), b.Name()) })
	for _, entry := range entries {
		name := entry.Name()
		if strings.HasPrefix(name, ".") || strings.HasPrefix(name, "output_") || name == "__MACOSX" {
			continue
		}
		path := filepath.Join(folder, name)
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			folders = append(folders, path)
		} else if isArchive(name) || isProto(name) || strings.EqualFold(filepath.Ext(name), ".npy") {
			files = append(files, path)
		}
	}
	if slices.ContainsFunc(folders, isDataSet) {
		folders = slices.DeleteFunc(folders, func(path string) bool { return !isDataSet(path) })
	}
	return files, folders, nil
}

func isDataSet(path string) bool { return strings.HasPrefix(filepath.Base(path), "test_data_set_") }

func isArchive(path string) bool { return strings.EqualFold(filepath.Ext(path), ".npz") }

// compareNaturally orders runs of digits by their value. A collator would link large tables for this.
func compareNaturally(a, b string) int {
	const digits = "0123456789"
	for a != "" && b != "" {
		restA, restB := strings.TrimLeft(a, digits), strings.TrimLeft(b, digits)
		x, y := a[:len(a)-len(restA)], b[:len(b)-len(restB)]
		if x == "" || y == "" {
			x, y, restA, restB = a[:1], b[:1], a[1:], b[1:]
		} else {
			x, y = strings.TrimLeft(x, "0"), strings.TrimLeft(y, "0")
		}
		if order := cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y)); order != 0 {
			return order
		}
		a, b = restA, restB
	}
	return cmp.Compare(len(a), len(b))
}
