package graph

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/onnxtool/onnxtool/internal/base/atomicfile"
)

// A companion is a file that a saved model reads: its weights, a shard of them, or a compiled part.
type companion struct {
	name   string // as the model is to state it
	suffix string // after the model's name, as in ".data"
	size   int64
	write  func(io.Writer) error
	part   CompiledPart // zero for weights
	// onlyName is set for the two files of a part that its provider finds by their names.
	onlyName string

	present bool             // the file of that name has the content already
	home    string           // the name to move to once the old model has let go of it, or ""
	draft   *atomicfile.File // the content, under a temporary name
	twin    *os.File         // a file that was found to have the content; open, so that no other can pass for it
}

var companionSuffix = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(\.data|-context-\d+(\.\w+)?)$`)
})

var afterStem = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\.\d+)?((-\d{5,}-of-\d{5,})?\.data|-context-\d+(\.\w+)?)$`)
})

func shardSuffix(number, count int) string {
	if count == 1 {
		return ".data"
	}
	return fmt.Sprintf("-%05d-of-%05d.data", number, count)
}

// partSuffix keeps the extension, by which some providers tell formats apart.
func partSuffix(number int, location string) string {
	suffix := fmt.Sprintf("-context-%d", number)
	if whole := suffix + filepath.Ext(location); afterStem().MatchString(whole) {
		return whole
	}
	return suffix
}

// stem returns the model's name, less what some reader refuses in a location.
func stem(modelPath string) string {
	name := strings.NewReplacer(`\`, "_", ":", "_", "..", "__").Replace(filepath.Base(modelPath))
	if strings.HasPrefix(name, "#") || strings.HasSuffix(name, ".") {
		return "_" + name + "_"
	}
	return name
}

// isCompanionOf reports whether a name is one that saves make up for the model's companions.
func isCompanionOf(modelPath, name string) bool {
	rest, found := strings.CutPrefix(name, stem(modelPath))
	return found && rest != "" && afterStem().MatchString(rest)
}

// isPartOf reports whether a name is the one that ONNX Runtime gives to what a provider has compiled of the model.
func isPartOf(modelPath, name string) bool {
	rest, found := strings.CutPrefix(name, strings.TrimSuffix(stem(modelPath), filepath.Ext(modelPath)))
	return found && (rest == "_qnn.bin" || strings.HasPrefix(rest, "_") && strings.HasSuffix(rest, "ExecutionProvider.bin"))
}

// candidate returns the companion's choices of name, the best first: OUT.data, OUT.1.data and so on.
// A compiled part would rather keep its own.
func (c *companion) candidate(modelPath string, rank int) string {
	if c.onlyName != "" {
		return c.onlyName
	} else if c.part.Location != "" {
		if rank--; rank < 0 {
			return c.part.Location
		}
	}
	if rank == 0 {
		return stem(modelPath) + c.suffix
	}
	return fmt.Sprintf("%s.%d%s", stem(modelPath), rank, c.suffix)
}

// pairedName returns the name of a part in OpenVINO's XML format. Some releases
// of that provider look for it under the model's name, so one that has that name follows the model.
func pairedName(part CompiledPart, modelPath string) string {
	after := func(model string) string { return strings.TrimSuffix(stem(model), filepath.Ext(model)) + ".xml" }
	if isPlain(part.Location) && filepath.Clean(part.Location) != after(part.source.path) {
		return part.Location
	}
	return after(modelPath)
}

// mayCreate keeps a model, which chooses the name of its compiled part, from making a hidden file or one in another folder.
func (c *companion) mayCreate(name string) bool {
	return name != c.part.Location || isPlain(name)
}

func isPlain(name string) bool {
	name = strings.TrimPrefix(name, "./")
	return !strings.HasPrefix(name, ".") && !strings.Contains(name, "/")
}

func (c *companion) isSamePart(other *companion) bool {
	return other != nil && c.part.Location != "" && c.part.Location == other.part.Location && c.part.source == other.part.source
}

// isOriginal reports whether a name beside the model gives the very file that the compiled part came from.
func (c *companion) isOriginal(modelPath, name string) bool {
	if name != c.part.Location {
		return false
	}
	folder := filepath.Dir(modelPath)
	there, err := os.Stat(filepath.Join(folder, filepath.FromSlash(name)))
	return err == nil && sameFile(folder, filepath.Dir(c.part.source.path)) && isOpenAs(c.part.source.dataFile(name).file, there)
}

// isAt reports whether a file beside the model can serve as it is: it has the
// content, is no link, which Python's onnx refuses, and is as private as the model.
func (c *companion) isAt(modelPath, name string) bool {
	path := filepath.Join(filepath.Dir(modelPath), filepath.FromSlash(name))
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() != c.size || !c.mayCreate(name) {
		return false
	}
	if model, err := os.Stat(modelPath); err == nil && info.Mode().Perm()&^model.Mode().Perm()&0o077 != 0 {
		return false
	}
	if isOpenAs(c.twin, info) {
		return true
	}
	file, err := openForReading(path)
	if err != nil {
		return false
	}
	if atomicfile.HasHardLinks(file) || c.write(&comparer{file: file}) != nil {
		_ = file.Close()
		return false
	}
	_ = c.twin.Close() // harmless if nil
	c.twin = file
	return true
}

func isOpenAs(file *os.File, info os.FileInfo) bool {
	open, err := file.Stat() // fails if nil
	return err == nil && os.SameFile(open, info)
}

func (c *companion) release() {
	_ = c.twin.Close()
	if c.draft != nil {
		c.draft.Discard()
	}
}

var errDiffers = errors.New("the content differs")

// A comparer fails at the first write that differs from what a file holds.
type comparer struct {
	file   io.Reader
	buffer [32 << 10]byte
}

func (c *comparer) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0; {
		piece := c.buffer[:min(len(rest), len(c.buffer))]
		if _, err := io.ReadFull(c.file, piece); err != nil || !bytes.Equal(piece, rest[:len(piece)]) {
			return 0, errDiffers
		}
		rest = rest[len(piece):]
	}
	return len(data), nil
}

// name gives a companion the best name that harms no other model. If that is
// one which the old model still reads, it becomes its home, and the next free one its name.
func (f *folder) name(c *companion, modelPath string, isAt func(name string) bool) error {
	c.present, c.home = false, ""
	for rank := 0; ; rank++ {
		c.name = c.candidate(modelPath, rank)
		key := strings.ToLower(filepath.Clean(c.name))
		holder, taken := f.taken[key]
		switch {
		case taken && c.isSamePart(holder) && c.name == c.part.Location:
			c.present = true
			return nil
		case !taken && c.home == "" && isAt(c.name):
			c.present, f.taken[key] = true, c
			return nil
		case !taken && c.mayCreate(c.name) && f.isFree(c.name):
			f.taken[key] = c
			return nil
		case c.onlyName != "":
			return fmt.Errorf("the compiled part of %s must be named %q, which another file is; give the result another name or folder", modelPath, c.name)
		case !taken && c.home == "" && (c.name != c.part.Location || isPartOf(modelPath, c.name)) && f.isSuperseded(c.name):
			c.home, f.taken[key] = c.name, c
		}
	}
}
