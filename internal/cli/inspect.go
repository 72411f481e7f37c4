package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/summary"
	"github.com/onnxtool/onnxtool/internal/view/inspection"
)

type inspectFlags struct {
	shapeFlags
	nodes, cost        bool
	node, attr, tensor string
}

func inspectCommand(a *app) *cobra.Command {
	var f inspectFlags
	command := &cobra.Command{
		Use:   "inspect MODEL...",
		Short: "Show what is in a model: interface, operators, weights and cost",
		Example: `  onnxtool inspect model.onnx
  onnxtool inspect model.onnx --dim batch=1 --cost
  onnxtool inspect model.onnx --node '#12'
  onnxtool inspect model.onnx --tensor fc.weight --format json`,
		Args: models(1, -1),
		RunE: func(_ *cobra.Command, paths []string) error {
			if f.attr != "" && f.node == "" {
				return usagef("--attr needs the node too, as in --node '#12' --attr %s", f.attr)
			}
			return a.eachModel(paths, f.inspect)
		},
	}
	flags := command.Flags()
	flags.BoolVar(&f.nodes, "nodes", false, "list every node, with inferred types and shapes")
	flags.BoolVar(&f.cost, "cost", false, "list more of the heaviest nodes and modules")
	flags.StringVar(&f.node, "node", "", "show one `NODE`, by id (such as '#12') or name")
	flags.StringVar(&f.attr, "attr", "", "with --node, show the values of the attribute `NAME`")
	flags.StringVar(&f.tensor, "tensor", "", "show the values of the initializer or constant `NAME`")
	command.MarkFlagsMutuallyExclusive("nodes", "node", "tensor")
	command.MarkFlagsMutuallyExclusive("cost", "node", "tensor")
	f.register(command)
	return command
}

func (f *inspectFlags) inspect(a *app, path string, m *graph.Model) error {
	in, err := summary.New(m, f.dims, f.shapes)
	if err != nil {
		return usagef("%s: %w", path, err)
	}
	if conflict := in.Conflict(); conflict != "" {
		a.warnf("%s: the shapes do not fit at %s", path, conflict)
	}
	switch {
	case f.tensor != "":
		t, err := in.Tensor(f.tensor)
		return a.showTensors(path, []*summary.Tensor{t}, err)
	case f.attr != "":
		tensors, err := in.Attribute(f.node, f.attr)
		return a.showTensors(path, tensors, err)
	case f.node != "":
		return a.showNode(path, in, f.node)
	default:
		return f.showModel(a, path, m, in)
	}
}

type inspectDocument struct {
	header
	FileBytes int64 `json:"file_bytes"`
	*summary.Summary
	CompiledFor *epcompat.CompiledFor `json:"compiled_for,omitempty"`
	Nodes       []summary.Node        `json:"nodes,omitzero"`
}

func (f *inspectFlags) showModel(a *app, path string, m *graph.Model, in *summary.Inspector) error {
	s := in.Summary()
	file := inspection.FileOf(path, m, s)
	document := inspectDocument{header: newHeader(path), FileBytes: file.Bytes, Summary: s, CompiledFor: file.CompiledFor}
	if f.nodes {
		document.Nodes = in.Nodes()
	}
	for _, file := range document.Weights.Files {
		if file.Problem != "" {
			a.warnf("%s: %s", path, file.Problem)
			break // the summary marks the others
		}
	}
	if err := a.writeJSON(document); err != nil || a.json() {
		return err
	}
	inspection.Summary(a.out, file, s, f.cost)
	if f.nodes {
		inspection.Nodes(a.out, document.Nodes)
	}
	return nil
}

func (a *app) showNode(path string, in *summary.Inspector, idOrName string) error {
	n, err := in.Node(idOrName)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if !a.json() {
		inspection.Node(a.out, n)
	}
	return a.writeJSON(struct {
		header
		*summary.NodeDetail
	}{newHeader(path), n})
}

// showTensors shows the result of a look-up, which is one tensor unless an
// attribute holds a list of them.
func (a *app) showTensors(path string, tensors []*summary.Tensor, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if !a.json() {
		for _, t := range tensors {
			inspection.Tensor(a.out, t)
		}
	}
	if len(tensors) == 1 {
		return a.writeJSON(struct {
			header
			*summary.Tensor
		}{newHeader(path), tensors[0]})
	}
	return a.writeJSON(struct {
		header
		Type   string            `json:"type"`
		Shape  []int             `json:"shape"`
		Values []*summary.Tensor `json:"values"`
	}{newHeader(path), "tensors", []int{len(tensors)}, tensors})
}
