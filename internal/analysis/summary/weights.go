package summary

import (
	"cmp"
	"maps"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
)

// Weights describes the tensors that a model stores, in initializers and
// attributes, at any depth.
type Weights struct {
	Tensors     int           `json:"tensors"`
	Bytes       int64         `json:"bytes"`
	InlineBytes int64         `json:"inline_bytes"`
	Types       []TypeWeights `json:"types"` // the most bytes first
	Files       []DataFile    `json:"files"`
}

// TypeWeights is the tensors of one element type.
type TypeWeights struct {
	Type     string `json:"type"`
	Tensors  int    `json:"tensors"`
	Elements int64  `json:"elements"`
	Bytes    int64  `json:"bytes"`
}

// A DataFile holds external data.
type DataFile struct {
	Location string `json:"location"`
	Tensors  int    `json:"tensors"`
	Bytes    int64  `json:"bytes"`
	Problem  string `json:"problem,omitempty"` // why a tensor in it cannot be read
}

func weigh(m *graph.Model) Weights {
	w := Weights{Types: []TypeWeights{}, Files: []DataFile{}}
	types, files := map[string]TypeWeights{}, map[string]DataFile{}
	for _, t := range storedTensors(m) {
		size, name := t.ByteSize(), t.Type().String()
		w.Tensors++
		w.Bytes += size
		sum := types[name]
		types[name] = TypeWeights{name, sum.Tensors + 1, sum.Elements + t.Len(), sum.Bytes + size}
		if where, external := t.External(); external {
			files[where.Location] = files[where.Location].with(where.Location, t)
		} else {
			w.InlineBytes += size
		}
	}
	w.Types = slices.AppendSeq(w.Types, maps.Values(types))
	slices.SortFunc(w.Types, func(a, b TypeWeights) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Type, b.Type))
	})
	for _, location := range slices.Sorted(maps.Keys(files)) {
		w.Files = append(w.Files, files[location])
	}
	return w
}

func (f DataFile) with(location string, t *graph.Tensor) DataFile {
	f.Location, f.Tensors, f.Bytes = location, f.Tensors+1, f.Bytes+t.ByteSize()
	if f.Problem == "" {
		if err := t.Check(); err != nil {
			f.Problem = err.Error()
		}
	}
	return f
}

// A CompiledPart is what a provider has compiled, and EPContext nodes run. Its weights and work are not known.
type CompiledPart struct {
	Source   string `json:"source"`   // the provider
	Location string `json:"location"` // "" if it is in the model file
	Bytes    int64  `json:"bytes"`
	Problem  string `json:"problem,omitempty"` // why it cannot be read
}

func compiledParts(m *graph.Model) []CompiledPart {
	parts, listed := []CompiledPart{}, map[string]bool{}
	for g := range m.Graphs() {
		for n := range g.Nodes() {
			part, has := n.CompiledPart()
			if !has || listed[part.Location] {
				continue
			}
			listed[part.Location] = part.Location != ""
			p := CompiledPart{Source: n.Attr("source").Text(), Location: part.Location}
			if content, err := part.Content(); err != nil {
				p.Problem = err.Error()
			} else {
				p.Bytes = content.Size()
			}
			parts = append(parts, p)
		}
	}
	return parts
}

// storedTensors returns every tensor in the file; a sparse one is two.
func storedTensors(m *graph.Model) []*graph.Tensor {
	var all []*graph.Tensor
	add := func(dense *graph.Tensor, sparse *graph.SparseTensor) {
		if sparse != nil {
			all = append(all, sparse.Values(), sparse.Indices())
		} else if dense != nil {
			all = append(all, dense)
		}
	}
	for g := range m.Graphs() {
		for v := range g.Initializers() {
			add(v.Initializer(), v.SparseInitializer())
		}
		for n := range g.Nodes() {
			for _, a := range n.Attrs() {
				add(a.Tensor(), a.SparseTensor())
				all = append(all, a.Tensors()...)
				for _, sparse := range a.SparseTensors() {
					add(nil, sparse)
				}
			}
		}
	}
	return slices.DeleteFunc(all, func(t *graph.Tensor) bool { return t == nil })
}
