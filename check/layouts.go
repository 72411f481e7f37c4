package check

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/internal/schema"
	"github.com/onnxtool/onnxtool/internal/sym"
)

// layouts returns the shapes that an operator demands of its inputs, where
// inference has no need to look. There is one word for each input in turn:
//
//	_        any shape
//	one      a single element, as a scalar or a vector
//	ONE      a single element, of any rank
//	n,4,_    these dims: a name stands for the same size in all inputs, _ for any
//	n,c,...  the dims that follow, too, are the same in all inputs
//	a|b      whichever has the input's rank; nothing before | is a scalar
func layouts(n *graph.Node) string {
	switch n.Op() {
	case "AffineGrid":
		return "_,_,_"
	case "Attention":
		return "n,_,_,d|n,_,_ n,h,k,d|n,k,_ n,h,k,_|n,k,_ _ n,h,p,d n,h,p,_ n"
	case "BlackmanWindow", "HammingWindow", "HannWindow":
		return "one"
	case "If":
		return "ONE"
	case "Clip", "Dropout":
		return "_ one one"
	case "ConvInteger":
		return "_ _ one |_"
	case "CumProd", "CumSum", "DFT", "TopK", "Trilu":
		return "_ one"
	case "DeformConv":
		return "n,_,_,_|n,_,_|n,_,_,_,_ _ n,_,... _ n,_,..."
	case "GRU", "LSTM", "RNN":
		if ops.Int(n, "layout") != 0 {
			return "n,_,_ d,_,_ d,_,h d,_ n n,d,h n,d,h d,_"
		}
		return "_,n,_ d,_,_ d,_,h d,_ n d,n,h d,n,h d,_"
	case "Loop":
		return "ONE one"
	case "MaxUnpool":
		return "... ..."
	case "MelWeightMatrix":
		return "one one ONE ONE ONE"
	case "NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss":
		return "n,c,... n,... c"
	case "NonMaxSuppression":
		return "n,b,4 n,_,b ONE ONE ONE"
	case "OneHot":
		return "_ one 2"
	case "Pad":
		return "_ _|1,_ ONE |_"
	case "QLinearConv":
		return "_ one one _ |_ |_ one one"
	case "QLinearMatMul":
		return "_ _ _ _ _ _ one one"
	case "Range":
		return "one one one"
	case "RotaryEmbedding":
		return "n,_,s,_|n,s,_ m,r|n,s,r m,r|n,s,r n,s"
	case "Slice":
		return "_ k k k k"
	case "STFT":
		return "_ ONE k one"
	case "Split", "Squeeze":
		return "_ k"
	case "Unsqueeze":
		return "_ |k"
	}
	if ops.IsReduce(n) {
		return "_ k"
	}
	return ""
}

// A layoutMatch holds what the names in an operator's layouts have stood for so far.
type layoutMatch struct {
	names []string
	dims  [][]sym.Expr
}

func (c *checker) checkLayouts(n *graph.Node, op *schema.Op) {
	var match layoutMatch
	i := 0
	for layout := range strings.FieldsSeq(layouts(n)) {
		if f := c.of(n.Input(i)); f.Ranked && !match.fits(layout, f.Dims) {
			c.report(&shapeMismatch, atNode(n), "input %d (%s) must be %s; %s", i, op.Input(i).Name, match.describe(layout), c.describeInputs(n))
			return
		}
		i++
	}
}

func (m *layoutMatch) fits(layout string, dims []sym.Expr) bool {
	switch layout {
	case "_":
		return true
	case "one", "ONE":
		return (len(dims) <= 1 || layout == "ONE") && !slices.ContainsFunc(dims, func(d sym.Expr) bool { return sym.Differ(d, sym.Int(1)) })
	}
	for choice := range strings.SplitSeq(layout, "|") {
		words := strings.FieldsFunc(choice, func(r rune) bool { return r == ',' })
		fixed, open := len(words), strings.HasSuffix(choice, "...")
		if open {
			fixed--
		}
		if len(dims) == fixed || open && len(dims) > fixed {
			return m.bindAll(words[:fixed], dims) && (!open || m.bind("...", dims[fixed:]))
		}
	}
	return false
}

func (m *layoutMatch) bindAll(words []string, dims []sym.Expr) bool {
	for i, word := range words {
		if !m.bind(word, dims[i:i+1]) {
			return false
		}
	}
	return true
}

func (m *layoutMatch) bind(word string, dims []sym.Expr) bool {
	if word[0] >= '0' && word[0] <= '9' {
		size, _ := strconv.ParseInt(word, 10, 64)
		return !sym.Differ(dims[0], sym.Int(size))
	}
	if i := slices.Index(m.names, word); i >= 0 {
		return slices.EqualFunc(m.dims[i], dims, func(a, b sym.Expr) bool { return !sym.Differ(a, b) })
	}
	if word != "_" {
		m.names, m.dims = append(m.names, word), append(m.dims, dims)
	}
	return true
}

// describe spells out a layout, with the sizes that are known by now.
func (m *layoutMatch) describe(layout string) string {
	if strings.EqualFold(layout, "one") {
		return "a single value"
	}
	var choices []string
	for choice := range strings.SplitSeq(layout, "|") {
		var dims []string
		for word := range strings.SplitSeq(choice, ",") {
			if i := slices.Index(m.names, word); i >= 0 {
				for _, d := range m.dims[i] {
					dims = append(dims, d.String())
				}
			} else if strings.Trim(word, "0123456789.") == "" {
				dims = append(dims, word)
			} else {
				dims = append(dims, "?")
			}
		}
		choices = append(choices, fmt.Sprintf("[%s]", strings.Join(dims, ",")))
	}
	return "of shape " + strings.Join(choices, " or ")
}
