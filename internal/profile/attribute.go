package profile

import (
	"slices"
	"strconv"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
)

func (j *judge) attributes(r *Rule, u *unit.Unit) *Reason {
	for _, name := range r.planned.attributes {
		allowed, values := r.Attributes[name], AttributeValues(u.Node, name)
		if !slices.ContainsFunc(values, func(v any) bool { return !allowed.has(v) }) {
			continue
		}
		if j.quiet {
			return unmet
		}
		if len(values) == 1 {
			return reason.New(reason.Attribute, nil, "%s is %v; it must be %s", name, values[0], allowed)
		}
		return reason.New(reason.Attribute, nil, "%s is %v; each must be %s", name, values, allowed)
	}
	return nil
}

// AttributeValues returns the elements of an attribute or of its default, as float64 or string.
// A tensor, a graph or a type is just "given".
func AttributeValues(n *graph.Node, name string) []any {
	kind := n.Attr(name).Kind()
	if n.Attr(name) == nil {
		formal := schema.Of(n).Attribute(name)
		if formal == nil || formal.Default == nil {
			return nil
		}
		kind = formal.Kind
	}
	// A float keeps its shortest spelling: 0.1, not 0.10000000149.
	float := func(x float32) any {
		wide, _ := strconv.ParseFloat(strconv.FormatFloat(float64(x), 'g', -1, 32), 64)
		return wide
	}
	integer := func(x int64) any { return float64(x) }
	switch kind {
	case graph.AttrInt:
		return []any{integer(ops.Int(n, name))}
	case graph.AttrFloat:
		return []any{float(ops.Float(n, name))}
	case graph.AttrString:
		return []any{ops.String(n, name)}
	case graph.AttrInts:
		return lists.Map(ops.Ints(n, name), integer)
	case graph.AttrFloats:
		return lists.Map(ops.Floats(n, name), float)
	case graph.AttrStrings:
		return lists.Map(n.Attr(name).Texts(), func(s string) any { return s })
	default:
		return []any{"given"}
	}
}
