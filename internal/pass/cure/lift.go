package cure

import (
	"errors"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// LiftLoop only names what package fit does with a Loop that cannot be unrolled; see OpenLoop.
var LiftLoop = &Cure{
	Rule:  edit.Rule{Name: "lift-loop", Doc: "make the body of a Loop a model of its own, which the program repeats"},
	Kind:  Interface,
	Whole: func(*edit.Editor, Case) (Outcome, error) { return Outcome{}, nil },
}

// NextSuffix turns the name of a state into that of the output which gives its next value.
const NextSuffix = ".next"

// A State is an input that goes from step to step, with the outputs that give its first value and each next one.
type State struct{ Input, First, Next *graph.Value }

// An OpenedLoop is one step of a Loop in the main graph. What followed the Loop reads the states.
type OpenedLoop struct {
	// States begins with the bool that says whether to take a step.
	States []State
	// The nodes of the step have the ids from Begin up to End.
	Begin, End int
}

// An opening adds the states of a Loop.
type opening struct {
	site
	states []State
}

// OpenLoop replaces a Loop of the main graph by one step. The model is then only of use to be cut in three.
func OpenLoop(e *edit.Editor, loop *graph.Node) (opened OpenedLoop, err error) {
	firstNew := e.Model.NodeIDs()
	_, err = e.Apply(loop, func(s edit.Site) (err error) {
		opened, err = (&opening{site: site{s}}).open()
		return err
	})
	if err != nil {
		return opened, err
	}
	e.Settle()
	if err := checkBuilt(e, firstNew); err != nil {
		return opened, err
	}
	return opened, e.Model.Graph().Sort()
}

func (o *opening) open() (opened OpenedLoop, err error) {
	u, err := o.unrollingOfLoop()
	if err != nil {
		return opened, err
	}
	again := o.add("again", graph.TensorType(tensorvalue.Bool), o.goesOn(o.In(1), o.Integer(0)))
	count := o.add("step", graph.TensorType(tensorvalue.Int64), o.Integer(0))
	carried := make([]int, len(u.carried()))
	for i, first := range u.carried() {
		if inner := u.body.Inputs()[2+i]; o.Fact(inner).Kind == graph.TensorKind {
			carried[i] = o.add(inner.Name(), o.Editor.Facts.TypeOf(inner), first)
			u.states[0][i] = o.states[carried[i]].Input
		} else if empty := edit.Producer(first, "SequenceEmpty"); empty != nil { // of its own, so that its readers are those of the step
			u.states[0][i] = o.With(empty.Attrs()...).Op("SequenceEmpty")
		}
	}
	opened.Begin = o.Editor.Model.NodeIDs()
	goesOn := u.stepAt(o.states[count].Input)
	nextCount := o.By("Add", o.states[count].Input, 1)
	o.states[count].Next, o.states[again].Next = nextCount, o.goesOn(goesOn, nextCount)
	finals := map[*graph.Value]int{}
	for i, next := range u.carried() {
		if carried[i] > 0 {
			o.states[carried[i]].Next, finals[o.Node.Output(i)] = next, carried[i]
		} else if err := o.collectList(i, u, finals); err != nil {
			return opened, err
		}
	}
	for i, items := range u.emitted {
		if at := len(carried) + i; o.Wants(at) {
			if finals[o.Node.Output(at)], err = o.collect(o.Node.Output(at).Name(), o.Unsqueeze(items[0], 0), 0); err != nil {
				return opened, err
			}
		}
	}
	for i := range o.states {
		o.states[i].Next = o.output(o.states[i].Next, o.states[i].Input.Name()+NextSuffix, o.states[i].Input.Type())
	}
	opened.End = o.Editor.Model.NodeIDs()
	for i, state := range o.states {
		o.states[i].First = o.output(state.First, o.Editor.Model.FreshName("first"), state.Input.Type())
		for old, at := range finals {
			if at == i && old != nil && old.IsUsed() {
				o.Editor.Replace(old, o.Op("Identity", state.Input))
			}
		}
	}
	opened.States = o.states
	return opened, nil
}

// goesOn joins a condition, which may be omitted, with the Loop's limit on the number of steps.
func (o *opening) goesOn(condition, steps *graph.Value) (y *graph.Value) {
	if holds, known := o.single(condition, 1); !known || holds == 0 {
		y = o.AsScalar(condition)
	}
	if limit, known := o.single(o.In(0), noLimit); !known || limit < noLimit {
		y = o.Chain("And", y, o.Op("Less", steps, o.AsScalar(o.In(0))))
	}
	if y == nil {
		return o.Const(tensorvalue.Scalar(true))
	}
	return y
}

// add returns the place of a new state.
func (o *opening) add(name string, t graph.Type, first *graph.Value) int {
	input := o.Editor.Model.Graph().AddInput(o.Editor.Model.FreshName("loop."+name), t)
	o.states = append(o.states, State{Input: input, First: first})
	return len(o.states) - 1
}

func (o *opening) output(v *graph.Value, name string, t graph.Type) *graph.Value {
	y := o.Op("Identity", v)
	y.Rename(name)
	y.SetType(t)
	o.Editor.Model.Graph().AddOutput(y)
	return y
}

// collect adds a state that starts empty, and grows by an item along an axis in each step.
func (o *opening) collect(name string, item *graph.Value, axis int) (int, error) {
	dims, fixed := o.Fact(item).Static()
	if !fixed {
		return 0, errors.New("what it collects has no fixed shape")
	}
	t := o.Editor.Facts.TypeOf(item)
	t.Shape, dims = slices.Clone(t.Shape), slices.Clone(dims)
	t.Shape[axis], dims[axis] = graph.Dim{}, 0
	at := o.add(name, t, o.Table(t.Elem, dims, func(int64) float64 { return 0 }))
	o.states[at].Next = o.Concat(axis, o.states[at].Input, item)
	return at, nil
}

// collectList gives each node that joins a carried list a state, since a list cannot pass through a provider's model.
func (o *opening) collectList(i int, u *unrolling, finals map[*graph.Value]int) error {
	items, joins, err := o.appended(o.Node.Output(i), []*graph.Value{u.states[0][i], u.carried()[i]})
	if err == nil && len(u.states[0][i].Uses())+len(u.carried()[i].Uses()) > 1 {
		err = fmt.Errorf("its body reads the list %q", u.body.Inputs()[2+i].Name())
	}
	for j := 0; j < len(joins) && err == nil; j++ {
		item, n := items[0], joins[j].node
		if ops.Int(n, "new_axis") != 0 {
			item = o.Unsqueeze(item, joins[j].axis)
		}
		finals[n.Output(0)], err = o.collect(n.Output(0).Name(), item, joins[j].axis)
	}
	return err
}
