package decoder

import (
	"fmt"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/internal/pass/fixedcache"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// onnxruntime-genai cuts a prompt into windows and keeps the caches, but has no input that counts tokens without their padding,
// and no cache that takes new entries at a position. So it pads with one token more than the model has, which tells the length,
// and keeps one layer more, in which a 1 marks each slot in use.
const (
	genAITokens = "genai.tokens"
	genAILogits = "genai.logits"
	genAIOpset  = 17
)

var (
	counterType = graph.TensorType(tensorvalue.Int32, graph.Fixed(1))
	tokensDim   = graph.Named("tokens")
)

type adapter struct {
	edit.Builder
	graph *graph.Graph
}

func newAdapter(name string) (adapter, error) {
	m := graph.New(name, genAIOpset)
	e, err := edit.New(m, facts.Options{})
	if err != nil {
		return adapter{}, err
	}
	return adapter{e.In(m.Graph()), m.Graph()}, nil
}

func (a adapter) give(name string, v *graph.Value, t graph.Type) {
	v.Rename(name)
	v.SetType(t)
	a.graph.AddOutput(v)
}

func (g *genAI) adapters() (before, after *graph.Model, err error) {
	first, err := newAdapter("before")
	if err != nil {
		return nil, nil, err
	}
	last, err := newAdapter("after")
	if err != nil {
		return nil, nil, err
	}
	g.count(first)
	g.store(last)
	return first.graph.Model(), last.graph.Model(), nil
}

func (g *genAI) cacheType() graph.Type {
	return graph.TensorType(elemOf(g.Caches[0].Type), graph.Dims(g.Caches[0].Shape...)...)
}

func (g *genAI) marksName() string { return fmt.Sprintf(g.templates[0], g.layers) }

// count gives the inputs of a call.
func (g *genAI) count(a adapter) {
	elem := g.Models[g.Decode.Files[0]].Graph().Value(fixedcache.TokensName).Type().Elem
	tokensType := graph.TensorType(elem, graph.Fixed(1), tokensDim)
	tokens, marks := a.graph.AddInput(genAITokens, tokensType), a.graph.AddInput(g.marksName(), g.cacheType())
	sum := func(x *graph.Value) *graph.Value {
		return a.Reshape(a.Op("ReduceSum", a.Cast(x, tensorvalue.Int32)), 1)
	}
	isReal := a.Op("Less", tokens, a.Scalar(elem, float64(g.Vocabulary)))
	a.give(fixedcache.TokensName, a.Op("Where", isReal, tokens, a.Scalar(elem, 0)), tokensType)
	a.give(fixedcache.PositionName, sum(a.Cut(a.Cut(marks, 3, 0, 1), 1, 0, 1)), counterType)
	a.give(fixedcache.LengthName, sum(isReal), counterType)
}

// store writes the new entries into the caches. Each is one buffer with its output, so nothing else is copied.
func (g *genAI) store(a adapter) {
	position := a.Cast(a.graph.AddInput(fixedcache.PositionName, counterType), tensorvalue.Int64)
	length := a.Cast(a.graph.AddInput(fixedcache.LengthName, counterType), tensorvalue.Int64)
	shape, elem := g.Caches[0].Shape, elemOf(g.Caches[0].Type)
	column := a.Reshape(a.Op("Range", a.Reshape(position), a.Reshape(a.Op("Add", position, length)), a.Integer(1)), 1, 1, -1, 1)
	slots := a.Op("Expand", column, a.Ints(1, shape[1], 1, shape[3]))
	for _, c := range g.Caches {
		cache := a.graph.AddInput(c.Input, g.cacheType())
		entries := a.graph.AddInput(c.Output, graph.TensorType(elem, graph.Fixed(1), graph.Fixed(shape[1]), tokensDim, graph.Fixed(shape[3])))
		kept := a.Op("Slice", entries, a.Ints(0), length, a.Ints(2))
		a.give(g.grownName(c.Input), a.OnAxis(2).Op("ScatterElements", cache, slots, kept), g.cacheType())
	}
	marks, ones := a.graph.AddInput(g.marksName(), g.cacheType()), a.Op("Expand", a.Scalar(elem, 1), a.Op("Shape", column))
	a.give(fmt.Sprintf(grownTemplates[0], g.layers), a.OnAxis(2).Op("ScatterElements", marks, column, ones), g.cacheType())

	// The padding has a logit too, which a penalty for repeats writes to, and which never wins.
	const never = -60000
	elem = g.Models[g.Decode.Files[len(g.Decode.Files)-1]].Graph().Value(fixedcache.LogitsName).Type().Elem
	logits := a.graph.AddInput(fixedcache.LogitsName, graph.TensorType(elem, graph.Dims(1, 1, g.Vocabulary)...))
	padding, _ := tensors.New(elem, []int64{1, 1, 1}, []float64{never}) // logits are floats
	a.give(genAILogits, a.Concat(2, logits, a.Const(padding)), graph.TensorType(elem, graph.Dims(1, 1, g.Vocabulary+1)...))
}
