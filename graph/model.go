// Package graph holds an ONNX model as nodes and values with use lists, and
// opens, builds, edits, clones and saves it.
//
// Weights stay on disk until they are read. Every field of a file survives
// opening and saving, unknown ones too, and a model that breaks ONNX's rules
// still opens so that it can be inspected and repaired.
//
// Any number of goroutines may read a model at once; an edit needs it alone.
// Slices that methods return belong to the model: do not change them.
package graph

import (
	"iter"
	"slices"
	"strconv"
	"sync"

	"github.com/onnxtool/onnxtool/internal/base/wire"
)

// A Model is a main graph with its functions and metadata.
type Model struct {
	irVersion int64
	opsets    []opsetImport
	graph     *Graph
	functions []*Function
	callees   map[string][]*Function // the functions again, by name
	typeFuncs map[string]TypeFunc
	training  []*trainingInfo
	kept      wire.Fields
	source    *source
	opened    bool // it came from Open, and so owns the source

	nodes     []*Node // by id
	numValues int
	stated    statement      // a copy of the last that SetType has made from nothing
	names     map[string]int // how many values have had each name; built by the first edit that needs it
	numbering sync.Mutex     // guards node positions, which readers renew after an edit
}

// trainingInfo is decoded so that its tensors and its reads of the main graph are seen.
type trainingInfo struct {
	graphs [2]*Graph // initialization and algorithm; either may be nil
	kept   wire.Fields
}

// New returns an empty model that imports an ai.onnx opset, with the lowest IR
// version that has that opset and lets initializers stand apart from inputs.
func New(name string, opset int) *Model {
	m := &Model{}
	m.SetIRVersion(max(4, MinIRVersion(opset)))
	m.SetOpset("", opset)
	m.graph = m.NewGraph(name)
	return m
}

// MinIRVersion returns the lowest IR version that goes with an ai.onnx opset.
func MinIRVersion(opset int) int {
	lastOpsets := [...]int{8, 9, 10, 11, 14, 18, 20, 22, 23, 24, 27} // of IR 3, 4, ...
	index, _ := slices.BinarySearch(lastOpsets[:], opset)
	return 3 + index
}

// Graph returns the main graph.
func (m *Model) Graph() *Graph { return m.graph }

// IRVersion returns the version of the file format.
func (m *Model) IRVersion() int { return int(m.irVersion) }

// SetIRVersion changes the number alone. From IR 4, an initializer that is
// also an input is no longer a constant.
func (m *Model) SetIRVersion(version int) {
	m.irVersion = int64(version)
	m.kept = m.kept.WithInt(modelIRVersion, m.irVersion)
}

// NodeIDs returns a bound above every node's id, for sizing a side table.
func (m *Model) NodeIDs() int { return len(m.nodes) }

// ValueIDs returns a bound above every value's id, for sizing a side table.
func (m *Model) ValueIDs() int { return m.numValues }

// NodeByID returns the node with that id, or nil if there is none or it was removed.
func (m *Model) NodeByID(id int) *Node {
	if id < 0 || id >= len(m.nodes) {
		return nil
	}
	return m.nodes[id]
}

// Graphs yields the main graph, the function bodies and the training graphs,
// each followed by the graphs nested in it.
func (m *Model) Graphs() iter.Seq[*Graph] {
	return func(yield func(*Graph) bool) {
		if !m.graph.walkGraphs(yield) {
			return
		}
		for _, f := range m.functions {
			if !f.body.walkGraphs(yield) {
				return
			}
		}
		for _, info := range m.training {
			for _, g := range info.graphs {
				if g != nil && !g.walkGraphs(yield) {
					return
				}
			}
		}
	}
}

// FreshName returns base, or base with a numeric suffix, such that no value of
// the model has the name and no other call returns it. It counts as an edit.
func (m *Model) FreshName(base string) string {
	if base == "" {
		base = "value"
	}
	names, name := m.nameCounts(), base
	for suffix := 1; ; suffix++ {
		if _, taken := names[name]; !taken {
			names[name] = 0
			return name
		}
		if suffix > 4 { // a popular base must not cost a scan of all its suffixes
			suffix = max(suffix, len(names))
		}
		name = base + "_" + strconv.Itoa(suffix)
	}
}

func (m *Model) nameCounts() map[string]int {
	if m.names == nil {
		m.names = make(map[string]int, m.numValues)
		for g := range m.Graphs() {
			for v := range g.Values() {
				m.names[v.name]++
			}
			for _, v := range g.undefined {
				m.names[v.name]++
			}
		}
	}
	return m.names
}

// Close releases the files that an opened model and its clones read weights
// from. After it, reading a weight that is still on disk gives an error. On
// any other model, such as a clone, it does nothing.
func (m *Model) Close() error {
	if !m.opened {
		return nil
	}
	return m.source.close()
}
