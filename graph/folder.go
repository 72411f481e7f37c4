package graph

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/internal/base/atomicfile"
	"github.com/onnxtool/onnxtool/internal/base/sniff"
)

// A folder tells a save which files it may use, replace and remove. It reads
// the models there when first asked, so all questions come before any change.
type folder struct {
	path     string
	names    []string
	unlisted bool     // its names cannot be read, so nothing in it is known to be unused
	outputs  []string // the paths being saved
	inputs   []string // the paths of the models that they came from

	others, replaced *claims
	taken            map[string]*companion // by lower-case name; nil for a name that no companion may have
}

// claims are the files that some models read.
type claims struct {
	byName map[string]string // the reader of each name in the folder, whether or not it exists
	files  []claimedFile     // the same under any other name
}

type claimedFile struct {
	info   fs.FileInfo
	reader string
}

func newFolder(jobs []*saveJob) *folder {
	f := &folder{path: filepath.Dir(jobs[0].path), taken: map[string]*companion{}}
	for _, j := range jobs {
		f.outputs, f.inputs = append(f.outputs, j.path), append(f.inputs, j.inputs...)
		for _, name := range append([]string{filepath.Base(j.path)}, j.plan.unmoved...) {
			f.taken[strings.ToLower(filepath.Clean(name))] = nil
		}
	}
	listing, err := os.Open(f.path)
	if err == nil {
		defer listing.Close()
		f.names, err = listing.Readdirnames(0)
	}
	f.unlisted = err != nil
	return f
}

func (f *folder) at(name string) string { return filepath.Join(f.path, filepath.FromSlash(name)) }

// otherReader returns a model that reads the file and is not being replaced, or "".
func (f *folder) otherReader(name string) string {
	if f.others == nil {
		f.others = &claims{}
		for _, entry := range f.names {
			if path := f.at(entry); !atomicfile.IsTemporary(entry) && !f.isReplaced(path) {
				f.addClaims(f.others, path)
			}
		}
		for _, path := range f.inputs {
			if !f.isReplaced(path) {
				f.addClaims(f.others, path)
			}
		}
	}
	return f.others.reader(name, f.at(name))
}

// replacedReads reports whether a model that is being replaced reads the file.
func (f *folder) replacedReads(name string) bool {
	if f.replaced == nil {
		f.replaced = &claims{}
		for _, path := range f.outputs {
			f.addClaims(f.replaced, path)
		}
	}
	return f.replaced.byName[name] != ""
}

// isNeeded reports whether any model may read the file.
func (f *folder) isNeeded(name string) bool {
	return f.unlisted || f.replacedReads(name) || f.otherReader(name) != ""
}

// isSuperseded reports whether the file is data that a save made, and that only replaced models read.
// A file that no model here reads is not: its model may have been moved away.
func (f *folder) isSuperseded(name string) bool {
	own := atomicfile.IsTemporary(name) || slices.ContainsFunc(f.outputs, func(path string) bool { return isCompanionOf(path, name) || isPartOf(path, name) })
	return own && !f.unlisted && f.replacedReads(name) && f.otherReader(name) == ""
}

// isFree reports whether a new file may have the name, which no model must be waiting for.
func (f *folder) isFree(name string) bool { return !exists(f.at(name)) && f.otherReader(name) == "" }

// isReplaced reports whether the path will give the new model: it is an output, or a symbolic link to one.
func (f *folder) isReplaced(path string) bool {
	const maxLinks = 40
	for range maxLinks {
		if slices.ContainsFunc(f.outputs, func(output string) bool { return sameEntry(path, output) }) {
			return true
		}
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if parent, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil && !filepath.IsAbs(target) {
			target = filepath.Join(parent, target)
		}
		path = target
	}
	return false
}

func (f *folder) addClaims(c *claims, model string) {
	locations, err := readReferences(model)
	if err != nil {
		locations = f.referencesOfLookalike(model)
	}
	if c.byName == nil {
		c.byName = map[string]string{}
	}
	parent, reader := filepath.Dir(model), filepath.Base(model)
	here := len(locations) > 0 && sameFile(parent, f.path)
	for location := range locations {
		if location = filepath.Clean(filepath.FromSlash(location)); !filepath.IsLocal(location) {
			continue
		} else if here {
			c.byName[location] = reader
		}
		if info, err := os.Stat(filepath.Join(parent, location)); err == nil {
			c.files = append(c.files, claimedFile{info, reader})
		}
	}
}

// referencesOfLookalike takes a file that cannot be read for a copy of a replaced model of its size.
func (f *folder) referencesOfLookalike(path string) references {
	unreadable, err := os.Stat(path)
	for _, output := range f.outputs {
		if info, outputErr := os.Stat(output); err == nil && outputErr == nil && info.Size() == unreadable.Size() {
			locations, _ := readReferences(output)
			return locations
		}
	}
	return nil
}

func (c *claims) reader(name, path string) string {
	if info, err := os.Stat(path); err == nil && c.byName[name] == "" {
		for _, file := range c.files {
			if os.SameFile(info, file.info) {
				return file.reader
			}
		}
	}
	return c.byName[name]
}

// spareData fails if an output would take the place of some model's data.
func (f *folder) spareData() error {
	for _, path := range f.outputs {
		if !mayBeData(path) {
			continue
		}
		if reader := f.otherReader(filepath.Base(path)); reader != "" {
			return fmt.Errorf("cannot write %s: it holds the weights of %s; give the result another name or folder", path, reader)
		}
	}
	return nil
}

// mayBeData is false for what is usually replaced, which spares the look at other models.
func mayBeData(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := openForReading(path)
	if err != nil {
		return true
	}
	defer file.Close()
	return filepath.Ext(path) != ".onnx" || !sniff.IsBinaryModel(readHead(file))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func sameFile(a, b string) bool {
	first, err := os.Stat(a)
	if err != nil {
		return false
	}
	second, err := os.Stat(b)
	return err == nil && os.SameFile(first, second)
}

// sameEntry reports whether two paths are one name in one folder, which hard links are not.
func sameEntry(a, b string) bool {
	first, second := filepath.Base(a), filepath.Base(b)
	if !strings.EqualFold(first, second) || !sameFile(filepath.Dir(a), filepath.Dir(b)) {
		return false
	} else if first == second {
		return true
	}
	// Names that differ in case are one entry unless the folder lists both.
	entries, _ := os.ReadDir(filepath.Dir(a))
	lists := func(name string) bool {
		return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == name })
	}
	return sameFile(a, b) && (!lists(first) || !lists(second))
}
