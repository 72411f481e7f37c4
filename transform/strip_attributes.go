package transform

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A role says what an attribute is to its operator, and so what may take its place.
type role int

const (
	unknownRole role = iota // stripped if it is large
	setting                 // never learned
	parameter               // learned at any size
	vocabulary              // stripped if it is large; its items must stay distinct
)

func roleOf(n *graph.Node, name string) role {
	hasAny := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(name, word) })
	}
	switch {
	case n.Is("TfIdfVectorizer") && name == "weights":
		return parameter
	case n.Is("TfIdfVectorizer") && hasAny("pool_"), n.Is("StringNormalizer") && name == "stopwords":
		return vocabulary
	case n.Domain() == "" && !n.Is("Constant") && n.Attr(name).Kind() == graph.AttrInts && schema.Of(n).Attribute(name) != nil,
		n.Op() == "Gradient" && hasAny("xs", "zs"):
		return setting
	case n.Domain() != "ai.onnx.ml":
		return unknownRole
	case hasAny("class_weights", "target_weights", "leaf_weights", "base_values", "nodes_values", "nodes_splits", "hitrates", "featureids",
		"membership", "coefficients", "intercepts", "support_vectors", "rho", "prob_", "imputed_", "offset", "scale"):
		return parameter
	case hasAny("keys_", "values_", "cats_", "class", "vocabulary") && !hasAny("ids", "per_class"):
		return vocabulary
	case hasAny("nodes_", "ids", "tree_roots", "per_class", "inputdimensions"): // the outline, without which it would not load
		return setting
	}
	return unknownRole
}

func (s *stripper) stripAttributes(n *graph.Node) error {
	if _, compiled := n.CompiledPart(); compiled || n.Op() == "EPContext" && n.Attr("ep_cache_context").Ref() != "" {
		n.SetAttr(graph.StringAttr("ep_cache_context", ""))
		n.SetAttr(graph.IntAttr("embed_mode", 1))
		s.count++
	}
	for _, a := range n.Attrs() {
		if err := s.stripAttribute(a, roleOf(n, a.Name()), n.SetAttr); err != nil {
			return attributeFailure(query.OpName(n)+" node "+n.Path(), a, err)
		}
	}
	return nil
}

func (s *stripper) stripAttribute(a *graph.Attribute, r role, set func(*graph.Attribute)) error {
	if r == setting || a.Ref() != "" {
		return nil
	}
	blank, err := blankAttribute(a, r)
	if blank != nil && err == nil {
		set(blank)
		s.count++
	}
	return err
}

// blankAttribute returns an attribute of the same kind and size without what a has learned, or nil if that is nothing.
func blankAttribute(a *graph.Attribute, r role) (*graph.Attribute, error) {
	name := a.Name()
	exceeds := func(length, most int) bool { return length > most || r == parameter && length > 0 }
	switch a.Kind() {
	case graph.AttrFloats:
		if exceeds(len(a.Floats()), maxKept) {
			return graph.FloatsAttr(name, blankList(len(a.Floats()), r, float32(fillValue))...), nil
		}
	case graph.AttrInts:
		if exceeds(len(a.Ints()), maxKeptInt64s) {
			return graph.IntsAttr(name, blankList(len(a.Ints()), r, int64(0))...), nil
		}
	case graph.AttrStrings:
		if exceeds(len(a.Texts()), maxKept) || slices.ContainsFunc(a.Texts(), isBlob) {
			return graph.StringsAttr(name, numerals(len(a.Texts()))...), nil
		}
	case graph.AttrString:
		if isBlob(a.Text()) {
			return graph.StringAttr(name, ""), nil
		}
	case graph.AttrTensor:
		if t := a.Tensor(); t != nil && (isLarge(t) || r == parameter) {
			blank, err := blankTensorIn(t, r)
			return graph.TensorAttr(name, blank), err
		}
	case graph.AttrTensors:
		return blankTensors(a)
	case graph.AttrSparseTensor:
		if sparse := a.SparseTensor(); sparse != nil && isLarge(sparse.Dense()) {
			blank, err := blankSparse(sparse)
			return graph.SparseTensorAttr(name, blank), err
		}
	case graph.AttrSparseTensors:
		return blankSparseTensors(a)
	}
	return nil, nil
}

// isBlob tells a serialised model, a table or a tokenizer from a word or an equation.
func isBlob(text string) bool {
	return len(text) > maxKeptText || len(text) > maxKept && (!utf8.ValidString(text) || strings.Contains(text, "\x00"))
}

func blankList[T int64 | float32](length int, r role, fill T) []T {
	list := slices.Repeat([]T{fill}, length)
	for i := 0; r == vocabulary && i < length; i++ {
		list[i] = T(i)
	}
	return list
}

func numerals(length int) []string {
	list := make([]string, length)
	for i := range list {
		list[i] = strconv.Itoa(i)
	}
	return list
}

func blankTensorIn(t *graph.Tensor, r role) (*graph.Tensor, error) {
	if r == unknownRole || t.Check() != nil {
		return blankTensor(t)
	}
	numbers := blankList(int(t.Len()), r, float32(fillValue))
	if r == parameter {
		old, err := tensors.Numbers(t)
		if err != nil {
			return nil, err
		}
		for i, x := range old {
			if math.IsNaN(x) { // it ends a set of a TreeEnsemble
				numbers[i] = float32(x)
			}
		}
	}
	value, err := tensors.New(t.Type(), t.Shape(), numbers)
	if err != nil {
		return nil, err
	}
	return graph.NewTensor(value), nil
}

// blankTensors judges a list as a whole, as it may be one table in many rows.
func blankTensors(a *graph.Attribute) (_ *graph.Attribute, err error) {
	list := slices.Clone(a.Tensors())
	if !areLarge(list) {
		return nil, nil
	}
	for i := 0; err == nil && i < len(list); i++ {
		list[i], err = blankTensor(list[i])
	}
	return graph.TensorsAttr(a.Name(), list...), err
}

func blankSparseTensors(a *graph.Attribute) (_ *graph.Attribute, err error) {
	list := slices.Clone(a.SparseTensors())
	var dense []*graph.Tensor
	for _, sparse := range list {
		dense = append(dense, sparse.Dense())
	}
	if !areLarge(dense) {
		return nil, nil
	}
	for i := 0; err == nil && i < len(list); i++ {
		list[i], err = blankSparse(list[i])
	}
	return graph.SparseTensorsAttr(a.Name(), list...), err
}

func areLarge(list []*graph.Tensor) bool {
	var elements int64
	for _, t := range list {
		elements += t.Len()
	}
	return elements > maxKept || slices.ContainsFunc(list, isLarge)
}

// blankSparse lists no element, since their places are learned too.
func blankSparse(sparse *graph.SparseTensor) (*graph.SparseTensor, error) {
	none, err := tensorvalue.Zeros(sparse.Dense().Type(), []int64{0})
	if err != nil {
		return nil, err
	}
	return graph.NewSparseTensor(sparse.Shape(), graph.NewTensor(none), graph.NewTensor(tensorvalue.Vector[int64]())), nil
}
