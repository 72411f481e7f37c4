package sample

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/npy"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/onnxpb"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A file holds arrays, each for one input.
type file struct {
	path   string
	arrays []binding
}

// A binding says which input an array is for.
type binding struct {
	npy.Entry
	input    string
	elem     tensorvalue.Type
	required bool
	guessed  bool // the array's name says nothing, but the model needs only one input
}

// openFile checks a file's arrays against the model's inputs. If input is not empty, the file is for that one.
func openFile(m *graph.Model, path, input string) (file, error) {
	entries, err := listFile(path)
	if err != nil {
		return file{}, err
	}
	if len(entries) == 0 {
		return file{}, fmt.Errorf("%s holds no array", path)
	} else if input != "" && len(entries) != 1 {
		return file{}, fmt.Errorf("%s holds %d arrays; leave out %s=", path, len(entries), input)
	}
	var only *graph.Value // the one input that is needed, while no array is for it
	if required := query.RequiredInputs(m); len(required) == 1 && !slices.ContainsFunc(entries, func(e npy.Entry) bool { return namedInput(m, e.Name) == required[0] }) {
		only = required[0]
	}
	f := file{path: path}
	for _, entry := range entries {
		v, guessed := namedInput(m, cmp.Or(input, entry.Name)), false
		if v == nil && isProto(path) {
			v = namedInput(m, stem(path)) // the name inside may be from before a renaming
		}
		if v == nil && only != nil {
			v, only, guessed = only, nil, true
		} else if v == nil {
			return file{}, noInput(m, path, entry.Name)
		}
		if slices.ContainsFunc(f.arrays, func(b binding) bool { return b.input == v.Name() }) {
			return file{}, fmt.Errorf("%s: input %q is given twice", path, v.Name())
		}
		t := v.Type()
		if t.Kind == graph.OptionalKind && t.Item != nil {
			t = *t.Item
		}
		if err := Suits(entry.Type, entry.Shape, t); err != nil {
			return file{}, fmt.Errorf("%s: input %q: %w", path, v.Name(), err)
		}
		f.arrays = append(f.arrays, binding{entry, v.Name(), t.Elem, !query.HasInitializer(v), guessed})
	}
	return f, nil
}

// read adds the file's arrays to given, in the element types of their inputs, since NumPy's are often wider.
func (f file) read(given map[string]*tensorvalue.Value) error {
	arrays, err := readFile(f.path)
	if err != nil {
		return err
	}
	if !slices.EqualFunc(arrays, f.arrays, func(a npy.Array, b binding) bool { return a.Name == b.Name }) {
		return fmt.Errorf("%s has changed while it was in use", f.path)
	}
	for i, b := range f.arrays {
		if given[b.input], err = Convert(arrays[i].Value, b.elem); err != nil {
			return fmt.Errorf("%s: input %q: %w", f.path, b.input, err)
		}
	}
	return nil
}

// Convert gives an input another element type, unless an integer does not fit in it.
func Convert(v *tensorvalue.Value, elem tensorvalue.Type) (*tensorvalue.Value, error) {
	if elem == tensorvalue.Undefined || elem == v.Type() {
		return v, nil
	}
	converted, err := v.Convert(elem)
	if err != nil || !v.Type().IsInteger() || !elem.IsInteger() {
		return converted, err
	}
	was, _ := v.Float64s()
	now, _ := converted.Float64s()
	for i := range was {
		if was[i] != now[i] {
			return nil, fmt.Errorf("the model takes %v, which cannot hold %s", elem, v.Text(i))
		}
	}
	return converted, nil
}

// Suits returns an error unless an array can be given for an input of type t.
func Suits(elem tensorvalue.Type, shape []int64, t graph.Type) error {
	var remedy string
	switch axis := misfit(t, shape); {
	case t.Kind != graph.TensorKind:
	case elem.IsFloat() && !t.Elem.IsFloat(), elem.IsComplex() && !t.Elem.IsComplex(), (elem == tensorvalue.String) != (t.Elem == tensorvalue.String):
		remedy = "; convert it with astype"
	case t.Ranked && len(t.Shape) == len(shape)+1:
		remedy = "; is the batch axis missing?"
	case t.Ranked && len(t.Shape) != len(shape):
	case axis >= 0:
		remedy = fmt.Sprintf("; axis %d is fixed, so pad, cut or split the array to %v", axis, t.Shape[axis])
	default:
		return nil
	}
	return fmt.Errorf("the model takes %v, and this is %v%s", t, graph.TensorType(elem, graph.Dims(shape...)...), remedy)
}

// misfit returns the first axis whose size is fixed at another than that in shape, or -1.
func misfit(t graph.Type, shape []int64) int {
	for axis := range min(len(t.Shape), len(shape)) {
		if size, fixed := t.Shape[axis].Size(); fixed && size != shape[axis] {
			return axis
		}
	}
	return -1
}

func isProto(path string) bool { return strings.EqualFold(filepath.Ext(path), ".pb") }

func listFile(path string) ([]npy.Entry, error) {
	if !isProto(path) {
		return npy.List(path)
	}
	arrays, err := readFile(path)
	if err != nil {
		return nil, err
	}
	return []npy.Entry{{Name: arrays[0].Name, Type: arrays[0].Value.Type(), Shape: arrays[0].Value.Shape()}}, nil
}

func readFile(path string) ([]npy.Array, error) {
	if !isProto(path) {
		return npy.ReadFile(path)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	message := &onnxpb.TensorProto{}
	if proto.Unmarshal(data, message) != nil {
		return nil, fmt.Errorf("%s is not an ONNX TensorProto", path)
	}
	value, err := tensorvalue.FromProto(message)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return []npy.Array{{Name: cmp.Or(message.GetName(), stem(path)), Value: value}}, nil
}

func stem(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

// namedInput finds an input by its name, or by the number in input_0 or arr_0. It returns nil if there is none.
func namedInput(m *graph.Model, name string) *graph.Value {
	if v := m.Graph().Value(name); v.IsInput() {
		return v
	}
	required := query.RequiredInputs(m)
	number := strings.TrimPrefix(strings.TrimPrefix(name, "input_"), "arr_")
	if i, err := strconv.Atoi(number); err == nil && number != name && i >= 0 && i < len(required) {
		return required[i]
	}
	return nil
}

func noInput(m *graph.Model, path, name string) error {
	remedy := "write NAME=FILE with one of"
	if isArchive(path) {
		remedy = "save only arrays named"
	}
	return fmt.Errorf("%s: the model has no input %q; %s %q", path, name, remedy, query.Names(query.RequiredInputs(m)))
}
