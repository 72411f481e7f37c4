package cure

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/shape"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/pass/rules"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
)

// PinDims takes the sizes from the editor's options.
var PinDims = &Cure{
	Rule: edit.Rule{Name: "pin-dims", Doc: "give the inputs the sizes that were asked for"},
	Whole: func(e *edit.Editor, _ Case) (Outcome, error) {
		inputs := e.Model.Graph().Inputs()
		declared := make([]graph.Type, len(inputs))
		for i, v := range inputs {
			declared[i] = v.Type()
		}
		e.Pin()
		var o Outcome
		for i, v := range inputs {
			if !v.Type().Equal(declared[i]) {
				o.Count++
			}
		}
		return o, nil
	},
}

// Fold does in the file what a runtime does only where its own inference reaches.
var Fold = &Cure{
	Rule: edit.Rule{
		Name:  "fold",
		Doc:   "compute the shapes, constants and conditions that are known before a run",
		Cures: []string{reason.DynamicShape, reason.InferenceGap, reason.DataDependent, reason.UnknownShape, reason.ConstantInput, reason.Subgraph, reason.NoKernel},
	},
	Suits:      func(n *graph.Node) bool { return quantizedScales(n) >= 0 },
	Everywhere: true,
	Careful:    true,
	Whole: func(e *edit.Editor, _ Case) (Outcome, error) {
		count, err := foldAll(e)
		return Outcome{Count: count}, err
	},
}

func foldAll(e *edit.Editor) (int, error) {
	result, err := e.Run(structuralFolds(e), edit.RunOptions{})
	return len(result.Steps), err
}

// structuralFolds also remove the branches and lists that constants decide.
func structuralFolds(e *edit.Editor) []*edit.Rule {
	return append(foldingRules(e), rules.InlineIf, rules.FoldReshapeTarget, rules.FoldSequences, foldQuantizedSizes)
}

func foldingRules(e *edit.Editor) []*edit.Rule {
	return []*edit.Rule{rules.FoldShapes, rules.FoldConstants(&rules.Budget{Bytes: rules.DefaultBudget(e.Model)})}
}

// StoreShapes tells a runtime what it cannot infer.
var StoreShapes = &Cure{
	Rule: edit.Rule{
		Name:  "store-shapes",
		Doc:   "write the shape of every value into the model",
		Cures: []string{reason.InferenceGap},
	},
	Suits:      always,
	Everywhere: true,
	Whole:      func(e *edit.Editor, _ Case) (Outcome, error) { return Outcome{Count: storeShapes(e)}, nil },
}

// storeShapes leaves out what ONNX's own inference would contradict, since its checker then refuses the model.
func storeShapes(e *edit.Editor) (count int) {
	disputed := e.Facts.Disputed()
	for n := range e.Model.Graph().AllNodes() {
		for _, v := range n.Outputs() {
			if v == nil || disputed[v] || n.Is("Constant") || v.IsOutput() && n.Graph().Owner() != nil {
				continue
			}
			if f := e.Facts.Of(v); saysMore(f, v.Type()) {
				v.SetType(f.Type())
				count++
			}
		}
	}
	return count
}

// saysMore reports whether a fact has a rank, all sizes or another size where a declaration has not.
func saysMore(known *shape.Fact, declared graph.Type) bool {
	if known.Kind != graph.TensorKind || !known.Ranked || !known.Elem.Valid() {
		return false
	}
	static := known.IsStatic()
	agree := func(d sym.Expr, stated graph.Dim) bool {
		size, fixed := stated.Size()
		return !d.IsInt() || fixed && d.Is(size) || !fixed && !static
	}
	return !declared.Ranked || !slices.EqualFunc(known.Dims, declared.Shape, agree) || static && (declared.Kind != known.Kind || declared.Elem != known.Elem)
}
