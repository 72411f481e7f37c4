package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/internal/model/npy"
	"github.com/onnxtool/onnxtool/tensorvalue"
	"github.com/onnxtool/onnxtool/transform"
)

func (e *editing) queue(step editStep) { e.steps, e.changes = append(e.steps, step), true }

// plainEdit declares a flag without an argument.
func (e *editing) plainEdit(flags *pflag.FlagSet, name, usage string, step editStep) {
	flags.BoolFunc(name, usage, func(text string) error {
		wanted, err := strconv.ParseBool(text)
		if wanted {
			e.queue(step)
		}
		return err
	})
}

// namedEdit declares a flag with one argument, which done takes too.
func (e *editing) namedEdit(flags *pflag.FlagSet, name, usage, done string, apply func(m *graph.Model, argument string) error) {
	flags.Func(name, usage, func(argument string) error {
		e.queue(func(m *graph.Model) (string, error) { return fmt.Sprintf(done, argument), apply(m, argument) })
		return nil
	})
}

func (e *editing) registerShapeEdits(flags *pflag.FlagSet) {
	fix := func(add func(string) error) func(string) error {
		return func(text string) error {
			if !e.shapes.given() {
				e.queue(func(m *graph.Model) (string, error) {
					return "fixed the sizes", transform.FixShapes(m, transform.ShapeOptions{Dims: e.shapes.dims, Shapes: e.shapes.shapes})
				})
			}
			return add(text)
		}
	}
	flags.Func("dim", "give a named dim a size, as `NAME=SIZE`", fix(e.shapes.addDim))
	flags.Func("shape", "give an input a shape, as `INPUT=1,128`", fix(e.shapes.addShape))
	flags.Func("dynamic", "free an axis, as `[INPUT:AXIS=]NAME`; a name alone means axis 0 of the inputs", e.addDynamic)
	e.plainEdit(flags, "store-shapes", "store the inferred type and shape of each value", func(m *graph.Model) (string, error) {
		count, err := transform.StoreShapes(m)
		return "stored the types of " + console.Count(count, "value"), err
	})
	e.plainEdit(flags, "strip-shapes", "remove the stored types of inner values", func(m *graph.Model) (string, error) {
		return "removed the stored types of " + console.Count(transform.StripShapes(m), "value"), nil
	})
}

func (e *editing) addDynamic(text string) error {
	place, name, placed := cutLast(text, "=")
	axis := transform.DynamicAxis{Name: name}
	var err error
	if placed {
		axis.Input, place, _ = cutLast(place, ":")
		axis.Axis, err = strconv.Atoi(place)
	}
	if _, isSize := parseDim(name).Size(); err != nil || isSize || name == "" {
		return errors.New("write a name for axis 0, as in --dynamic batch, or an input and an axis too, as in --dynamic ids:1=length")
	}
	if e.dynamic = append(e.dynamic, axis); len(e.dynamic) == 1 {
		e.queue(e.makeDynamic)
	}
	return nil
}

func (e *editing) makeDynamic(m *graph.Model) (string, error) {
	report, err := transform.MakeDynamic(m, e.dynamic)
	if err != nil {
		return "", err
	}
	e.stuck, e.limits = report.Stuck, report.Limits
	var names, repaired []string
	for _, axis := range e.dynamic {
		names = append(names, strconv.Quote(axis.Name))
	}
	for _, r := range report.Repaired {
		repaired = append(repaired, console.Count(len(r.Nodes), r.Op))
	}
	done := "made " + strings.Join(slices.Compact(names), " and ") + " dynamic"
	if len(report.Inlined) > 0 {
		done += ", inlined " + strings.Join(report.Inlined, ", ")
	}
	if len(repaired) > 0 {
		done += ", and repaired " + strings.Join(repaired, " and ") + " that had the old size written in"
	}
	return done, nil
}

func (e *editing) registerInterfaceEdits(flags *pflag.FlagSet) {
	flags.Func("rename", "rename an input, an output or any other value, as `OLD=NEW`", withPair(cutLast, func(from, to string) {
		e.queue(func(m *graph.Model) (string, error) {
			return fmt.Sprintf("renamed %q to %q", from, to), transform.Rename(m, from, to)
		})
	}))
	adding := func(side string, add func(*graph.Model, string, graph.Type) error) func(string) error {
		return func(name string) error {
			e.added = append(e.added, name)
			e.queue(func(m *graph.Model) (string, error) {
				return fmt.Sprintf("added the %s %q", side, name), add(m, name, e.types[name])
			})
			return nil
		}
	}
	flags.Func("add-input", "make an input of a weight or a computed `VALUE`, or with --type add a new one", adding("input", transform.AddInput))
	flags.Func("add-output", "make an output of a `VALUE`", adding("output", transform.AddOutput))
	e.namedEdit(flags, "drop-input", "remove an `INPUT` that is unused or has a default", "dropped the input %q", transform.DropInput)
	e.namedEdit(flags, "drop-output", "remove an `OUTPUT`, and what only it needs", "dropped the output %q", transform.DropOutput)
}

func (e *editing) registerNoteEdits(flags *pflag.FlagSet) {
	flags.Func("set-metadata", "set a property of the model, as `KEY=VALUE`", withPair(strings.Cut, func(key, value string) {
		e.queue(func(m *graph.Model) (string, error) {
			list := m.Metadata()
			if i := slices.IndexFunc(list, hasKey(key)); i >= 0 {
				list[i].Value = value
			} else {
				list = append(list, graph.Property{Key: key, Value: value})
			}
			m.SetMetadata(list)
			return fmt.Sprintf("set the metadata %q", key), nil
		})
	}))
	e.namedEdit(flags, "drop-metadata", "remove the property with this `KEY`", "dropped the metadata %q", func(m *graph.Model, key string) error {
		if !slices.ContainsFunc(m.Metadata(), hasKey(key)) {
			return usagef("the model has no metadata %q; `onnxtool inspect` shows what it has", key)
		}
		m.SetMetadata(slices.DeleteFunc(m.Metadata(), hasKey(key)))
		return nil
	})
	e.namedEdit(flags, "set-doc", "set the model's doc string to `TEXT`", "set the doc string to %q", func(m *graph.Model, text string) error {
		m.SetDoc(text)
		return nil
	})
	e.plainEdit(flags, "name-nodes", "give every node a unique name", func(m *graph.Model) (string, error) {
		return "named " + console.Count(transform.NameNodes(m), "node"), nil
	})
}

func hasKey(key string) func(graph.Property) bool {
	return func(p graph.Property) bool { return p.Key == key }
}

func (e *editing) registerWeightEdits(flags *pflag.FlagSet) {
	flags.Func("export-weight", "write a weight to a file, as `NAME=FILE.npy`", withPair(cutLast, func(name, path string) {
		e.steps = append(e.steps, func(m *graph.Model) (string, error) { return e.exportWeight(m, name, path) })
	}))
	flags.Func("import-weight", "replace a weight, or give an input a default, as `NAME=FILE.npy`", withPair(cutLast, func(name, path string) {
		e.queue(func(m *graph.Model) (string, error) {
			return fmt.Sprintf("read %q from %s", name, path), importWeight(m, name, path)
		})
	}))
	e.plainEdit(flags, "strip-weights", "replace the weights by a constant, to send the model with a bug report", func(m *graph.Model) (string, error) {
		count, err := transform.StripWeights(m)
		return "stripped " + console.Count(count, "weight"), err
	})
}

func (e *editing) exportWeight(m *graph.Model, name, path string) (string, error) {
	if !strings.HasSuffix(path, ".npy") && !strings.HasSuffix(path, ".npz") {
		return "", usagef("the file for %q must end in .npy or .npz", name)
	}
	value, err := transform.Weight(m, name)
	if err == nil && value.Type() != numpyType(value.Type()) {
		value, err = value.Convert(numpyType(value.Type()))
	}
	if err != nil {
		return "", err
	}
	e.exports = append(e.exports, weightExport{path, npy.Array{Name: name, Value: value}})
	return fmt.Sprintf("exported %q to %s as %s%v", name, path, value.Type(), value.Shape()), nil
}

// numpyType returns a type of NumPy's that holds all values of elem.
func numpyType(elem tensorvalue.Type) tensorvalue.Type {
	switch {
	case elem == tensorvalue.BFloat16, elem.IsFloat() && elem.Bits() < 16:
		return tensorvalue.Float32
	case elem.IsInteger() && elem.Bits() < 8:
		return tensorvalue.Int8
	}
	return elem
}

func importWeight(m *graph.Model, name, path string) error {
	value, err := readArray(name, path)
	if err != nil {
		return err
	}
	return transform.SetWeight(m, name, value)
}

// readArray returns a file's only array, or else that of the name.
func readArray(name, path string) (*tensorvalue.Value, error) {
	arrays, err := npy.ReadFile(path)
	if err != nil {
		return nil, err
	}
	for _, array := range arrays {
		if array.Name == name || len(arrays) == 1 {
			return array.Value, nil
		}
	}
	return nil, fmt.Errorf("%s has no array %q", path, name)
}
