package decoder

import (
	"errors"
	"fmt"
	"slices"
	"sort"

	"github.com/onnxtool/onnxtool/diff"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/transform"
)

// Parts says how each stage is split into graphs. With the zero value it is one.
type Parts struct {
	// MaxSize, unless it is 0, is the most bytes of weights in a part, as they are stored.
	MaxSize int64 `json:"max_size,omitempty"`
	// Embedding and Head each become a part of their own, to which MaxSize does not apply: the first and the last of a stage.
	Embedding bool `json:"embedding,omitempty"`
	Head      bool `json:"head,omitempty"`
}

const headFile = "head.onnx"

var stageNames = [2]string{"prefill", "decode"}

func (m *Manifest) stages() [2]*Stage { return [2]*Stage{&m.Prefill, &m.Decode} }

// Split returns the pair in as few parts as are allowed, of about one size, and cut at the same places in both stages.
// It shares the weights of p, which may be in other parts already. A limit that cannot be kept gives ErrOption.
func (p *Pair) Split(parts Parts) (*Pair, error) {
	if parts.MaxSize < 0 {
		return nil, fmt.Errorf("%w: the size of a part must not be negative", ErrOption)
	}
	split, err := p.whole()
	if err != nil || parts == (Parts{}) {
		return split, err
	}
	var units [2][]*unit
	for i, stage := range split.stages() {
		if units[i], err = unitsOf(split.Models[stage.Files[0]]); err != nil {
			return nil, fmt.Errorf("%s: %w", stage.Files[0], err)
		}
	}
	for i, stage := range split.stages() {
		alike := units[:]
		if len(units[0]) != len(units[1]) {
			alike = units[i : i+1]
		}
		starts, err := parts.starts(alike)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", ErrOption, err)
		}
		models, err := cut(split.Models[stage.Files[0]], units[i], starts)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", stage.Files[0], err)
		}
		delete(split.Models, stage.Files[0])
		stage.Files = parts.names(stageNames[i], len(models))
		for k, file := range stage.Files {
			split.Models[file] = models[k]
		}
	}
	split.Parts = parts
	if err := split.checkCross(); err != nil {
		return nil, err
	}
	return split, split.shareHead()
}

// starts returns the unit at which each part begins, for graphs that have as many units each.
func (p Parts) starts(graphs [][]*unit) (starts []int, err error) {
	size := func(first, end int) (most int64) {
		for _, units := range graphs {
			most = max(most, sizeOf(units[first:end]))
		}
		return most
	}
	count := len(graphs[0])
	first, end := 0, count
	if p.Embedding {
		first, starts = 1, []int{0}
	}
	if p.Head {
		end--
	}
	if first >= end {
		return nil, errors.New("there is no place between the layers and the embedding or the head at which the model can be cut")
	}
	limit := size(first, end)
	for i := first; i < end && p.MaxSize > 0; i++ {
		if limit = p.MaxSize; size(i, i+1) > limit {
			return nil, tooLarge(i, count, size(i, i+1))
		}
	}
	pack := func(limit int64) []int {
		packed := []int{first}
		for i := first; i < end; i++ {
			if size(i, i+1) > limit {
				return nil
			} else if size(packed[len(packed)-1], i+1) > limit {
				packed = append(packed, i)
			}
		}
		return packed
	}
	fewest := len(pack(limit))
	const steps = 1 << 10
	step := sort.Search(steps, func(step int) bool {
		packed := pack(limit / steps * int64(step))
		return packed != nil && len(packed) == fewest
	})
	if step < steps {
		limit = limit / steps * int64(step)
	}
	if starts = append(starts, pack(limit)...); p.Head {
		starts = append(starts, end)
	}
	return starts, nil
}

func tooLarge(unit, units int, size int64) error {
	what, remedy := "a block of the layers", ""
	if unit == 0 && units > 1 {
		what, remedy = "the embedding", ", or add --apart embedding"
	} else if unit == units-1 && units > 1 {
		what, remedy = "the head", ", or add --apart head"
	}
	return fmt.Errorf("%s cannot be cut, and has %s of weights; raise --max-size to %d or more%s", what, console.Bytes(size), size, remedy)
}

// checkCross applies the limit to the graphs for cross-attention, which stay whole.
func (p *Pair) checkCross() error {
	for _, file := range p.Cross {
		if size := p.WeightBytes(file); p.Parts.MaxSize > 0 && size > p.Parts.MaxSize {
			return fmt.Errorf("%w: %s stays whole, and has %s of weights; raise --max-size to %d or more", ErrOption, file, console.Bytes(size), size)
		}
	}
	return nil
}

// WeightBytes returns the size of the weights that one of the graphs reads.
func (p *Pair) WeightBytes(file string) (size int64) {
	for v := range p.Models[file].Graph().Values() {
		if t := v.Constant(); t != nil {
			size += t.ByteSize()
		}
	}
	return size
}

func (p Parts) names(stage string, count int) (names []string) {
	if count == 1 {
		return []string{stage + ".onnx"}
	}
	if p.Embedding {
		names, count = append(names, stage+".embedding.onnx"), count-1
	}
	for i := range count {
		names = append(names, fmt.Sprintf("%s.%d.onnx", stage, i+1))
	}
	if p.Head {
		names[len(names)-1] = stage + "." + headFile
	}
	return names
}

// shareHead keeps one head if the two are the same, as they are where only the last token reaches it.
func (p *Pair) shareHead() error {
	if !p.Parts.Head {
		return nil
	}
	first, second := &p.Prefill.Files[len(p.Prefill.Files)-1], &p.Decode.Files[len(p.Decode.Files)-1]
	head := p.Models[*second]
	if changes, err := diff.Models(p.Models[*first], head, diff.Options{}); err != nil || !changes.Equal() {
		return err
	}
	delete(p.Models, *first)
	delete(p.Models, *second)
	*first, *second, p.Models[headFile] = headFile, headFile, head
	return nil
}

// whole returns a copy with one graph for each stage.
func (p *Pair) whole() (*Pair, error) {
	if err := p.check(); err != nil {
		return nil, err
	}
	whole := &Pair{Manifest: p.Manifest, Models: map[string]*graph.Model{}}
	whole.Parts, whole.Caches = Parts{}, slices.Clone(p.Caches)
	for _, file := range p.Cross {
		whole.Models[file] = p.Models[file]
	}
	for i, stage := range whole.stages() {
		m, err := p.joined(stage.Files)
		if err != nil {
			return nil, fmt.Errorf("join the parts of %s: %w", stageNames[i], err)
		}
		stage.Files = Parts{}.names(stageNames[i], 1)
		whole.Models[stage.Files[0]] = m
	}
	return whole, nil
}

func (p *Pair) joined(files []string) (m *graph.Model, err error) {
	if m = p.Models[files[0]].Clone(); len(files) == 1 {
		return m, nil
	}
	for _, file := range files[1:] {
		if m, _, err = transform.Merge(m, p.Models[file], transform.MergeOptions{}); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
	}
	// What each part has computed for itself is computed once again.
	_, err = transform.Simplify(m, transform.SimplifyOptions{})
	return m, err
}
