// Package fixedcache gives a decoder whose cache grows one of a fixed size.
//
// What the original computes, when it is fed one token at a time, defines what is right. Its values fall in three classes:
// constants; positional ones, which follow from the number of cached tokens alone, such as masks, angles and biases;
// and content, which depends on the tokens. Positional values are computed for every position and become tables,
// however the exporter has spelled them. Of the content it is proved, node by node, that it keeps tokens apart, and
// keys too, except in a Softmax and in the product with its result. So more tokens may pass at once, and one
// mask before each such Softmax hides the slots that are not in use.
package fixedcache

import (
	"context"
	"errors"
	"fmt"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/pass/rules"
)

// The names in the interface of a result.
const (
	TokensName   = "input_ids"
	PositionName = "position"
	LengthName   = "length"
	LogitsName   = "logits"
)

// LeastOpset is the first in which the operators that work on positions take integers.
const LeastOpset = 13

// An OptionError says that the sizes given do not suit the model. Any other error of Analyze is about the model.
type OptionError struct{ error }

func optionf(format string, args ...any) error { return OptionError{fmt.Errorf(format, args...)} }

// Options give the sizes.
type Options struct {
	Context int64            // the slots of each cache
	Dims    map[string]int64 // of the inputs that do not grow
	// Progress is told how many positions have been tabulated.
	Progress func(done, total int)
}

// A Plan is a decoder that has been proved to allow a fixed cache.
type Plan struct {
	Interface
	context int64
	model   *graph.Model // simplified, with the dims named pastDim and tokensDim
	nodes   []*graph.Node
	classes []class  // by value id
	layouts []layout // by value id
	tables  map[*graph.Value]*table
	masked  map[*graph.Node]bool          // the Softmax nodes over keys
	sinks   map[*graph.Node]*graph.Tensor // of those that have one
	demands []demand

	// From the value last on, the logits need one token only. The nodes of tail follow it.
	last *graph.Value
	tail map[*graph.Node]bool
}

// Analyze takes over m, whose opset is at least LeastOpset.
func Analyze(ctx context.Context, m *graph.Model, o Options) (*Plan, error) {
	p := &Plan{context: o.Context, model: m}
	if err := p.prepare(o.Dims); err != nil {
		return nil, err
	}
	p.classify()
	if err := p.measure(); err != nil {
		return nil, err
	}
	for _, n := range p.nodes {
		if err := p.prove(n); err != nil {
			return nil, fmt.Errorf("%s %w", describe(n), err)
		}
	}
	if err := errors.Join(p.pairCaches(), p.findLogits()); err != nil {
		return nil, err
	}
	p.findTail()
	return p, p.tabulate(ctx, o.Progress)
}

// prepare brings the model to plain operators, with an interface in two dims.
func (p *Plan) prepare(dims map[string]int64) error {
	e, err := Flatten(p.model)
	if err != nil {
		return err
	}
	if err := p.lowerAttention(e); err != nil {
		return err
	}
	if err := p.find(p.model, dims); err != nil {
		return err
	}
	if err := simplify(p.model, dropShift); err != nil {
		return err
	}
	if err := dropIdleSteps(p.model); err != nil {
		return err
	}
	if err := p.liftSinks(); err != nil {
		return err
	}
	p.nodes, err = p.model.Graph().Sorted()
	return err
}

// Flatten inlines the functions, and the branches whose condition is known.
func Flatten(m *graph.Model) (*edit.Editor, error) {
	e, err := edit.New(m, facts.Options{Proven: true, NotEmpty: true})
	if err != nil {
		return nil, err
	}
	e.Freeze()
	if _, err := e.Run([]*edit.Rule{rules.InlineFunctions(), rules.InlineIf}, edit.RunOptions{}); err != nil {
		return nil, err
	}
	e.PruneFunctions()
	e.PruneAll()
	return e, nil
}

func simplify(m *graph.Model, more ...*edit.Rule) error {
	e, err := edit.New(m, facts.Options{Proven: true})
	if err != nil {
		return err
	}
	e.PruneAll()
	_, err = e.Run(append(rules.Simplify(&rules.Budget{Bytes: rules.DefaultBudget(m)}), more...), edit.RunOptions{})
	return err
}

// describe names a node as the user's file does.
func describe(n *graph.Node) string {
	if n.Name() != "" {
		return fmt.Sprintf("the %s %q", n.Op(), n.Name())
	}
	return fmt.Sprintf("the %s that gives %q", n.Op(), n.Output(0).Name())
}
