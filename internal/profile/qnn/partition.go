package qnn

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
)

func faults(g *unit.Graph) []unit.Fault {
	return slices.Concat(sharedTensors(g), lostInputs(g), fixedScales(g))
}

// passesOver reports whether the provider builds a unit without one of its inputs.
func passesOver(u *unit.Unit, i int) bool {
	if u.Is("Concat") {
		return isEmpty(u.Input(i))
	}
	return i > 0 && (u.Node.Op() == "Resize" || u.Is("CastLike") || ops.IsReshape(u.Node) || ops.IsReduce(u.Node))
}

// lostInputs follows how the provider declares a partition's inputs: in order, up to the first that no node has used.
func lostInputs(g *unit.Graph) []unit.Fault {
	passedOverBy := map[*graph.Value]*unit.Unit{}
	for _, u := range g.Units {
		for i, o := range u.Inputs {
			if o.Value != nil && !o.Constant() && passesOver(u, i) {
				passedOverBy[o.Value] = u
			}
		}
	}
	if len(passedOverBy) == 0 {
		return nil
	}
	for _, u := range g.Units {
		for i, o := range u.Inputs {
			if !passesOver(u, i) {
				delete(passedOverBy, o.Value)
			}
		}
	}
	inputs := inputsOf(g)
	first := slices.IndexFunc(inputs, func(v *graph.Value) bool { return passedOverBy[v] != nil })
	if first < 0 || first > 0 && !slices.ContainsFunc(inputs[first:], func(v *graph.Value) bool { return passedOverBy[v] == nil }) {
		return nil
	}
	var faults []unit.Fault
	for _, v := range inputs {
		if u := passedOverBy[v]; u != nil {
			faults = append(faults, unit.Fault{Node: u.Node, Reason: *lostAfter(u, v, first == 0), Fatal: first == 0})
		}
	}
	return faults
}

func lostAfter(u *unit.Unit, v *graph.Value, all bool) *reason.Reason {
	code, what, remedy := reason.ConstantInput, "an input that only gives a shape or a type", "make that input a constant, or the last input of the model"
	if u.Is("Concat") {
		code, what, remedy = reason.Shape, "an empty input", "leave the empty tensor out"
	}
	if all {
		return reason.New(code, v, "the provider passes over %s, and then over all inputs of the partition", what).WithRemedy(remedy)
	}
	return reason.New("lost-input", v, "the provider passes over %s and the partition's inputs after it, so a run fails (on the emulator)", what).WithRemedy(remedy)
}

// inputsOf lists a partition's inputs as its nodes read them, but those of the graph first if it reads them all.
func inputsOf(g *unit.Graph) []*graph.Value {
	inside, read := map[*graph.Node]bool{}, map[*graph.Value]bool{}
	for _, u := range g.Units {
		for _, n := range u.Nodes {
			inside[n] = true
		}
	}
	var inputs, declared []*graph.Value
	for _, u := range g.Units {
		for _, o := range u.Inputs {
			if v := o.Value; v != nil && !read[v] && !o.Constant() && !inside[v.Producer()] {
				inputs, read[v] = append(inputs, v), true
			}
		}
	}
	for _, v := range query.RequiredInputs(g.Model()) {
		for _, use := range v.Uses() {
			if ops.IsQuantize(use.Node) && read[use.Node.Output(0)] { // the CPU quantizes it for the provider
				v = use.Node.Output(0)
			}
		}
		if !read[v] {
			return inputs
		}
		declared = append(declared, v)
	}
	for _, v := range declared {
		delete(read, v)
	}
	return append(declared, slices.DeleteFunc(inputs, func(v *graph.Value) bool { return !read[v] })...)
}
