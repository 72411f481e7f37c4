// Package probe measures what a real execution provider takes. It generates small models, puts
// them to the provider, compares the answers with the prediction, and can write a profile from them.
package probe

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/check"
	"github.com/onnxtool/onnxtool/internal/base/suggest"
)

// The templates: each varies one thing about the forms.
const (
	Types     = "types"     // the plain form in every dtype, between graph inputs and outputs
	Inner     = "inner"     // between other nodes
	Entry     = "entry"     // between graph inputs and other nodes
	Exit      = "exit"      // between other nodes and graph outputs
	Island    = "island"    // between nodes that stay on the CPU
	Forms     = "forms"     // attribute values, broadcasts and optional inputs
	Ranks     = "ranks"     // every rank up to 6
	Weights   = "weights"   // weights quantized otherwise than the activations
	Constants = "constants" // each constant input given at run time
	Opsets    = "opsets"    // every version of the operator
	Dynamic   = "dynamic"   // a dim that is not fixed
	Patterns  = "patterns"  // a few operators together
	Random    = "random"    // graphs of twenty operators, with the shape arithmetic of exporters
	Network   = "network"   // a few layers of the sizes of real models, for their time
)

// A Case is one small model.
type Case struct {
	Template string `json:"template"`
	Op       string `json:"op"` // an operator, as Op or domain::Op, or the name of a pattern
	DType    string `json:"dtype"`
	Opset    int    `json:"opset"`
	Form     string `json:"form"`
}

func (c Case) String() string {
	return fmt.Sprintf("%s %s @%d %s", c.Template, c.DType, c.Opset, c.Form)
}

// A Selection picks cases by their fields. Each list holds alternatives, which match a whole field
// in any letter case; an empty list matches all.
type Selection struct {
	Templates, Ops, DTypes []string
	// Sample, if not 0, keeps that many, drawn by Seed.
	Sample int
	Seed   uint64
}

// Select returns the valid cases of a selection, always in the same order.
// It is an error to name a template, an operator or a dtype that no case has.
func Select(s Selection) ([]Case, error) {
	cases := generate()
	fields := []struct {
		name   string
		wanted []string
		of     func(Case) string
	}{
		{"template", s.Templates, func(c Case) string { return c.Template }},
		{"operator or pattern", s.Ops, func(c Case) string { return c.Op }},
		{"dtype", s.DTypes, func(c Case) string { return c.DType }},
	}
	selected := slices.Clone(cases)
	for _, field := range fields {
		if len(field.wanted) == 0 {
			continue
		}
		matches, err := match(field.name, field.wanted, cases, field.of)
		if err != nil {
			return nil, err
		}
		selected = slices.DeleteFunc(selected, func(c Case) bool { return !matches[field.of(c)] })
	}
	return sample(selected, s.Sample, s.Seed), nil
}

// match returns the values of a field that the names stand for.
func match(field string, names []string, cases []Case, of func(Case) string) (map[string]bool, error) {
	values := map[string]bool{}
	for _, c := range cases {
		values[of(c)] = false
	}
	valid := slices.Sorted(maps.Keys(values))
	for _, name := range names {
		i := slices.IndexFunc(valid, func(value string) bool { return strings.EqualFold(value, name) })
		if i < 0 {
			return nil, errors.New(suggest.Unknown(field, name, valid))
		}
		values[valid[i]] = true
	}
	return values, nil
}

// sample keeps the valid cases, or count of them if that is not 0.
func sample(cases []Case, count int, seed uint64) []Case {
	keep := make([]bool, len(cases))
	kept := 0
	for _, i := range rand.New(rand.NewPCG(seed, 0)).Perm(len(cases)) { //nolint:gosec // it must repeat
		if keep[i] = cases[i].valid(); keep[i] {
			if kept++; kept == count {
				break
			}
		}
	}
	valid := cases[:0]
	for i, c := range cases {
		if keep[i] {
			valid = append(valid, c)
		}
	}
	return valid
}

// valid reports whether the schemas allow the case: forms are crossed with types, ranks and opsets blindly.
func (c Case) valid() bool {
	m, err := c.Model()
	if err != nil {
		return false
	}
	// The types of outputs are left to the runtime's inference on purpose.
	findings, err := check.Model(m, check.Options{Ignore: []string{"missing-type"}})
	return err == nil && !check.HasErrors(findings)
}
