package fixedcache

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// GrowingCaches names the caches of a model that looks like a decoder. It is quick, and proves nothing.
func GrowingCaches(m *graph.Model) []string {
	isPast := func(use graph.Use) bool {
		past := use.Node.Input(use.Index)
		return ops.Operand(use.Node, "past_key") == past || ops.Operand(use.Node, "past_value") == past
	}
	caches := slices.DeleteFunc(query.RequiredInputs(m), func(v *graph.Value) bool {
		_, static := v.Type().Static()
		return static || !isAppendedTo(v) && !reaches(v, isPast)
	})
	if len(caches) == 0 {
		return nil
	} else if _, err := tokensOf(m.Graph(), caches); err != nil {
		return nil
	}
	return query.Names(caches)
}
