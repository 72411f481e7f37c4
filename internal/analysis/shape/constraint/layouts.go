package constraint

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/schema"
)

// layouts returns the shapes that an operator demands of its inputs, where
// inference has no need to look. There is one word for each input in turn:
//
//	_        any shape
//	one      a single element, as a scalar or a vector
//	ONE      a single element, of any rank
//	n,4,_    these dims: a name stands for the same size in all inputs, _ for any
//	n,c,...  the dims that follow, too, are the same in all inputs
//	n,*      any dims may follow; in *,n they may precede
//	a|b      the first that fits; nothing before | is a scalar
//	=a ~a    as a, but only if the input is a stored constant; only if it is none
func layouts(n *graph.Node) string {
	switch n.Domain() {
	case "":
	case schema.Microsoft:
		return vendorLayouts(n)
	default:
		return ""
	}
	switch n.Op() {
	case "AffineGrid":
		return "_,_,_"
	case "Attention":
		return "n,_,_,d|n,_,_ n,h,k,d|n,k,_ n,h,k,_|n,k,_ _ n,h,p,d n,h,p,_ n"
	case "BatchNormalization", "LpNormalization", "Hardmax", "LogSoftmax", "Softmax":
		return "_,*"
	case "BlackmanWindow", "HammingWindow", "HannWindow":
		return "one"
	case "Clip", "Dropout":
		return "_ one one"
	case "ConstantOfShape":
		return "k"
	case "ConvInteger":
		return "_ m,* one |1|m"
	case "CumProd", "CumSum", "Trilu":
		return "_ one"
	case "DeformConv":
		return "n,_,_,_|n,_,_|n,_,_,_,_ _ n,_,... _ n,_,..."
	case "DFT":
		return "*,1|*,2 one"
	case "GRU", "LSTM", "RNN":
		if ops.Int(n, "layout") != 0 {
			return "n,_,_ d,_,_ d,_,h d,_ n n,d,h n,d,h d,_"
		}
		return "_,n,_ d,_,_ d,_,h d,_ n d,n,h d,n,h d,_"
	case "If":
		return "ONE"
	case "GlobalAveragePool", "GlobalLpPool", "GlobalMaxPool", "InstanceNormalization":
		return "_,_,_,*"
	case "Loop":
		return "ONE one"
	case "LRN":
		return "_,_,*"
	case "MaxRoiPool":
		return "_ _,5"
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
		return "_ one one m,* |1|m |1|m one one m"
	case "QLinearMatMul":
		return "_ _ _ _ _ _ one one"
	case "Range":
		return "one one one"
	case "Reshape", "Tile":
		return "_ k"
	case "ReverseSequence":
		if ops.Int(n, "batch_axis") == 0 {
			return "n,_,* n"
		}
		return "_,n,* n"
	case "RoiAlign":
		return "_,_,_,_ r,4 r"
	case "RotaryEmbedding":
		return "n,_,s,_|n,s,_ m,r|n,s,r m,r|n,s,r n,s"
	case "ScatterND":
		return "_,* _,*"
	case "SequenceAt", "SequenceErase":
		return "_ ONE"
	case "SequenceInsert":
		return "_ _ ONE"
	case "Slice":
		return "_ k k k k"
	case "Split", "Squeeze":
		return "_ k"
	case "STFT":
		return "_ ONE k one"
	case "TopK":
		return "_ 1"
	case "Unsqueeze":
		return "_ |k"
	}
	if ops.IsReduce(n) {
		return "_ k"
	}
	return ""
}

// layoutsAtLoad is like layouts, for the shapes without which the runtime does not load a model.
func layoutsAtLoad(n *graph.Node) string {
	switch n.Domain() {
	case "":
	case schema.Microsoft:
		return vendorLayoutsAtLoad(n)
	case schema.ML:
		return tableLayouts(n)
	default:
		return ""
	}
	switch n.Op() {
	case "AffineGrid":
		return "_ 4|5"
	case "Attention":
		return "_,_,_|_,_,_,_ _,_,_|_,_,_,_ _,_,_|_,_,_,_"
	case "AveragePool", "LpPool", "MaxPool":
		return "_,_,_,*"
	case "BatchNormalization":
		if ops.Version(n) >= 14 {
			return "_,*"
		}
	case "BlackmanWindow", "HammingWindow", "HannWindow":
		return "=|"
	case "Col2Im":
		return "_,_,_ k k"
	case "Compress":
		if ops.Version(n) >= 11 {
			return "_,*"
		}
	case "ConstantOfShape":
		return "~k"
	case "DepthToSpace", "SpaceToDepth":
		return "_,_,_,_"
	case "DFT":
		return "_ one =|"
	case "Dropout":
		return "_ | |"
	case "Expand":
		if ops.Version(n) < 13 {
			return "_ k"
		}
		return "_ ~k"
	case "Gather":
		return "_,*"
	case "GatherND":
		return "_,* _,*"
	case "GroupNormalization":
		if ops.Version(n) >= 21 {
			return "_,c,* |c|1,c |c|1,c"
		}
	case "GRU", "LSTM", "RNN":
		return "_,_,_"
	case "MaxRoiPool":
		return "_,_,_,_ _,_"
	case "MaxUnpool":
		return "_,_,_,* _,_,* k"
	case "MelWeightMatrix":
		return "=| =|"
	case "NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss":
		return "n,c,... n,... k"
	case "OneHot":
		return "_,* one 2"
	case "Pad":
		return "_ =k"
	case "Reshape":
		if ops.Version(n) >= 14 {
			return "_ ~k"
		}
	case "Resize":
		return "_ _ _ ~k"
	case "ReverseSequence":
		return "_,_,* k"
	case "RoiAlign":
		return "_,_,_,_ r,_ r"
	case "RotaryEmbedding":
		return "_,_,_|_,_,_,_"
	case "STFT":
		return "_,_,* _ =k =|"
	case "Tile":
		return "_ =k"
	case "TopK":
		return "_ =1"
	case "Trilu":
		return "_,_,*"
	}
	return ""
}

// A layoutMatch holds what the names in an operator's layouts have stood for so far.
type layoutMatch struct {
	names []string
	dims  [][]sym.Expr
}

// checkLayouts reports whether it has found a violation.
func (s *site) checkLayouts(layouts string) bool {
	var match layoutMatch
	i := 0
	for layout := range strings.FieldsSeq(layouts) {
		layout, ifConstant := strings.CutPrefix(layout, "=")
		layout, ifVariable := strings.CutPrefix(layout, "~")
		f := s.in(i)
		applies := f.Ranked && s.op.Input(i) != nil && (!ifConstant || s.isStored(i)) && (!ifVariable || !s.isStored(i))
		if applies && !match.fits(layout, f.Dims) {
			s.fail(InputShape, "input %d (%s) must be %s", i, s.op.Input(i).Name, match.describe(layout))
			return true
		}
		i++
	}
	return false
}

func (m *layoutMatch) fits(layout string, dims []sym.Expr) bool {
	switch layout {
	case "_":
		return true
	case "one", "ONE":
		return (len(dims) <= 1 || layout == "ONE") && !slices.ContainsFunc(dims, func(d sym.Expr) bool { return sym.Differ(d, sym.Int(1)) })
	}
	for choice := range strings.SplitSeq(layout, "|") {
		before := *m
		if m.fitsChoice(strings.FieldsFunc(choice, func(r rune) bool { return r == ',' }), dims) {
			return true
		}
		*m = before
	}
	return false
}

func (m *layoutMatch) fitsChoice(words []string, dims []sym.Expr) bool {
	switch last := len(words) - 1; {
	case last < 0 || len(dims) < last:
		return len(dims) == len(words)
	case words[0] == "*":
		return m.bindAll(words[1:], dims[len(dims)-last:])
	case words[last] == "*" || words[last] == "...":
		return m.bindAll(words[:last], dims) && (words[last] == "*" || m.bind("...", dims[last:]))
	}
	return len(dims) == len(words) && m.bindAll(words, dims)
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
	if layout == "|" {
		return "a scalar"
	}
	var choices []string
	for choice := range strings.SplitSeq(layout, "|") {
		var dims []string
		for word := range strings.SplitSeq(choice, ",") {
			if i := slices.Index(m.names, word); i >= 0 {
				for _, d := range m.dims[i] {
					dims = append(dims, d.String())
				}
			} else if word == "*" {
				dims = append(dims, "...")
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
