package epcompat

import (
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/profile"
)

// CompiledFor is what a compiled model says of its making. What it does not say is empty.
type CompiledFor struct {
	EP  string `json:"ep"`  // the provider's short name, if it has one
	SDK string `json:"sdk"` // the version of the vendor's compiler
	// Chips has one entry, unless the binary was made for several.
	Chips []CompiledChip `json:"chips"`
}

// A CompiledChip is a chip such as "SC8380XP", of a generation such as "v73".
type CompiledChip struct {
	Generation string `json:"generation"`
	Chip       string `json:"chip"`
}

// CompiledTarget returns what a model was compiled for, or nil if it has no EPContext node.
func CompiledTarget(m *graph.Model) *CompiledFor {
	nodes := query.Nodes(m, func(n *graph.Node) bool { return n.Op() == "EPContext" })
	if len(nodes) == 0 {
		return nil
	}
	c := &CompiledFor{EP: nodes[0].Attr("source").Text(), SDK: strings.TrimPrefix(nodes[0].Attr("ep_sdk_version").Text(), "v"), Chips: []CompiledChip{}}
	if t, err := profile.Select(profile.Query{EP: c.EP}); err == nil {
		c.EP = t.EP
		for _, b := range t.Builds(m) {
			c.Chips = append(c.Chips, CompiledChip(b))
		}
	}
	return c
}

// String gives a form such as "qnn, SC8380XP (v73), SDK 2.51.0".
func (c CompiledFor) String() string {
	words := []string{c.EP}
	for _, chip := range c.Chips {
		words = append(words, profile.Build(chip).String())
	}
	if c.SDK != "" {
		words = append(words, "SDK "+c.SDK)
	}
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), ", ")
}
