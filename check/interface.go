package check

import (
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
)

// checkInterface checks what a graph declares of its values.
func (c *checker) checkInterface(g *graph.Graph) {
	main := g == c.model.Graph()
	if g.Name() == "" && c.once("unnamed") {
		c.report(&unnamedGraph, atGraph(g), "the graph has no name")
	}
	if main && len(g.Outputs()) == 0 {
		c.report(&noOutputs, atGraph(g), "the graph has no outputs")
	}
	listed := len(g.Inputs()) + len(g.Outputs())
	var orphans []*graph.Value
	for i, d := range g.Declarations() {
		switch v := d.Value; {
		case i >= listed && !v.IsDefined():
			if !v.IsUsed() {
				orphans = append(orphans, v)
			}
		case i < listed && main && (d.Type.Kind == graph.UnknownKind || isTensor(d.Type) && d.Type.Elem == 0):
			c.report(&missingType, atValue(v), "%q is declared without a type", v.Name())
		case hasUnknownElem(d.Type):
			c.report(&invalidType, atValue(v), "%q is declared as %s", v.Name(), d.Type)
		case v.IsInput() && bare(d.Type).conflicts(bare(v.Type())):
			c.report(&declaredType, atValue(v), "%q is declared both as %s and as %s", v.Name(), v.Type(), d.Type)
		case main && v.IsInput() && i >= len(g.Inputs()) && i < listed && query.ShapesConflict(d.Type, v.Type()):
			c.report(&declaredShape, atValue(v), "%q is declared both as %s and as %s", v.Name(), v.Type(), d.Type)
		case i >= listed && v.IsOutput() && v.Graph() == g: // the runtime heeds only the output's own declaration
		case query.HasInitializer(v):
			c.checkDeclaredInitializer(v, d.Type, i < listed)
		case i < listed && main && isTensor(d.Type) && !d.Type.Ranked:
			c.report(&missingShape, atValue(v), "%q is declared without a shape", v.Name())
		}
	}
	if len(orphans) > 0 {
		c.report(&staleValueInfo, atGraph(g), "value_info describes %s, which nothing defines", someNames(orphans))
	}
	if main {
		c.checkInitializerInputs(g)
	}
}

func isTensor(t graph.Type) bool {
	return t.Kind == graph.TensorKind || t.Kind == graph.SparseTensorKind
}

// hasUnknownElem reports a code that is no element type. A declaration may leave the code out.
func hasUnknownElem(t graph.Type) bool {
	return t.Elem != 0 && !t.Elem.Valid() || t.Item != nil && hasUnknownElem(*t.Item)
}

func (c *checker) checkDeclaredInitializer(v *graph.Value, declared graph.Type, listed bool) {
	t := query.Stored(v)
	actual := tensors.TypeOf(t)
	rule := &initializerMismatch
	switch {
	case declared.Kind == graph.UnknownKind || declared.Kind == graph.OptionalKind || !t.Type().Valid():
		return
	case !isTensor(declared) || declared.Elem != 0 && declared.Elem != t.Type():
	case !query.ShapesConflict(declared, actual):
		return
	case !listed:
		rule = &staleValueInfo
	}
	c.report(rule, atValue(v), "%q is declared as %s, but its tensor is %s", v.Name(), declared, actual)
}

func (c *checker) checkInitializerInputs(g *graph.Graph) {
	var inputs, others []*graph.Value
	for v := range g.Initializers() {
		if v.IsInput() {
			inputs = append(inputs, v)
		} else {
			others = append(others, v)
		}
	}
	switch ir := c.model.IRVersion(); {
	case ir >= irInitializers && len(inputs) > 0:
		c.report(&initializerAsInput, atGraph(g), "a caller may override %s", someNames(inputs))
	case ir > 0 && ir < irInitializers:
		for _, v := range others {
			c.report(&unlistedInitializer, atValue(v), "%q is not an input, as IR version %d demands", v.Name(), ir)
		}
	}
}
