package edit

import (
	"cmp"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
)

// An origin is a set of file nodes. It never changes and a union only points at
// its parts, so merging a long chain takes linear time and clones share it.
type origin struct {
	id    int    // of a file node, or -1
	label string // the name, or else first output, of the first file node; new names derive from it
	parts []*origin
}

func (e *Editor) originOf(n *graph.Node) *origin {
	s := e.state(n)
	if s.origin == nil {
		s.origin = &origin{id: -1, label: e.labelOf(n)}
		if e.IsFileNode(n) {
			s.origin.id = n.ID()
		}
	}
	return s.origin
}

func (e *Editor) labelOf(n *graph.Node) string {
	if o := e.state(n).origin; o != nil {
		return o.label
	}
	return cmp.Or(n.Name(), n.Output(0).Name(), n.Op())
}

// IsFileNode reports whether the model had the node when the editor was made.
func (e *Editor) IsFileNode(n *graph.Node) bool { return n.ID() < e.fileNodes }

// Origins returns the sorted ids of the file nodes that n came from: itself if
// it is one, those of the node that it was built at, and all that it absorbed.
// An inlined function's nodes come from the call, and a branch's from their originals.
func (e *Editor) Origins(n *graph.Node) []int {
	if o := e.state(n).origin; o == nil && e.IsFileNode(n) {
		return []int{n.ID()}
	} else if o != nil && o.id >= 0 {
		return []int{o.id}
	}
	var ids []int
	seen := map[*origin]bool{}
	for stack := []*origin{e.originOf(n)}; len(stack) > 0; {
		o := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if seen[o] {
			continue
		}
		seen[o] = true
		stack = append(stack, o.parts...)
		if o.id >= 0 {
			ids = append(ids, o.id)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// Absorb adds the origins of other nodes, which may have been removed, to those of n. It skips nil.
func (e *Editor) Absorb(n *graph.Node, others ...*graph.Node) {
	own := e.originOf(n)
	union := &origin{id: -1, label: own.label, parts: []*origin{own}}
	for _, other := range others {
		if other != nil && other != n {
			union.parts = append(union.parts, e.originOf(other))
		}
	}
	e.state(n).origin = union
}

// Disown makes n come from no file node, like a Transpose that a runtime adds.
func (e *Editor) Disown(n *graph.Node) {
	e.state(n).origin = &origin{id: -1, label: e.originOf(n).label}
}

// StandFor makes n stand for whichever file node old stands for, and absorbs old.
func (e *Editor) StandFor(n, old *graph.Node) {
	e.Absorb(n, old)
	if id, ok := e.StandsFor(old); ok {
		e.state(n).standsIn = int32(id) + 1
	}
}

// StandsFor returns the id of the one file node that n counts as: n itself, or
// the node that it replaced under StandFor, as ONNX Runtime's Gemm does its MatMul.
func (e *Editor) StandsFor(n *graph.Node) (id int, ok bool) {
	if s := e.state(n); s.standsIn > 0 {
		return int(s.standsIn) - 1, true
	}
	return n.ID(), e.IsFileNode(n)
}
