package cure

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/pass/rules"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// These bound an unrolled model, which a provider must still be able to compile.
const (
	maxSteps         = 512
	maxUnrolledNodes = 30_000
)

// noLimit is the least of the numbers that exporters write for a Loop without one.
const noLimit = 1 << 30

var (
	errNoCount      = errors.New("the number of its steps is not known; if an input gives it, fix that with --set")
	errTooManySteps = fmt.Errorf("it would need more than %d steps or %d nodes", maxSteps, maxUnrolledNodes)
)

func loopCures() []*Cure {
	codes := lacking(reason.Subgraph, reason.DataDependent, reason.Arity, reason.Type, reason.DynamicShape, reason.UnknownShape)
	early := operator("unroll-past-exit", "write out every step that a Loop may take, and select the results of the last that it does take",
		"Loop", unrollPastExit(true), codes...)
	early.Costly = true
	unrolls := append([]*Cure{
		operator("unroll-loop", "write out each step of a Loop whose count is known", "Loop", unrollLoop, codes...),
		operator("unroll-scan", "write out each step of a Scan", "Scan", unrollScan, codes...),
	}, early.orElse(unrollPastExit(false), "the same, but the run fails if a step past the exit does, as by an integer division by 0")...)
	for _, c := range unrolls {
		c.thenFolding()
	}
	return append(unrolls, operator(stackAsConcat.Name, stackAsConcat.Doc, "ConcatFromSequence", lowered(stackAsConcat.Rewrite), lacking(reason.Type)...))
}

// thenFolding makes the cure also write out the inner loops, and remove the branches and lists that only a single step's constants lay open.
func (c *Cure) thenFolding() {
	unroll := c.Whole
	c.Whole = func(e *edit.Editor, at Case) (Outcome, error) {
		firstNew := e.Model.NodeIDs()
		o, err := unroll(e, at)
		if o.Count > 0 {
			if err = unrollInner(e, firstNew); err != nil {
				return o, err
			}
			isNear := func(n *graph.Node) bool {
				return n.ID() >= firstNew || slices.Contains(rules.FoldSequences.Ops, n.Op())
			}
			_, err = e.Run(append(structuralFolds(e), stackAsConcat), edit.RunOptions{Only: isNear})
		}
		return o, err
	}
}

// unrollInner writes out the loops of known counts among the nodes from an id on, until those are too many.
func unrollInner(e *edit.Editor, firstNew int) error {
	for id := firstNew; id < e.Model.NodeIDs() && e.Model.NodeIDs()-firstNew < 2*maxUnrolledNodes; id++ {
		n, unroll := e.Model.NodeByID(id), unrollLoop
		if n.Is("Scan") {
			unroll = unrollScan
		} else if !n.Is("Loop") {
			continue
		}
		if changed, err := rewriteAt(e, n, unroll); changed && err != nil {
			return err
		}
	}
	return nil
}

// stackAsConcat is the case that the simplifier leaves, since it adds nodes.
var stackAsConcat = &edit.Rule{
	Name: "stack-as-concat",
	Doc:  "write the stacking of a list of tensors as Unsqueezes and a Concat",
	Ops:  []string{"ConcatFromSequence"},
	Rewrite: func(s edit.Site) error {
		list := edit.Producer(s.In(0), "SequenceConstruct")
		if list == nil || s.Int("new_axis") == 0 {
			return nil
		}
		return s.Replace(site{s}.stacked(list.Inputs(), int(s.Int("axis"))))
	},
}

func (s site) stacked(items []*graph.Value, axis int) *graph.Value {
	parts := make([]*graph.Value, len(items))
	for i, v := range items {
		parts[i] = s.Unsqueeze(v, axis)
	}
	return s.Concat(axis, parts...)
}

// An unrolling holds the steps of a Loop or Scan as they are written out.
type unrolling struct {
	site
	body     *graph.Graph
	repeater *edit.Repeater
	// states has the carried values before each step and after the last; emitted has what each step adds to each other output.
	states, emitted [][]*graph.Value
	// mostSteps is how many fit the limits.
	mostSteps int64
}

// unrolling starts from the carried values. The body has so many outputs before them, and so many inputs beside them.
func (s site) unrolling(carried []*graph.Value, leadingOutputs, otherInputs int) (*unrolling, error) {
	body := s.Node.Attr("body").Graph()
	if body == nil || len(body.Inputs()) < len(carried)+otherInputs || len(body.Outputs()) < leadingOutputs+max(len(carried), len(s.Node.Outputs())) ||
		slices.Contains(carried, nil) {
		return nil, errors.New("its body does not match it")
	}
	for n := range body.AllNodes() {
		if !s.Editor.Sound(n) {
			return nil, errors.New("its body is not valid")
		}
	}
	return &unrolling{
		site: s, body: body, repeater: s.Editor.Repeat(s.Node, body), mostSteps: min(maxSteps, maxUnrolledNodes/s.unrolledSize(body)),
		states: [][]*graph.Value{carried}, emitted: make([][]*graph.Value, len(body.Outputs())-leadingOutputs-len(carried)),
	}, nil
}

// unrolledSize counts a graph's nodes, with those of an inner loop as often as that will be written out.
func (s site) unrolledSize(g *graph.Graph) int64 {
	size := int64(1)
	for n := range g.Nodes() {
		steps := int64(1)
		if n.Is("Loop") {
			steps, _ = s.single(n.Input(0), 1)
		} else if n.Is("Scan") && len(n.Inputs()) > 0 {
			first := n.Input(max(len(n.Inputs())-int(ops.Int(n, "num_scan_inputs")), 0))
			axis, _ := ops.Axis(listed(n, "scan_input_axes", 0), s.Editor.Rank(first))
			steps, _ = s.Size(first, axis)
		}
		if size++; steps < 1 || steps > maxSteps {
			steps = 1
		}
		for _, inner := range n.Subgraphs() {
			size = min(size+steps*s.unrolledSize(inner), maxUnrolledNodes+1)
		}
	}
	return size
}

// writable passes on an unrolling, unless its steps would each start a random generator from the same seed.
func writable(u *unrolling, err error) (*unrolling, error) {
	if err == nil && isSeeded(u.body, map[*graph.Function]bool{}) {
		return nil, errors.New("it draws random values from a seed, so every written step would draw the same ones")
	}
	return u, err
}

func isSeeded(g *graph.Graph, seen map[*graph.Function]bool) bool {
	for n := range g.AllNodes() {
		if ops.IsRandom(n) && ops.Has(n, "seed") {
			return true
		} else if f := n.Callee(); f != nil && !seen[f] {
			if seen[f] = true; isSeeded(f.Body(), seen) {
				return true
			}
		}
	}
	return false
}

// listed returns an entry of one of a Scan's lists, which are 0 by default.
func listed(scan *graph.Node, attribute string, i int) int64 {
	if list := ops.Ints(scan, attribute); i < len(list) {
		return list[i]
	}
	return 0
}

func (u *unrolling) steps() int64            { return int64(len(u.states) - 1) }
func (u *unrolling) carried() []*graph.Value { return u.states[u.steps()] }

// record keeps the outputs of a step, from the first carried one on.
func (u *unrolling) record(outputs []*graph.Value) {
	count := len(u.carried())
	u.states = append(u.states, outputs[:count])
	for i, v := range outputs[count:] {
		u.emitted[i] = append(u.emitted[i], v)
	}
}

// finish gives the node's outputs to the last states, and to what stack makes of each list of emitted values.
func (u *unrolling) finish(stack func(i int, items []*graph.Value) *graph.Value) error {
	results := slices.Clone(u.carried())
	for i, items := range u.emitted {
		switch {
		case !u.Wants(len(results)):
			results = append(results, nil)
		case len(items) == 0:
			return errors.New("it takes no step, so the shape of what it collects is not defined")
		default:
			results = append(results, stack(i, items))
		}
	}
	return u.Replace(results...)
}

func (s site) unrollingOfLoop() (*unrolling, error) {
	return s.unrolling(slices.Clone(s.Node.Inputs()[min(2, len(s.Node.Inputs())):]), 1, 2)
}

// loopStep adds the next step of a Loop, and returns the condition for one more.
func (u *unrolling) loopStep() *graph.Value { return u.stepAt(u.Integer(u.steps())) }

func (u *unrolling) stepAt(counter *graph.Value) *graph.Value {
	fixed := []*graph.Value{counter, u.Const(tensorvalue.Scalar(true))}
	for i, v := range fixed {
		if len(u.body.Inputs()[i].Type().Shape) > 0 { // ONNX Runtime follows the rank that the body declares
			fixed[i] = u.Known(u.Unsqueeze(v, 0))
		}
	}
	outputs := u.repeater.Step(append(fixed, u.carried()...))
	u.record(outputs[1:])
	return outputs[0]
}

// single returns the only element of an integer or bool constant, or a default for an omitted input.
func (s site) single(v *graph.Value, omitted int64) (value int64, known bool) {
	if v == nil {
		return omitted, true
	} else if elements := s.Fact(v).Elements; len(elements) == 1 {
		return elements[0].Int()
	}
	return 0, false
}

// unrollLoop follows the condition from step to step, so a loop that counts in a carried value is known too.
func unrollLoop(s site) error {
	limit, limitKnown := s.single(s.In(0), math.MaxInt64)
	goesOn, known := s.single(s.In(1), 1)
	if !limitKnown || !known {
		return errNoCount
	}
	u, err := writable(s.unrollingOfLoop())
	if err != nil {
		return err
	}
	if always, known := s.single(u.body.Outputs()[0], 0); known && always != 0 && goesOn != 0 && limit > u.mostSteps {
		return errTooManySteps
	}
	for goesOn != 0 && u.steps() < limit {
		if u.steps() == u.mostSteps {
			return errTooManySteps
		}
		if goesOn, known = s.single(u.loopStep(), 0); !known && u.steps() < limit {
			return errors.New("the data decide when it ends")
		}
	}
	return u.finish(func(_ int, items []*graph.Value) *graph.Value { return s.stacked(items, 0) })
}

func unrollScan(s site) error {
	scanned, inputs := int(s.Int("num_scan_inputs")), s.Node.Inputs()
	if s.Opset() < 9 {
		return errors.New("it has a batch axis, as before opset 9")
	} else if scanned < 1 || scanned > len(inputs) {
		return nil
	}
	u, err := writable(s.unrolling(slices.Clone(inputs[:len(inputs)-scanned]), 0, scanned))
	if err != nil {
		return err
	}
	var rows [][]*graph.Value
	for i, x := range inputs[len(inputs)-scanned:] {
		axis, ranked := ops.Axis(listed(s.Node, "scan_input_axes", i), s.Editor.Rank(x))
		length, fixed := s.Size(x, axis)
		if !ranked || !fixed || i > 0 && length != int64(len(rows[0])) {
			return ErrNotFixed
		} else if length > u.mostSteps {
			return errTooManySteps
		}
		rows = append(rows, make([]*graph.Value, length))
		for t := range length {
			rows[i][t] = s.Squeeze(s.Cut(x, axis, t, t+1), axis)
		}
		if listed(s.Node, "scan_input_directions", i) != 0 {
			slices.Reverse(rows[i])
		}
	}
	for t := range rows[0] {
		operands := slices.Clone(u.carried())
		for _, row := range rows {
			operands = append(operands, row[t])
		}
		u.record(u.repeater.Step(operands))
	}
	return u.finish(func(i int, items []*graph.Value) *graph.Value {
		if listed(s.Node, "scan_output_directions", i) != 0 {
			slices.Reverse(items)
		}
		axis, _ := ops.Axis(listed(s.Node, "scan_output_axes", i), s.Editor.Rank(items[0])+1)
		return s.stacked(items, axis)
	})
}
