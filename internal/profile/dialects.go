package profile

import (
	"slices"
	"sync"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/profile/builders"
	"github.com/onnxtool/onnxtool/internal/profile/cpu"
	"github.com/onnxtool/onnxtool/internal/profile/gpu"
	"github.com/onnxtool/onnxtool/internal/profile/onnxgo"
	"github.com/onnxtool/onnxtool/internal/profile/openvino"
	"github.com/onnxtool/onnxtool/internal/profile/qnn"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
)

// dialects lists the Go code that profiles may name.
func dialects() []unit.Dialect {
	return []unit.Dialect{
		{Name: "standard", Selectors: unit.Standard},
		builders.Dialect(),
		gpu.Dialect(),
		openvino.Dialect(),
		cpu.Dialect(),
		qnn.Dialect(),
		onnxgo.Dialect(),
	}
}

type named struct {
	dialects   map[string]unit.Dialect
	predicates map[string]unit.Predicate
	fusions    map[string]unit.Fusion
}

var code = sync.OnceValue(func() named {
	n := named{map[string]unit.Dialect{}, map[string]unit.Predicate{}, map[string]unit.Fusion{}}
	for _, d := range dialects() {
		n.dialects[d.Name] = d
		for _, p := range d.Predicates {
			n.predicates[p.Name] = p
		}
		for _, f := range d.Fusions {
			n.fusions[f.Name] = f
		}
	}
	return n
})

func selectors(name string) func(*graph.Node) unit.Selector { return code().dialects[name].Selectors }

// Selectors returns the selectors with which the target forms quantized units, or nil.
func (t *Target) Selectors() func(*graph.Node) unit.Selector {
	all, lacking := selectors(t.Traits.Units), t.profile.Without.Units
	if all == nil || len(lacking) == 0 {
		return all
	}
	return func(n *graph.Node) unit.Selector {
		if slices.Contains(lacking, OpName(n)) {
			return unit.Selector{}
		}
		return all(n)
	}
}
