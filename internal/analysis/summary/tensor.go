package summary

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/suggest"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A Tensor is the elements of an initializer, a constant or an attribute.
type Tensor struct {
	Name     string  `json:"name"`
	Type     string  `json:"type"`
	Shape    []int64 `json:"shape"`
	Location string  `json:"location,omitempty"` // of the data file, for external data
	Values   Values  `json:"values"`
}

func newTensor(name string, v *tensorvalue.Value) *Tensor {
	return &Tensor{Name: name, Type: v.Type().String(), Shape: append([]int64{}, v.Shape()...), Values: Values{v}}
}

func readTensor(name string, stored *graph.Tensor) (*Tensor, error) {
	v, err := stored.Value()
	if err != nil {
		return nil, fmt.Errorf("tensor %q: %w", name, err)
	}
	t := newTensor(name, v)
	if where, external := stored.External(); external {
		t.Location = where.Location
	}
	return t, nil
}

// Tensor reads an initializer or a constant. A name in the main graph hides
// the same name in other graphs.
func (in *Inspector) Tensor(name string) (*Tensor, error) {
	var found []*graph.Value
	for g := range in.model.Graphs() {
		if v := g.Value(name); v != nil {
			if found = append(found, v); g == in.model.Graph() {
				break
			}
		}
	}
	switch len(found) {
	case 0:
		return nil, fmt.Errorf("the model has no tensor %q; %s", name, in.suggestTensors(name))
	case 1:
		return in.constant(found[0])
	default:
		return nil, fmt.Errorf("%d subgraphs or functions each have a value %q; use --node with a node that reads it", len(found), name)
	}
}

func (in *Inspector) constant(v *graph.Value) (*Tensor, error) {
	if t := query.Stored(v); t != nil {
		return readTensor(v.Name(), t)
	}
	if value := in.facts.Constant(v); value != nil {
		return newTensor(v.Name(), value), nil
	}
	if n := v.Producer(); n != nil {
		return nil, fmt.Errorf("%q is computed by a node (%s) and not stored in the model; see --node '%s'", v.Name(), query.OpName(n), n.Path())
	}
	return nil, fmt.Errorf("%q is an input, so the model holds no values for it", v.Name())
}

func (in *Inspector) suggestTensors(name string) string {
	const few = 5
	var all, similar []string
	for g := range in.model.Graphs() {
		for v := range g.Values() {
			if query.Stored(v) != nil {
				all = append(all, v.Name())
			}
		}
	}
	for _, other := range all {
		if len(similar) < few && strings.Contains(strings.ToLower(other), strings.ToLower(name)) {
			similar = append(similar, strconv.Quote(other))
		}
	}
	if len(similar) > 0 {
		return "names like it are " + strings.Join(similar, ", ")
	}
	if nearest := suggest.Nearest(name, all); nearest != "" {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return "--nodes shows the names that nodes read"
}

// preview returns the elements of a tensor that is small and can be read, or "".
func preview(t *graph.Tensor) string {
	const small = 8
	if t == nil || t.Len() > small {
		return ""
	}
	v, err := t.Value()
	if err != nil {
		return ""
	}
	return "{" + Values{v}.Join(0, v.Len()) + "}"
}
