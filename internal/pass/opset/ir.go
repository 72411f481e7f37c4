package opset

import (
	"errors"
	"fmt"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

const (
	// irImports is the IR version from which a model imports opsets. Before, it is at opset 1.
	irImports = 3
	// irConstants is the IR version from which an initializer need not be an input, and is no constant if it is one.
	irConstants = 4
)

// A need is the IR version that something in a model came with.
type need struct {
	version int
	what    string
}

func (n *need) raise(version int, what string) {
	if version > n.version {
		*n = need{version, what}
	}
}

// LowestIRVersion returns the first IR version that has all that the model
// computes with. Notes that older readers skip, such as a node's metadata, do
// not count. It is 3 only if the model is at 3, since 4 changed what is constant.
func LowestIRVersion(m *graph.Model) int {
	return max(irNeed(m).version, min(m.IRVersion(), irConstants))
}

func irNeed(m *graph.Model) need {
	n := need{irImports, "an opset import"}
	for _, version := range versions(m) {
		n.raise(graph.MinIRVersion(version), fmt.Sprintf("opset %d", version))
	}
	if ml := m.Opset(schema.ML); ml > 0 {
		n.raise([]int{3, 6, 8, 9, 10}[min(ml, 5)-1], fmt.Sprintf("%s %d", schema.ML, ml))
	}
	for _, f := range m.Functions() {
		n.raise(8, "a function")
		if len(f.Defaults()) > 0 {
			n.raise(9, "a function's default attribute")
		}
		if f.Overload() != "" {
			n.raise(10, "an overloaded function")
		}
	}
	if query.IsTrainable(m) {
		n.raise(7, "training_info")
	}
	for g := range m.Graphs() {
		for v := range g.Values() {
			n.raiseFor(v.Type())
			if v.SparseInitializer() != nil {
				n.raise(6, "a sparse initializer")
			}
			if v.Initializer() != nil && g != m.Graph() {
				n.raise(irConstants, "an initializer in a subgraph")
			}
		}
	}
	return n
}

func (n *need) raiseFor(t graph.Type) {
	for ; t.Item != nil; t = *t.Item {
		if t.Kind == graph.OptionalKind {
			n.raise(8, "an optional value")
		}
	}
	if t.Kind == graph.SparseTensorKind {
		n.raise(8, "a sparse value")
	}
	// Element types are numbered in the order in which they came.
	for _, first := range [...]struct {
		elem    tensorvalue.Type
		version int
	}{
		{tensorvalue.BFloat16, 4}, {tensorvalue.Float8E4M3FN, 9}, {tensorvalue.Uint4, 10}, {tensorvalue.Float4E2M1, 11},
		{tensorvalue.Float8E8M0, 12}, {tensorvalue.Uint2, 13}, {tensorvalue.Float6E2M3, 14},
	} {
		if t.Elem >= first.elem {
			n.raise(first.version, t.Elem.String())
		}
	}
}

// SetIRVersion changes the IR version and keeps the constants constant. It
// returns the inputs whose defaults become constants, as all do at version 3.
func SetIRVersion(m *graph.Model, version int) (frozen []string, err error) {
	if version < 3 || version > schema.NewestIRVersion {
		return nil, fmt.Errorf("IR version %d is not one of 3 to %d", version, schema.NewestIRVersion)
	}
	if n := irNeed(m); version < n.version {
		return nil, fmt.Errorf("%w: %s came with IR version %d, not %d", ErrIRVersion, n.what, n.version, version)
	}
	g, was := m.Graph(), m.IRVersion()
	m.SetIRVersion(version)
	for v := range g.Initializers() {
		switch {
		case was < irConstants && version >= irConstants && v.IsInput():
			g.RemoveInput(v)
		case was >= irConstants && version < irConstants && v.IsInput():
			frozen = append(frozen, v.Name())
		case version < irConstants && !v.IsInput():
			v.MakeInput(v.Type())
		}
	}
	return frozen, nil
}

// ErrIRVersion reports an IR version that lacks something which the model uses.
var ErrIRVersion = errors.New("the IR version is too old")
