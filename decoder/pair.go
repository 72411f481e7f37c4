package decoder

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/atomicfile"
	"github.com/onnxtool/onnxtool/internal/pass/fixedcache"
)

// A Pair is the graphs for the prompt and for each token after it, with their manifest.
type Pair struct {
	Manifest
	Models map[string]*graph.Model // by the names in the manifest
}

// ReadManifest reads that of the pair in a folder.
func ReadManifest(folder string) (*Manifest, error) {
	path := filepath.Join(folder, ManifestFile)
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	manifest, err := parseManifest(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return manifest, nil
}

// Open reads the pair in a folder. Weights stay on disk, so it must be closed.
func Open(folder string) (*Pair, error) {
	manifest, err := ReadManifest(folder)
	if err != nil {
		return nil, err
	}
	p := &Pair{Manifest: *manifest, Models: map[string]*graph.Model{}}
	for _, file := range p.Files() {
		m, err := graph.Open(filepath.Join(folder, file))
		if err != nil {
			return nil, errors.Join(err, p.Close())
		}
		p.Models[file] = m
	}
	return p, nil
}

// Close releases the files of a pair that Open has read.
func (p *Pair) Close() (err error) {
	for _, m := range p.Models {
		err = errors.Join(err, m.Close())
	}
	return err
}

// check reports a manifest that is faulty, or that the graphs contradict.
func (p *Pair) check() error {
	if err := p.Manifest.check(nil); err != nil {
		return fmt.Errorf("the manifest: %w", err)
	}
	for _, file := range p.Files() {
		m := p.Models[file]
		if m == nil {
			return fmt.Errorf("the pair has no model for %s", file)
		}
		for _, c := range p.Caches {
			if v := m.Graph().Value(c.Input); v.IsInput() && !v.Type().Equal(graph.TensorType(elemOf(c.Type), graph.Dims(c.Shape...)...)) {
				return fmt.Errorf("%s takes %q as %s, but the manifest has %s%v; they are not of one pair", file, c.Input, v.Type(), c.Type, c.Shape)
			}
		}
	}
	return errors.Join(p.checkStage(p.Prefill), p.checkStage(p.Decode))
}

func (p *Pair) checkStage(s Stage) error {
	for _, file := range s.Files {
		g := p.Models[file].Graph()
		if v := g.Value(fixedcache.TokensName); v.IsInput() && !endsIn(v, s.Tokens) {
			return fmt.Errorf("%s takes tokens as %s, but the manifest has %d in a call; they are not of one pair", file, v.Type(), s.Tokens)
		}
		if v := g.Value(fixedcache.LogitsName); v.IsOutput() && !endsIn(v, p.Vocabulary) {
			return fmt.Errorf("%s gives logits as %s, but the manifest has a vocabulary of %d; they are not of one pair", file, v.Type(), p.Vocabulary)
		}
	}
	return nil
}

// endsIn reports whether the last dim of v may have that size.
func endsIn(v *graph.Value, size int64) bool {
	shape := v.Type().Shape
	if len(shape) == 0 {
		return true
	}
	last, fixed := shape[len(shape)-1].Size()
	return !fixed || last == size
}

// Save writes the graphs, the one data file that they share, and the manifest into a folder, which it makes if need be.
// The graphs and their data are replaced all at once, as by graph.SaveAll. DataFiles ends with the manifest.
// Graphs that only the manifest which it replaces names are removed, and so is what SaveGenAI has added to that pair.
func (p *Pair) Save(folder string, o graph.SaveOptions) (all graph.Saved, err error) {
	if err := p.check(); err != nil {
		return all, err
	}
	text, err := json.MarshalIndent(p.Manifest, "", "  ")
	if err != nil {
		return all, err
	}
	text = append(text, '\n')
	var outputs []graph.Output
	for _, file := range p.Files() {
		outputs = append(outputs, graph.Output{Model: p.Models[file], Path: filepath.Join(folder, file)})
	}
	path := filepath.Join(folder, ManifestFile)
	var manifest *atomicfile.File
	if !o.DryRun {
		if err := os.MkdirAll(folder, 0o777); err != nil {
			return all, err
		}
		// The manifest is written first and named last, so that a full disk leaves the old pair whole.
		if manifest, err = atomicfile.Prepare(path, func(w io.Writer) error { _, err := w.Write(text); return err }); err != nil {
			return all, err
		}
		defer manifest.Discard()
	}
	o.ShareData = true
	stale := staleFiles(folder, p.Files())
	saved, err := graph.SaveAll(outputs, o)
	if err != nil {
		return all, err
	}
	for _, s := range saved {
		all.Bytes, all.DataFiles = all.Bytes+s.Bytes, append(all.DataFiles, s.DataFiles...)
	}
	all.Bytes, all.DataFiles = all.Bytes+int64(len(text)), append(all.DataFiles, path)
	if o.DryRun {
		return all, nil
	}
	defer atomicfile.Acquire(folder).Release()
	if err := manifest.CommitAs(path); err != nil {
		return all, err
	}
	if HasGenAI(folder) {
		stale = append(stale, genAIBefore, genAIAfter)
		_ = os.Remove(filepath.Join(folder, genAIFile)) // without those graphs it fails to load
	}
	removeGraphs(folder, stale)
	return all, nil
}
