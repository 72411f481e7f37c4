package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/schema"
)

// attributeText shows a value. It is exact for all but tensors and graphs.
func attributeText(a *graph.Attribute) string {
	if a == nil {
		return "not set"
	} else if a.Ref() != "" {
		return "@" + a.Ref()
	}
	switch a.Kind() {
	case graph.AttrInt:
		return strconv.FormatInt(a.Int(), 10)
	case graph.AttrInts:
		return fmt.Sprint(a.Ints())
	case graph.AttrFloat:
		return floatText(a.Float())
	case graph.AttrFloats:
		return listText(a.Floats(), floatText)
	case graph.AttrString:
		return strconv.Quote(a.Text())
	case graph.AttrStrings:
		return listText(a.Texts(), strconv.Quote)
	case graph.AttrType:
		return a.Type().String()
	case graph.AttrTypes:
		return listText(a.Types(), graph.Type.String)
	case graph.AttrGraph:
		return "a graph"
	case graph.AttrGraphs:
		return console.Count(len(a.Graphs()), "graph")
	case graph.AttrTensor, graph.AttrTensors, graph.AttrSparseTensor, graph.AttrSparseTensors:
		var texts []string
		for _, t := range query.Tensors(a) {
			texts = append(texts, tensorText(t))
		}
		return strings.Join(texts, ", ")
	}
	return a.Kind().String()
}

func floatText(x float32) string {
	text := fmt.Sprint(x)
	if !strings.ContainsAny(text, ".eIN") {
		text += ".0"
	}
	return text
}

func listText[T any](list []T, text func(T) string) string {
	return "[" + lists.Join(list, " ", text) + "]"
}

func (s *side) hashAttribute(a *graph.Attribute) uint64 {
	h := mix(hashText(attributeText(a)), uint64(a.Kind()))
	for _, t := range query.Tensors(a) {
		h = mix(h, s.read(a.Name(), t).hash)
	}
	return h
}

// hashAttributes ignores their order, and those that state their default.
func (s *side) hashAttributes(n *graph.Node) (sum uint64) {
	for _, a := range n.Attrs() {
		if h := s.hashAttribute(s.byContent(n, a)); h != s.hashAttribute(fallback(n, a.Name())) {
			sum += mix(h, hashText(a.Name()))
		}
	}
	return sum
}

// fallback returns what holds if n does not set an attribute, or nil.
func fallback(n *graph.Node, name string) *graph.Attribute {
	if f := n.Callee(); f != nil {
		return query.Attribute(f.Defaults(), name)
	}
	return schema.Of(n).Attribute(name).Value()
}

func attributeNames(a, b []*graph.Attribute) []string {
	var names []string
	for _, attribute := range slices.Concat(a, b) {
		names = append(names, attribute.Name())
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (r *reporter) compareAttributes(x *vertex) {
	a, b := x.node, x.twin.node
	for _, name := range attributeNames(a.Attrs(), b.Attrs()) {
		// Where one opset lacks an attribute, it behaves as the other's default does.
		before := cmp.Or(a.Attr(name), fallback(a, name), fallback(b, name))
		after := cmp.Or(b.Attr(name), fallback(b, name), fallback(a, name))
		if message := r.attributeChange(name, r.a.byContent(a, before), r.b.byContent(b, after)); message != "" {
			r.addAt(x, Attribute, message)
		}
	}
}

// attributeChange returns "" if there is none.
func (r *reporter) attributeChange(name string, a, b *graph.Attribute) string {
	if r.a.hashAttribute(a) == r.b.hashAttribute(b) {
		return ""
	}
	before, after := attributeText(a), attributeText(b)
	if before == after {
		return fmt.Sprintf("%s, a %s, has other elements", name, before)
	}
	return name + " " + becomes(before, after)
}
