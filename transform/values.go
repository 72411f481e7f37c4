package transform

import (
	"errors"
	"fmt"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/base/suggest"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/query"
)

// ErrName marks a name that the model lacks, has twice, or may not take.
var ErrName = errors.New("bad name")

type nameError struct{ error }

func (nameError) Is(target error) bool { return target == ErrName }

func badName(format string, args ...any) error { return nameError{fmt.Errorf(format, args...)} }

func unknownName(kind, name string, valid []*graph.Value) error {
	return badName("%s", suggest.Unknown(kind, name, query.Names(valid)))
}

// findValue returns the main graph's value of that name, else the only one in a
// subgraph or function, else the first output of the node with that id or name.
func findValue(m *graph.Model, name string) (*graph.Value, error) {
	if v := m.Graph().Value(name); v != nil {
		return v, nil
	}
	var all, found []*graph.Value
	for g := range m.Graphs() {
		for v := range g.Values() {
			if all = append(all, v); v.Name() == name {
				found = append(found, v)
			}
		}
	}
	if len(found) == 1 {
		return found[0], nil
	} else if len(found) > 1 {
		return nil, badName("%d subgraphs or functions have a value %q; give the id of its node, as `inspect --nodes` shows it", len(found), name)
	}
	if n, err := m.FindNode(name); err == nil && n.Output(0) != nil {
		return n.Output(0), nil
	}
	if nearest := suggest.Nearest(name, query.Names(all)); nearest != "" {
		return nil, badName("the model has no value %q; did you mean %q?", name, nearest)
	}
	return nil, badName("the model has no value %q; `inspect --nodes` lists them", name)
}

func findValues(m *graph.Model, names []string) (_ []*graph.Value, err error) {
	values, inMain, seen := make([]*graph.Value, len(names)), query.ValuesByName(m), map[*graph.Value]bool{}
	for i, name := range names {
		if values[i] = inMain[name]; values[i] == nil {
			if values[i], err = findValue(m, name); err != nil {
				return nil, err
			}
		}
		if seen[values[i]] {
			return nil, badName("%q is listed twice", name)
		}
		seen[values[i]] = true
	}
	return values, nil
}

// findMainValue is findValue for what is to join the interface.
func findMainValue(m *graph.Model, name string) (*graph.Value, error) {
	v, err := findValue(m, name)
	if err == nil && v.Graph() != m.Graph() {
		return nil, badName("%q lies inside a subgraph or function, not in the main graph", name)
	}
	return v, err
}

func newEditor(m *graph.Model) (*edit.Editor, error) { return edit.New(m, facts.Options{Proven: true}) }
