package shape

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// examples returns the number of rows of input 0, which may be a single one of rank 1.
func (c *Call) examples() sym.Expr {
	if c.in(0).Rank() == 1 {
		return one
	}
	return c.in(0).Dim(0)
}

// labels returns the type and number of the strings or integers that a node lists in one of these attributes.
func (c *Call) labels(texts string, integers ...string) (tensorvalue.Type, int) {
	if list := ops.Strings(c.Node, texts); len(list) > 0 {
		return tensorvalue.String, len(list)
	}
	count := 0
	for _, name := range integers {
		count += len(ops.Ints(c.Node, name))
	}
	return tensorvalue.Int64, count
}

func (c *Call) classLabels() (tensorvalue.Type, int) {
	return c.labels("classlabels_strings", "classlabels_ints", "classlabels_int64s")
}

func classifier(c *Call) {
	elem, classes := c.classLabels()
	c.setElem(0, elem)
	c.set(0, c.examples())
	scores := sym.Int(int64(classes))
	switch c.Node.Op() {
	case "LinearClassifier":
		if intercepts := len(ops.Floats(c.Node, "intercepts")); intercepts != 1 || classes != 2 {
			scores = sym.Int(int64(intercepts))
		}
	case "SVMClassifier":
		// Without probabilities, support vectors score each pair of classes.
		if classes > 2 && !ops.Has(c.Node, "prob_a") && len(ops.Floats(c.Node, "support_vectors")) > 0 {
			scores = sym.Int(int64(classes * (classes - 1) / 2))
		}
	}
	c.set(1, c.examples(), scores)
}

func regressor(c *Call) {
	targets := one
	for _, name := range []string{"targets", "n_targets"} {
		if ops.Has(c.Node, name) {
			targets = c.intAttr(name)
		}
	}
	c.set(0, c.examples(), targets)
}

func arrayFeatureExtractor(c *Call) {
	if c.withLastDim(0, c.in(1).Count()); c.in(0).Rank() == 1 && !c.Runtime {
		c.set(0, one, c.in(1).Count())
	}
}

func castMap(c *Call) {
	switch ops.String(c.Node, "cast_to") {
	case "TO_STRING":
		c.setElem(0, tensorvalue.String)
	case "TO_INT64":
		c.setElem(0, tensorvalue.Int64)
	default:
		c.setElem(0, tensorvalue.Float32)
	}
	if c.set(0, one, sym.Expr{}); ops.String(c.Node, "map_form") == "SPARSE" {
		c.set(0, one, c.intAttr("max_map"))
	}
}

func categoryMapper(c *Call) {
	switch c.in(0).Elem {
	case tensorvalue.String:
		c.setElem(0, tensorvalue.Int64)
	case tensorvalue.Int64:
		c.setElem(0, tensorvalue.String)
	}
	sameShape(c)
}

func labelEncoder(c *Call) {
	switch values := c.Node.Attr("values_tensor").Tensor(); {
	case values != nil:
		c.setElem(0, values.Type())
	case ops.Has(c.Node, "values_floats"):
		c.setElem(0, tensorvalue.Float32)
	case ops.Has(c.Node, "values_int64s"):
		c.setElem(0, tensorvalue.Int64)
	case ops.Has(c.Node, "values_strings"):
		c.setElem(0, tensorvalue.String)
	default:
		categoryMapper(c)
	}
	sameShape(c)
}

func dictVectorizer(c *Call) {
	_, words := c.labels("string_vocabulary", "int64_vocabulary")
	c.setElem(0, c.in(0).Inside().Item.Elem)
	c.set(0, one, sym.Int(int64(words)))
}

func featureVectorizer(c *Call) {
	c.set(0, c.examples(), sym.Sum(sym.Ints(ops.Ints(c.Node, "inputdimensions"))...))
}

func oneHotEncoder(c *Call) {
	if _, categories := c.labels("cats_strings", "cats_int64s"); c.in(0).Ranked {
		c.set(0, append(slices.Clone(c.in(0).Dims), sym.Int(int64(categories)))...)
	}
}

func zipMap(c *Call) {
	keys, _ := c.classLabels()
	c.Out[0] = *Sequence(&Fact{Kind: graph.MapKind, Elem: keys, Contents: &Contents{Item: Tensor(tensorvalue.Float32)}}, c.examples())
}
