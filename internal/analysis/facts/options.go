package facts

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/shape"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/model/query"
)

// FixedSizes returns the size that the options give each named dim of the
// model's inputs, or an error that says how they do not fit the model.
func FixedSizes(m *graph.Model, o Options) (map[string]int64, error) {
	if len(o.Dims) == 0 && len(o.Shapes) == 0 {
		return nil, nil
	}
	names := DimNames(m)
	valid := slices.Clone(names)
	for _, name := range names {
		if e, err := sym.Parse(name); err == nil {
			valid = append(valid, e.Names()...)
		}
	}
	sizes := map[string]int64{}
	for _, name := range slices.Sorted(maps.Keys(o.Dims)) {
		if !slices.Contains(valid, name) {
			return nil, fmt.Errorf("no input has a dim named %q; %s", name, choices("named dims", names))
		}
		if sizes[name] = o.Dims[name]; sizes[name] < 0 {
			return nil, fmt.Errorf("dim %q cannot have the negative size %d", name, sizes[name])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(o.Shapes)) {
		if err := bindShape(m, name, o.Shapes[name], sizes); err != nil {
			return nil, err
		}
	}
	bindExpressions(names, sizes)
	return sizes, nil
}

// inputDims returns the expression for each named dim of the inputs.
func inputDims(m *graph.Model, o Options, sizes map[string]int64) map[string]sym.Expr {
	names, dims := DimNames(m), map[string]sym.Expr{}
	for _, name := range names {
		if o.Runtime || !query.IsPlaceholder(name) {
			dims[name] = sym.Name(name)
		}
	}
	assumes := !o.Proven && !o.Runtime && len(names) > 0
	if assumes {
		for _, d := range m.Graph().Inputs()[0].Type().Shape {
			if _, named := dims[d.Name()]; named {
				dims[d.Name()] = sym.PositiveName(d.Name())
			}
		}
	}
	for name, size := range sizes {
		dims[name] = sym.Int(size)
	}
	for _, name := range names {
		// "past + sequence" means what it says. Exporters write "past + 1" for any sequence length.
		if e, err := sym.Parse(name); assumes && err == nil && len(e.Names()) > 1 && dims[name].Known() && !dims[name].IsInt() {
			if e = e.Substitute(func(part string) (sym.Expr, bool) { return dims[part], true }); e.Known() {
				dims[name] = e
			}
		}
	}
	return dims
}

// DimNames returns the names of the dims of the model's inputs, in order of appearance.
// Placeholders are among them, as one size may be given to all dims of such a name.
func DimNames(m *graph.Model) []string {
	var names []string
	seen := map[string]bool{"": true, shape.Unnamed: true}
	for _, v := range m.Graph().Inputs() {
		for t := new(v.Type()); t != nil; t = t.Item {
			for _, d := range t.Shape {
				if name := d.Name(); !seen[name] {
					seen[name], names = true, append(names, name)
				}
			}
		}
	}
	return names
}

func choices(what string, names []string) string {
	const most = 20
	if len(names) == 0 {
		return "the model has no " + what
	}
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, strconv.Quote(name))
	}
	if len(names) > most {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(names)-most))
	}
	return "the " + what + " are " + strings.Join(quoted, ", ")
}

func findInput(m *graph.Model, name string) (*graph.Value, error) {
	var names []string
	for _, v := range m.Graph().Inputs() {
		if v.Name() == name && v.Constant() == nil {
			return v, nil
		}
		if v.Initializer() == nil {
			names = append(names, v.Name())
		}
	}
	return nil, fmt.Errorf("no input is named %q; %s", name, choices("inputs", names))
}

func bindShape(m *graph.Model, name string, dims []int64, sizes map[string]int64) error {
	v, err := findInput(m, name)
	if err != nil {
		return err
	}
	t := v.Type()
	switch {
	case t.Kind != graph.TensorKind && t.Kind != graph.UnknownKind:
		return fmt.Errorf("input %q is %s, and only a tensor has a shape", name, t)
	case t.Ranked && len(t.Shape) != len(dims):
		return fmt.Errorf("input %q is %s: give %d sizes, not %d", name, t, len(t.Shape), len(dims))
	case slices.ContainsFunc(dims, func(size int64) bool { return size < 0 }):
		return fmt.Errorf("input %q cannot have a negative size in its shape %v", name, dims)
	}
	for axis, d := range t.Shape {
		if size, fixed := d.Size(); fixed && size != dims[axis] {
			return fmt.Errorf("input %q is %s: dim %d is fixed at %d and cannot be %d", name, t, axis, size, dims[axis])
		}
		if query.DimName(d) == "" {
			continue
		}
		if size, bound := sizes[d.Name()]; bound && size != dims[axis] {
			return fmt.Errorf("dim %q is given both as %d and, in the shape of input %q, as %d", d.Name(), size, name, dims[axis])
		}
		sizes[d.Name()] = dims[axis]
	}
	return nil
}

// bindExpressions sizes a dim named "past + sequence" once both of those have a size.
func bindExpressions(names []string, sizes map[string]int64) {
	for _, name := range names {
		if _, bound := sizes[name]; bound {
			continue
		}
		if e, err := sym.Parse(name); err == nil && !e.IsInt() {
			if size, ok := e.Eval(sizes); ok && size >= 0 {
				sizes[name] = size
			}
		}
	}
}
