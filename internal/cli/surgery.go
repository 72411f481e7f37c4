package cli

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/console"
	"github.com/onnxtool/onnxtool/internal/query"
	"github.com/onnxtool/onnxtool/internal/summary"
	"github.com/onnxtool/onnxtool/tensorvalue"
	"github.com/onnxtool/onnxtool/transform"
)

// typeFlags are --type, which states the type of a value that joins the interface.
type typeFlags map[string]graph.Type

func (f typeFlags) register(command *cobra.Command) {
	command.Flags().Func("type", "state the type of a new input or output, as `NAME=float32[batch,3]` (repeatable; default: inferred)", func(text string) error {
		name, typeText, _ := cutLast(text, "=")
		elemText, dims, ranked := strings.Cut(typeText, "[")
		if name == "" || !ranked || !strings.HasSuffix(dims, "]") {
			return errors.New("write a name, an element type and a shape, as in --type 'x=float32[batch,3]'")
		}
		elem, err := tensorvalue.ParseType(elemText)
		t := graph.TensorType(elem)
		for word := range strings.FieldsFuncSeq(dims, func(r rune) bool { return strings.ContainsRune(", ]", r) }) {
			t.Shape = append(t.Shape, parseDim(word))
		}
		f[name] = t
		return err
	})
}

// checkUsed fails if a type is stated for none of the names, which are what the phrase says.
func (f typeFlags) checkUsed(names []string, phrase string) error {
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if !slices.Contains(names, name) {
			return usagef("--type: %q is not %s", name, phrase)
		}
	}
	return nil
}

func parseDim(word string) graph.Dim {
	if size, err := strconv.ParseInt(word, 10, 64); err == nil {
		return graph.Fixed(size)
	} else if word == "?" {
		return graph.Dim{}
	}
	return graph.Named(word)
}

// cutLast splits at the last separator, since a name may hold one. Without any, all is after.
func cutLast(text, separator string) (before, after string, found bool) {
	at := strings.LastIndex(text, separator)
	if at < 0 {
		return "", text, false
	}
	return text[:at], text[at+len(separator):], true
}

// surgeryFailure gives the errors of extract, merge and edit their codes.
func surgeryFailure(err error) error {
	if _, missing := errors.AsType[*transform.MissingInputsError](err); missing {
		return failure{statusFailed, "missing-inputs", err}
	} else if errors.Is(err, transform.ErrName) {
		return failure{statusFailed, "bad-name", err}
	}
	return err
}

// A product describes a model that surgery has made.
type product struct {
	Inputs    []port    `json:"inputs"`
	Outputs   []port    `json:"outputs"`
	NodeCount int       `json:"node_count"`
	Verified  *compared `json:"verified,omitempty"`
	Output    written   `json:"output"`
}

type port struct {
	Name  string        `json:"name"`
	Type  summary.Type  `json:"type"`
	Shape summary.Shape `json:"shape"`
}

func newPort(v *graph.Value) port {
	return port{v.Name(), summary.Type{Type: v.Type()}, summary.ShapeOf(v.Type())}
}

func (a *app) saveProduct(m *graph.Model, output outputFlags) (p product, err error) {
	g := m.Graph()
	p = product{Inputs: []port{}, Outputs: []port{}, NodeCount: g.NumNodes()}
	for _, v := range query.RequiredInputs(m) {
		p.Inputs = append(p.Inputs, newPort(v))
	}
	for _, v := range g.Outputs() {
		p.Outputs = append(p.Outputs, newPort(v))
	}
	p.Output, err = a.save(m, output, graph.SaveOptions{})
	return p, err
}

func (a *app) printProduct(title string, p product) {
	a.out.Printf("%s: %s.\n", console.Bold(title), console.Count(p.NodeCount, "node"))
	table := &console.Table{Indent: 2}
	for _, v := range p.Inputs {
		table.Row("input", v.Name, v.Type.String())
	}
	for _, v := range p.Outputs {
		table.Row("output", v.Name, v.Type.String())
	}
	a.out.Table(table)
	a.printVerified(p.Verified)
	a.printWritten(p.Output)
}
