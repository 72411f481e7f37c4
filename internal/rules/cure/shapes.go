package cure

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/rules"
	"github.com/onnxtool/onnxtool/internal/schema"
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
	Suits: func(n *graph.Node) bool { return quantizedScales(n) >= 0 },
	Whole: func(e *edit.Editor, _ Case) (Outcome, error) {
		count, err := foldAll(e)
		return Outcome{Count: count}, err
	},
}

func foldAll(e *edit.Editor) (int, error) {
	result, err := e.Run(append(foldingRules(e), rules.InlineIf, rules.FoldReshapeTarget, rules.FoldSequences, foldQuantizedSizes), edit.RunOptions{})
	return len(result.Steps), err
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
	Suits: always,
	Whole: func(e *edit.Editor, _ Case) (Outcome, error) { return Outcome{Count: storeShapes(e)}, nil },
}

func storeShapes(e *edit.Editor) (count int) {
	for n := range e.Model.Graph().AllNodes() {
		for _, v := range n.Outputs() {
			if v == nil || n.Is("Constant") || v.IsOutput() && n.Graph().Owner() != nil {
				continue
			}
			if t := e.Facts.TypeOf(v); saysMore(t, v.Type()) {
				v.SetType(t)
				count++
			}
		}
	}
	return count
}

func saysMore(known, declared graph.Type) bool {
	if known.Kind != graph.TensorKind || !known.Ranked || !known.Elem.Valid() {
		return false
	}
	_, static := known.Static()
	return !declared.Ranked || static && !known.Equal(declared)
}

// Tidy follows a cure. It folds the constant parts of the nodes from id firstNew
// on, drops the declarations and imports that are out of date, and may store shapes.
func Tidy(e *edit.Editor, firstNew int, store bool) error {
	if e.Model.NodeIDs() > firstNew {
		isNew := func(n *graph.Node) bool { return n.ID() >= firstNew }
		if _, err := e.Run(foldingRules(e), edit.RunOptions{Only: isNew}); err != nil {
			return err
		}
	}
	e.RefreshTypes()
	if store {
		storeShapes(e)
	}
	dropUnusedImport(e.Model, schema.Microsoft)
	return nil
}

func dropUnusedImport(m *graph.Model, domain string) {
	for g := range m.Graphs() {
		for n := range g.Nodes() {
			if n.Domain() == domain {
				return
			}
		}
	}
	m.SetOpset(domain, 0)
}

var freeze = &Cure{
	Rule: edit.Rule{
		Name:  "freeze",
		Doc:   "make constants of the initializers that are also inputs",
		Cures: []string{reason.ConstantInput, reason.DynamicShape, reason.DataDependent, reason.Quantization, reason.Subgraph},
	},
	Kind:  Freeze,
	Suits: func(n *graph.Node) bool { return slices.ContainsFunc(n.Inputs(), isDefaulted) },
	Whole: func(e *edit.Editor, _ Case) (Outcome, error) { return Outcome{Count: e.Freeze()}, nil },
}

// isDefaulted reports whether v is an initializer that callers may override, or is dequantized from one.
func isDefaulted(v *graph.Value) bool {
	return edit.Overridable(v) || ops.IsDequantized(v) && slices.ContainsFunc(v.Producer().Inputs(), edit.Overridable)
}

// CanFreeze reports whether a model has an initializer that callers may override.
func CanFreeze(m *graph.Model) bool { return slices.ContainsFunc(m.Graph().Inputs(), edit.Overridable) }

// InlineCalls lays the nodes of a function open to the other cures, whatever their trouble is.
var InlineCalls = &Cure{
	Rule: edit.Rule{Name: "inline-calls", Doc: "replace a call of one of the model's functions by its body"},
	Whole: func(e *edit.Editor, c Case) (Outcome, error) {
		count, err := runAt(e, rules.InlineFunctions(), c.Nodes)
		e.PruneFunctions()
		return Outcome{Count: count}, err
	},
}
