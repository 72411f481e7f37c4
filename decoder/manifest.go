package decoder

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/internal/base/jsonfile"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// ManifestFile is the name of the manifest in the folder of a pair.
const ManifestFile = "decoder.json"

// ManifestFormat is the format that this package writes. It rises when a host of the older one would go wrong.
const ManifestFormat = 1

// A Manifest tells a host what it needs to know of a pair. It marshals to the file.
type Manifest struct {
	Format     int   `json:"format"`
	Context    int64 `json:"context"`    // the slots of each cache
	Vocabulary int64 `json:"vocabulary"` // the number of logits
	// EndTokens end a text. The list is empty if they are not known.
	EndTokens []int64 `json:"end_tokens,omitempty"`
	Prefill   Stage   `json:"prefill"`
	Decode    Stage   `json:"decode"`
	// Parts is how the stages were split. A host needs only their files.
	Parts Parts `json:"parts,omitzero"`
	// Cross lists the graphs that run once for each sequence, in order. Their outputs are inputs of the stages.
	Cross  []string `json:"cross,omitempty"`
	Caches []Cache  `json:"caches"`
	// Inputs are the others, which stay the same throughout a sequence, such as the encoder's states.
	Inputs []Input `json:"inputs,omitempty"`
}

// A Stage is what one call runs.
type Stage struct {
	Tokens int64 `json:"tokens"`
	// Files are its graphs, in the manifest's folder. Each may read, by name, the outputs of those before it.
	Files []string `json:"files"`
}

// A Cache is a buffer that the host keeps. After each call, it copies the real tokens' entries of Output into Input.
type Cache struct {
	Input  string  `json:"input"`
	Output string  `json:"output"`
	Type   string  `json:"type"` // as tensorvalue.ParseType reads it
	Shape  []int64 `json:"shape"`
	Axis   int     `json:"axis"` // that of the slots
	// Scale is 0 unless the entries are quantized. Input and Output have one grid, so a host only copies.
	Scale     float32 `json:"scale,omitempty"`
	ZeroPoint int64   `json:"zero_point,omitempty"`
}

// An Input is a tensor that the user of a host gives.
type Input struct {
	Name  string  `json:"name"`
	Type  string  `json:"type"`
	Shape []int64 `json:"shape"`
}

// Files lists those of all graphs, each once.
func (m *Manifest) Files() (files []string) {
	for _, file := range slices.Concat(m.Prefill.Files, m.Decode.Files, m.Cross) {
		if !slices.Contains(files, file) {
			files = append(files, file)
		}
	}
	return files
}

// parseManifest reads and checks a manifest. Its errors name the line and the field.
func parseManifest(data []byte) (*Manifest, error) {
	var m Manifest
	var head struct{ Format int }
	if json.Unmarshal(jsonfile.UTF8(data), &head) == nil && head.Format > ManifestFormat {
		return nil, fmt.Errorf("it is of format %d, and this onnxtool reads format %d; install a newer one", head.Format, ManifestFormat)
	}
	lines, err := jsonfile.Decode(data, &m)
	if err == nil {
		err = m.check(lines)
	}
	if err != nil {
		return nil, err
	}
	return &m, nil
}

func (m *Manifest) check(at jsonfile.Lines) error {
	switch {
	case m.Format != ManifestFormat:
		return at.Errorf("format", "must be %d", ManifestFormat)
	case m.Context < 1 || m.Context > maxContext:
		return at.Errorf("context", "must be from 1 to %d", maxContext)
	case m.Vocabulary < 1:
		return at.Errorf("vocabulary", "must be 1 or more")
	case m.Prefill.Tokens < 1 || m.Prefill.Tokens > m.Context:
		return at.Errorf("prefill.tokens", "must be from 1 to the context")
	case m.Decode.Tokens != 1:
		return at.Errorf("decode.tokens", "must be 1")
	case m.Parts.MaxSize < 0:
		return at.Errorf("parts.max_size", "must not be negative")
	case len(m.Caches) == 0:
		return at.Errorf("caches", "must list at least one")
	}
	for i, files := range [][]string{m.Prefill.Files, m.Decode.Files, m.Cross} {
		field := [...]string{"prefill.files", "decode.files", "cross"}[i]
		if len(files) == 0 && field != "cross" {
			return at.Errorf(field, "must list at least one")
		}
		for _, file := range files {
			if !filepath.IsLocal(file) || strings.ContainsAny(file, `/\:`) {
				return at.Errorf(field, "%q is not the name of a file in the manifest's folder", file)
			}
		}
	}
	return m.checkTensors(at)
}

func (m *Manifest) checkTensors(at jsonfile.Lines) error {
	named := map[string]bool{"": true}
	check := func(field, elem string, shape []int64, names ...string) error {
		for _, name := range names {
			if named[name] {
				return at.Errorf(field, "the name %q is empty or taken", name)
			}
			named[name] = true
		}
		t, err := tensorvalue.ParseType(elem)
		if err == nil {
			_, err = tensorvalue.ByteSize(t, shape)
		}
		if err != nil || t.Bits() < 8 {
			return at.Errorf(field, "%s%v is no tensor of whole bytes", elem, shape)
		}
		return nil
	}
	for i, c := range m.Caches {
		field := fmt.Sprintf("caches[%d]", i)
		if err := check(field, c.Type, c.Shape, c.Input, c.Output); err != nil {
			return err
		} else if c.Axis < 0 || c.Axis >= len(c.Shape) || c.Shape[c.Axis] != m.Context || slices.Contains(c.Shape, 0) {
			return at.Errorf(field, "axis %d of %v does not hold the context, %d", c.Axis, c.Shape, m.Context)
		}
	}
	for i, input := range m.Inputs {
		if err := check(fmt.Sprintf("inputs[%d]", i), input.Type, input.Shape, input.Name); err != nil {
			return err
		}
	}
	return nil
}

// CacheBytes returns the size of all caches together.
func (m *Manifest) CacheBytes() (total int64) {
	for _, c := range m.Caches {
		size, _ := tensorvalue.ByteSize(elemOf(c.Type), c.Shape) // 0 for one that is not valid
		total += size
	}
	return total
}
