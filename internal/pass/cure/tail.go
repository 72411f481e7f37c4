package cure

import (
	"errors"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
)

var (
	errNoHead      = errors.New("nothing would be left before the cut")
	errUntypedEdge = errors.New("the type of a value at the cut is not known")
)

// CutTail is the last resort: what it moves still runs on the CPU, but no longer splits the rest.
var CutTail = &Cure{
	Rule: edit.Rule{
		Name:  "cut-tail",
		Doc:   "move refused nodes, and all that follows them, into a second model",
		Cures: []string{reason.DataDependent},
	},
	Kind:    Interface,
	Suits:   always,
	Careful: true,
	Whole:   cutTail,
}

// CutMiddle only names what package fit does with a model that has fixed shapes again after a stage that has none.
var CutMiddle = &Cure{
	Rule:  edit.Rule{Name: "cut-middle", Doc: "cut the model into a chain, whose parts run on the provider and on the CPU by turns"},
	Kind:  Interface,
	Whole: func(*edit.Editor, Case) (Outcome, error) { return Outcome{}, nil },
}

func cutTail(e *edit.Editor, c Case) (Outcome, error) {
	g := e.Model.Graph()
	if err := g.Sort(); err != nil {
		return Outcome{}, err
	}
	nodes, crossing := divide(e, c.Nodes)
	var handed []*graph.Value
	for _, v := range crossing {
		if !v.IsDefined() {
			return Outcome{}, fmt.Errorf("nothing defines %q", v.Name())
		}
		if t := e.Facts.TypeOf(v); t.Kind == graph.UnknownKind || t.Kind == graph.TensorKind && !t.Elem.Valid() {
			return Outcome{}, errUntypedEdge
		}
		if !v.IsInput() {
			handed = append(handed, v)
		}
	}
	if len(handed) == 0 {
		return Outcome{}, errNoHead
	}
	tail := tailModel(e, nodes, crossing)
	for _, v := range handed {
		if !v.IsOutput() {
			v.SetType(e.Facts.TypeOf(v))
			g.AddOutput(v)
		}
	}
	for i, v := range slices.Backward(slices.Clone(g.Outputs())) {
		if tail.Graph().Value(v.Name()).IsOutput() {
			g.RemoveOutput(i)
		}
	}
	for _, n := range slices.Backward(nodes) {
		e.Remove(n)
	}
	e.Prune()
	for _, v := range crossing {
		if v.IsInput() && !v.IsUsed() {
			g.RemoveInput(v)
			g.RemoveInitializer(v)
		}
	}
	note := fmt.Sprintf("the second model takes %s, and gives %s", NamesOf(tail.Graph().Inputs()), NamesOf(tail.Graph().Outputs()))
	return Outcome{Count: len(nodes), Tail: tail, Notes: []string{note}}, nil
}

// Tail returns, in order, the nodes of the main graph that CutTail moves along with some that are refused.
func Tail(m *graph.Model, refused []*graph.Node) []*graph.Node {
	in := make([]bool, m.NodeIDs())
	for _, n := range refused {
		in[Outermost(n).ID()] = true
	}
	follows := func(v *graph.Value) bool { return v.Producer() != nil && in[v.Producer().ID()] }
	var tail []*graph.Node
	all, _ := m.Graph().Sorted() // cutTail reports a cycle
	for _, n := range all {
		if in[n.ID()] || slices.ContainsFunc(readBy(n), follows) {
			in[n.ID()], tail = true, append(tail, n)
		}
	}
	return tail
}

// Outermost returns n, or the node outside all subgraphs that holds it.
func Outermost(n *graph.Node) *graph.Node {
	for n.Graph().Owner() != nil {
		n = n.Graph().Owner()
	}
	return n
}

// divide returns the nodes of the tail in order, and the values that they read and that are neither theirs nor constant.
func divide(e *edit.Editor, refused []*graph.Node) (tail []*graph.Node, crossing []*graph.Value) {
	tail = Tail(e.Model, refused)
	in, seen := map[*graph.Node]bool{}, map[*graph.Value]bool{}
	for _, n := range tail {
		in[n] = true
		for _, v := range readBy(n) {
			if !seen[v] && !in[v.Producer()] && constantOf(e.Facts, v) == nil {
				crossing = append(crossing, v)
			}
			seen[v] = true
		}
	}
	return tail, crossing
}

// tailModel makes a model of the nodes. It starts as a clone, which keeps the header, functions and open files.
func tailModel(e *edit.Editor, nodes []*graph.Node, crossing []*graph.Value) *graph.Model {
	t := e.Clone()
	g := t.Model.Graph()
	twins := map[int]*graph.Value{}
	for v := range g.Values() {
		twins[v.ID()] = v
	}
	in := map[*graph.Node]bool{}
	for _, n := range nodes {
		in[t.Model.NodeByID(n.ID())] = true
	}
	for i, v := range slices.Backward(slices.Clone(g.Outputs())) {
		if !in[v.Producer()] {
			g.RemoveOutput(i)
		}
	}
	for _, v := range crossing {
		if twin := twins[v.ID()]; !twin.IsInput() {
			twin.MakeInput(e.Facts.TypeOf(v))
		}
	}
	for _, n := range nodes {
		for _, v := range readBy(n) {
			if twin := twins[v.ID()]; twin.Producer() != nil && !in[twin.Producer()] {
				twin.SetInitializer(constantOf(e.Facts, v))
			}
		}
	}
	for _, n := range slices.Backward(slices.Collect(g.Nodes())) {
		if !in[n] {
			n.Remove()
		}
	}
	t.PruneAll()
	t.PruneFunctions()
	for _, v := range slices.Clone(g.Inputs()) {
		if !v.IsUsed() {
			g.RemoveInput(v)
			g.RemoveInitializer(v)
		}
	}
	return t.Model
}

// NamesOf lists a few values for a note.
func NamesOf(values []*graph.Value) string { return console.JoinUpTo(query.Names(values), 6) }
