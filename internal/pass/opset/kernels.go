package opset

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/analysis/shape"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/internal/profile"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// newestLoaded is the newest opset that the runtime of the CPU's profile reads. Nothing is known of the kernels beyond.
const newestLoaded = 26

// cpu is nil only if the built-in profile is broken, which its own tests rule out.
var cpu = sync.OnceValue(func() *profile.Target {
	target, _ := profile.Select(profile.Query{EP: "cpu"})
	return target
})

// A duty says how much it matters that ONNX Runtime can run what comes of a node.
type duty uint8

const (
	ignore duty = iota // it could not run the node before
	prefer             // the node was too old for it
	keep
)

// A signature is all that decides whether a kernel or a function body takes a node.
type signature struct {
	op    *schema.Op
	opset int
	elems [8]tensorvalue.Type // of the first output, and of the first inputs
}

// noteDuties looks at the nodes before any has moved.
func (c *conversion) noteDuties() {
	if c.AnyRuntime || c.target > newestLoaded || cpu() == nil {
		return
	}
	c.duties = make([]duty, c.e.Model.NodeIDs())
	for id := range c.duties {
		switch n := c.e.Model.NodeByID(id); {
		case n == nil || n.Domain() != "" || n.Callee() != nil:
		case n.Opset() <= newestLoaded && c.runs(n, c.e.Facts):
			c.duties[id] = keep
		case n.Opset() < Oldest || n.Opset() > newestLoaded:
			c.duties[id] = prefer
		}
	}
}

// findKernels gives each node that has lost its kernel a form that has one. Nodes that it adds are met too.
func (c *conversion) findKernels() {
	for id := 0; id < len(c.duties); id++ {
		n := c.e.Model.NodeByID(id)
		if n == nil || c.duties[id] == ignore || n.Domain() != "" || c.runs(n, c.e.Facts) {
			continue
		}
		c.convert(c.siteAt(n, c.target), func(s *site) error {
			if s.findKernel() || c.duties[id] == prefer {
				return nil
			}
			return s.noKernel()
		})
	}
}

func (s *site) findKernel() bool {
	if s.old == nil || s.checkArity() != nil || query.HasReference(s.Node) {
		return false
	}
	const broadcastMaxOpset = 8
	switch {
	case s.Node.Is("GlobalLpPool"):
		return globalNorm(s) == nil
	case s.Node.Is("GridSample"):
		return gridSample(s) == nil
	case s.Node.Is("Clip") && s.Elem() == tensorvalue.Float64 && s.target >= broadcastMaxOpset:
		return s.clipByBounds() == nil
	case s.Node.Is("Relu") && s.Elem() == tensorvalue.Int64:
		return integerBounds(s) == nil
	}
	return s.widen(func(narrow, wide tensorvalue.Type) bool {
		return hasKernel(s.Node, s.old, s.Editor.Facts, narrow, wide)
	})
}

// noKernel names the nearest opset at which the node would run.
func (s *site) noKernel() error {
	text := fmt.Sprintf("ONNX Runtime cannot run it on %s at opset %d", s.Editor.Elem(cmp.Or(s.In(s.dataInput()), s.Node.Output(0))), s.target)
	for distance := 1; distance < newestLoaded; distance++ {
		for _, opset := range []int{s.target - distance, s.target + distance} {
			op := schema.Lookup("", s.Node.Op(), opset)
			if opset >= Oldest && opset <= newestLoaded && op != nil && op != s.old &&
				(op.HasBody || hasKernel(s.Node, op, s.Editor.Facts, tensorvalue.Float16, tensorvalue.Float32)) {
				return fmt.Errorf("%s; choose opset %d, or convert for another runtime with --any-runtime", text, opset)
			}
		}
	}
	return fmt.Errorf("%s; choose another opset, or convert for another runtime with --any-runtime", text)
}

// runs reports whether ONNX Runtime has a way to run a standard node on the CPU. A type that is not known passes.
func (c *conversion) runs(n *graph.Node, table *facts.Table) bool {
	key := signature{op: schema.Of(n), opset: n.Opset()}
	if key.op == nil || n.Is("Constant") {
		return key.op != nil
	}
	key.elems[0] = table.Of(n.Output(0)).Elem
	for i := range key.elems[1:] {
		key.elems[1+i] = table.Of(n.Input(i)).Elem
	}
	runs, seen := c.runnable[key]
	if !seen {
		// The runtime computes halves in float32 where it must.
		runs = hasKernel(n, key.op, table, 0, 0) || hasKernel(n, key.op, table, tensorvalue.Float16, tensorvalue.Float32) || c.bodyRuns(n, table)
		c.runnable[key] = runs
	}
	if runs && ops.IsPool(n) { // their kernels check the pads when they are built
		return cpu().ClaimNode(n, table).Fatal == nil
	}
	return runs
}

// bodyRuns reports whether the runtime can run the nodes that ONNX defines n as.
func (c *conversion) bodyRuns(n *graph.Node, table *facts.Table) bool {
	body, ok := ops.Body(n, table.TypeOf)
	if !ok {
		return schema.Of(n).HasBody && (!table.Of(n.Input(0)).Elem.Valid() || !table.Of(n.Input(0)).Ranked || n.Is("CastLike", "SequenceMap"))
	}
	m, copier := graph.New("", n.Opset()), graph.Copier{Values: map[*graph.Value]*graph.Value{}}
	for i, v := range body.Body().Inputs() {
		if copier.Values[v] = nil; n.Input(i) != nil {
			copier.Values[v] = m.Graph().AddInput(v.Name(), table.TypeOf(n.Input(i)))
		}
	}
	for inner := range body.Body().Nodes() {
		copier.Node(m.Graph(), nil, inner)
	}
	inferred, err := facts.Infer(m, facts.Options{})
	return err == nil && !ops.BodyIsStale(n, body) &&
		!slices.ContainsFunc(slices.Collect(m.Graph().Nodes()), func(inner *graph.Node) bool { return !c.runs(inner, inferred) })
}

// hasKernel reports whether a version of n's operator has a kernel for n's types, with one of them read as another.
func hasKernel(n *graph.Node, op *schema.Op, table *facts.Table, narrow, wide tensorvalue.Type) bool {
	entry, err := cpu().Entry(op.Name)
	if entry == nil || err != nil {
		return false
	}
	takes := func(kernel profile.Rule) bool {
		for _, at := range append(slots(n.Inputs(), op.Input), slots(n.Outputs(), op.Output)...) {
			f := table.Of(at.value)
			if f.Elem == narrow && narrow.Valid() {
				f = shape.Tensor(wide)
			}
			if !kernel.Types[at.param.TypeVar].Has(profile.TypeOf(unit.Operand{Fact: f})) {
				return false
			}
		}
		return kernel.Opsets.Has(op.Since)
	}
	return takes(entry.Rule) && (len(entry.Any) == 0 || slices.ContainsFunc(entry.Any, takes))
}
