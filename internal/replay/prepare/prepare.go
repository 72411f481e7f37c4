// Package prepare replays what ONNX Runtime does to a graph before any provider
// sees it: loading, the inlining of functions, and the optimizations of level 1.
//
// The aim is the runtime's own result, node for node, and not a good one. So
// each pass has the runtime's guards, gaps and mistakes, visits nodes in its
// order, and creates them in its sequence, on which that order depends.
//
// The editor's facts must be in runtime mode. A node that the runtime names after
// a node of the file stands for that node (edit.Editor.StandsFor), and a node has
// among its origins those that were fused into it. A file node that is neither
// left nor anyone's origin costs nothing at run time.
package prepare

import (
	"cmp"
	"fmt"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/replay/order"
	"github.com/onnxtool/onnxtool/internal/replay/transpose"
)

// Options describe the runtime.
type Options struct {
	// ORTVersion is a release such as "1.29.0". One that is empty or not known
	// is taken as the nearest that is.
	ORTVersion string
	// HasKernel reports whether the CPU provider can run n, without which n is
	// not folded. If it is nil, every known operator has one.
	HasKernel func(n *graph.Node) bool
	// Memory may be nil. It must have served only the same release and kernels.
	Memory *Memory
}

// A Failure is the reason why the runtime does not load a model.
type Failure struct {
	Code    string
	Node    *graph.Node // of the editor's model; may be nil, or one that the replay added
	Message string
	Remedy  string
}

func (f *Failure) Error() string { return f.Message }

// The codes of a Failure.
const (
	CodeVersion   = "ort-too-old"   // the IR version or an opset is newer than the runtime
	CodeUnknownOp = "unknown-op"    // a domain of the runtime lacks the operator
	CodeInvalid   = "invalid-model" // the model breaks ONNX's rules
	CodeOptimizer = "ort-optimizer" // the model is valid, and an optimization breaks it
)

// A pass is one of the runtime's graph transformers.
type pass struct {
	run       func(r *replay)
	firstOnly bool // runs in the first round alone
}

const maxRounds = 10

func level1Passes() []pass {
	return []pass{
		{run: sweep((*replay).applyRules)},
		{run: (*replay).removeDoubleQDQ},
		{run: (*replay).shareConstants, firstOnly: true},
		{run: (*replay).mergeSubexpressions},
		{run: sweep((*replay).foldNode)},
		{run: (*replay).fuseMatMulAdds},
		{run: sweep((*replay).fuseReshape)},
		{run: sweep((*replay).fuseSpaceToDepth)},
		{run: sweep((*replay).fuseGelu)},
		{run: sweep((*replay).fuseLayerNorm)},
		{run: (*replay).propagateQDQ},
		{run: sweep((*replay).quantizeWeights)},
		{run: sweep((*replay).duplicateDQ)},
		{run: sweep((*replay).addDummyDQ)},
		{run: (*replay).moveTransposes, firstOnly: true},
	}
}

// Level1 gives each reader of a DequantizeLinear its own, and then runs the
// optimizations of level 1 in rounds until one changes nothing. It follows Load.
// Afterwards nodes are stored in the runtime's order. Its error is a *Failure.
func Level1(e *edit.Editor, o Options) error {
	r := newReplay(e, o)
	for _, p := range e.Facts.Problems() {
		if p.Kind == facts.DeclaredShape {
			r.conflicts = append(r.conflicts, p.Node)
		}
	}
	r.listNodes(order.Stored)
	r.run(sweep((*replay).duplicateDQ))

	passes := level1Passes()
	idleAt := make([]int, len(passes)) // 1 + the count of edits at which a pass last found nothing to do
	for round := range maxRounds {
		start := r.edits
		for i, p := range passes {
			if p.firstOnly && round > 0 || idleAt[i] == r.edits+1 {
				continue
			}
			if !r.run(p.run) {
				idleAt[i] = r.edits + 1
			}
			if r.failure != nil {
				return r.failure
			}
		}
		if r.edits == start {
			break
		}
	}
	// Folding has made constants, and inlining has given functions theirs.
	if failure := r.checkOperands(); failure != nil {
		return failure
	}
	r.storeOrder()
	r.dropUnusedConstants()
	return nil
}

// run applies a pass and, as the runtime does, resolves the graph if that changed it.
func (r *replay) run(p func(*replay)) (changed bool) {
	start := r.edits
	p(r)
	if r.edits == start {
		return false
	}
	r.resolve()
	r.failure = cmp.Or(r.failure, r.checkInference()) // more of the shapes may be known now
	return true
}

// moveTransposes takes each graph before its subgraphs.
func (r *replay) moveTransposes() {
	for _, g := range r.graphs {
		if transpose.Optimize(r.Editor, g, r.sorted[g], r.release) {
			r.edits++
		}
	}
}

// sweep makes a pass that visits the nodes which are there when it starts, each
// after those of its subgraphs.
func sweep(visit func(*replay, *graph.Node)) func(*replay) {
	return func(r *replay) { r.visitNodes(r.Model.Graph(), visit) }
}

func (r *replay) visitNodes(g *graph.Graph, visit func(*replay, *graph.Node)) {
	for _, n := range r.sorted[g] {
		if n.Removed() {
			continue
		}
		for _, sub := range n.Subgraphs() {
			r.visitNodes(sub, visit)
		}
		visit(r, n)
	}
}

// breaks records that an optimization makes the load fail.
func (r *replay) breaks(n *graph.Node, format string, args ...any) {
	if r.failure == nil {
		r.failure = &Failure{
			Code: CodeOptimizer, Node: n, Message: fmt.Sprintf(format, args...),
			Remedy: "change this pattern, or load the model with graph optimization off",
		}
	}
}
