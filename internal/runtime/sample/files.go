package sample

import (
	"cmp"
	"errors"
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
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/onnxpb"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// ReadFiles reads a user's own inputs. A source is a .npy, .npz or .pb file, or
// a folder of them, with "NAME=" in front if it does not name its input itself.
// An array takes the element type of its input, since NumPy's are often wider.
func ReadFiles(m *graph.Model, sources []string) (map[string]*tensorvalue.Value, error) {
	given := map[string]*tensorvalue.Value{}
	for _, source := range sources {
		arrays, err := readSource(m, source)
		if err != nil {
			return nil, fmt.Errorf("read inputs from %s: %w", source, err)
		}
		for _, array := range arrays {
			input, err := inputFor(m, array.Name)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", source, err)
			}
			if given[input.Name()] != nil {
				return nil, fmt.Errorf("%s: input %q is given twice", source, input.Name())
			}
			if given[input.Name()], err = suit(array.Value, input.Type()); err != nil {
				return nil, fmt.Errorf("%s: input %q: %w", source, input.Name(), err)
			}
		}
	}
	return given, nil
}

func readSource(m *graph.Model, source string) ([]npy.Array, error) {
	info, statErr := os.Stat(source)
	if statErr == nil && info.IsDir() {
		return readFolder(source)
	}
	name, path, named := strings.Cut(source, "=")
	if statErr == nil || !named {
		return readFile(source)
	}
	arrays, err := readFile(path)
	if err != nil {
		return nil, err
	}
	if len(arrays) != 1 {
		return nil, fmt.Errorf("it holds %d arrays; leave out %s=", len(arrays), name)
	}
	if !m.Graph().Value(name).IsInput() {
		return nil, noInput(m, name)
	}
	arrays[0].Name = name
	return arrays, nil
}

// readFolder skips expected outputs, which ONNX's test data keeps beside the inputs.
func readFolder(folder string) ([]npy.Array, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	var all []npy.Array
	for _, entry := range entries {
		if !slices.Contains([]string{".npy", ".npz", ".pb"}, filepath.Ext(entry.Name())) || strings.HasPrefix(entry.Name(), "output_") {
			continue
		}
		arrays, err := readFile(filepath.Join(folder, entry.Name()))
		if err != nil {
			return nil, err
		}
		all = append(all, arrays...)
	}
	if len(all) == 0 {
		return nil, errors.New("the folder has no .npy, .npz or .pb file")
	}
	return all, nil
}

func readFile(path string) ([]npy.Array, error) {
	stem, isProto := strings.CutSuffix(filepath.Base(path), ".pb")
	if !isProto {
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
	return []npy.Array{{Name: cmp.Or(message.GetName(), stem), Value: value}}, err
}

// inputFor finds an array's input: by name, by the number in input_0 or arr_0,
// or because the model needs only one.
func inputFor(m *graph.Model, name string) (*graph.Value, error) {
	if v := m.Graph().Value(name); v.IsInput() {
		return v, nil
	}
	required := query.RequiredInputs(m)
	number := strings.TrimPrefix(strings.TrimPrefix(name, "input_"), "arr_")
	if i, err := strconv.Atoi(number); err == nil && number != name && i >= 0 && i < len(required) {
		return required[i], nil
	}
	if len(required) == 1 {
		return required[0], nil
	}
	return nil, noInput(m, name)
}

func noInput(m *graph.Model, name string) error {
	names := query.Names(query.RequiredInputs(m))
	return fmt.Errorf("the model has no input %q; write NAME=FILE with one of %q", name, names)
}

func suit(v *tensorvalue.Value, t graph.Type) (*tensorvalue.Value, error) {
	fits := !t.Ranked || slices.EqualFunc(t.Shape, v.Shape(), func(d graph.Dim, size int64) bool {
		declared, fixed := d.Size()
		return !fixed || declared == size
	})
	lossy := v.Type().IsFloat() && !t.Elem.IsFloat()
	if t.Kind == graph.TensorKind && fits && !lossy {
		return v.Convert(t.Elem)
	}
	if t.Kind == graph.OptionalKind && t.Item != nil {
		return suit(v, *t.Item)
	}
	return nil, fmt.Errorf("the model takes %v, and this is %v", t, tensors.TypeOf(v))
}
