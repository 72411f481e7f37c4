package prepare

import (
	"errors"
	"fmt"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// Load makes initializers of the Constant nodes, and stores the other nodes in
// the runtime's order. Its error is a *Failure, after which nothing else in this
// package may be given the model.
func Load(e *edit.Editor, o Options) error {
	r := newReplay(e, o)
	if failure := r.checkModel(); failure != nil {
		return failure
	}
	r.absorbConstants(r.Model.Graph())
	r.resolve()
	r.storeOrder()
	if failure := r.checkTensors(); failure != nil {
		return failure
	}
	return nil
}

// absorbConstants makes initializers of the Constant nodes of g and its subgraphs.
func (r *replay) absorbConstants(g *graph.Graph) {
	for n := range g.AllNodes() {
		if t := n.Output(0).Constant(); t != nil && n.Is("Constant") {
			r.becomeConstants(n, t)
		}
	}
}

func invalid(n *graph.Node, format string, args ...any) *Failure {
	return &Failure{Code: CodeInvalid, Node: n, Message: fmt.Sprintf(format, args...), Remedy: "run onnxtool check to see every fault and its cure"}
}

// checkModel returns the first fault for which the runtime refuses the model.
// Package check finds more, which the runtime lets pass or meets only as it runs.
func (r *replay) checkModel() *Failure {
	if failure := r.checkVersions(); failure != nil {
		return failure
	}
	for g := range r.Model.Graphs() {
		if failure := checkWiring(g); failure != nil {
			return failure
		}
	}
	for n := range r.Model.Graph().AllNodes() {
		if failure := r.checkNode(n); failure != nil {
			return failure
		}
	}
	return r.checkOperands()
}

// checkTensors lets a missing data file pass, since the question is about the graph.
func (r *replay) checkTensors() *Failure {
	for _, g := range r.graphs {
		for v := range g.Initializers() {
			if t := v.Initializer(); t != nil && v.IsUsed() {
				if err := t.Check(); errors.Is(err, tensorvalue.ErrSize) || errors.Is(err, tensorvalue.ErrType) {
					return invalid(nil, "the constant %q: %v", v.Name(), err)
				}
			}
		}
	}
	return nil
}

func (r *replay) checkVersions() *Failure {
	failure := &Failure{Code: CodeVersion}
	switch m := r.Model; {
	case len(m.Opsets()) == 0:
		return invalid(nil, "the model imports no opset")
	case m.IRVersion() > r.release.MaxIR:
		failure.Message = fmt.Sprintf("the model has IR version %d, and ONNX Runtime %s reads at most %d", m.IRVersion(), r.release, r.release.MaxIR)
		failure.Remedy = fmt.Sprintf("use a newer runtime, or run onnxtool convert --ir-version %d", r.release.MaxIR)
		if m.Opset("") > r.release.MaxOpset {
			failure.Remedy += fmt.Sprintf(" --opset %d", r.release.MaxOpset)
		}
	case m.Opset("") > r.release.MaxOpset:
		failure.Message = fmt.Sprintf("the model imports opset %d, and ONNX Runtime %s has at most %d", m.Opset(""), r.release, r.release.MaxOpset)
		failure.Remedy = fmt.Sprintf("use a newer runtime, or run onnxtool convert --opset %d", r.release.MaxOpset)
	default:
		return nil
	}
	return failure
}

func checkWiring(g *graph.Graph) *Failure {
	if _, err := g.Sorted(); err != nil {
		return invalid(nil, "%v", err)
	}
	if g.Function() != nil {
		return nil
	}
	for _, v := range g.Outputs() {
		if !v.IsDefined() || v.Graph() != g {
			return invalid(g.Owner(), "nothing in the graph %q gives its output %q", g.Name(), v.Name())
		}
	}
	names, outputs := newNameSet(g.NumNodes()), newNameSet(g.NumNodes())
	for n := range g.Nodes() {
		if n.Is("Constant") { // an initializer by now, and those may repeat a name
			continue
		}
		if n.Name() != "" && !names.add(n.Name()) {
			return invalid(n, "two nodes are named %q", n.Name())
		}
		for _, v := range n.Outputs() {
			if v != nil && !outputs.add(v.Name()) {
				return invalid(n, "two nodes give %q", v.Name())
			}
		}
	}
	return nil
}
