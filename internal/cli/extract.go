package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/transform"
)

type extractFlags struct {
	output  outputFlags
	verify  verifyFlags
	options transform.ExtractOptions
	splitAt []string
}

func extractCommand(a *app) *cobra.Command {
	f := extractFlags{options: transform.ExtractOptions{Types: map[string]graph.Type{}}}
	command := &cobra.Command{
		Use:   "extract MODEL -o OUT",
		Short: "Cut out the part of a model between some values, or split it in two",
		Example: `  onnxtool extract model.onnx -o body.onnx --outputs features
  onnxtool extract model.onnx -o block.onnx --inputs hidden,mask --outputs '#120'
  onnxtool extract model.onnx -o half.onnx --split-at features`,
		Args: models(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			if len(f.options.Inputs)+len(f.options.Outputs)+len(f.splitAt) == 0 {
				return usagef("say where to cut, with --inputs, --outputs or --split-at")
			} else if err := f.output.check(); err != nil {
				return err
			}
			return a.eachModel(args, f.run)
		},
	}
	f.output.register(command)
	flags := command.Flags()
	flags.StringSliceVar(&f.options.Inputs, "inputs", nil, "begin at these `VALUES`, or node ids (default: the model's inputs)")
	flags.StringSliceVar(&f.options.Outputs, "outputs", nil, "end at these `VALUES`, or node ids (default: the model's outputs)")
	flags.StringSliceVar(&f.splitAt, "split-at", nil, "split after these `VALUES`; -o half.onnx gives half.1.onnx and half.2.onnx")
	typeFlags(f.options.Types).register(command)
	f.verify.register(command)
	command.MarkFlagsMutuallyExclusive("split-at", "inputs")
	command.MarkFlagsMutuallyExclusive("split-at", "outputs")
	return command
}

func (f *extractFlags) cut(m *graph.Model) ([]*graph.Model, error) {
	if len(f.splitAt) > 0 {
		first, second, err := transform.Split(m, transform.SplitOptions{At: f.splitAt, Types: f.options.Types})
		return []*graph.Model{first, second}, err
	}
	part, err := transform.Extract(m, f.options)
	return []*graph.Model{part}, err
}

func (f *extractFlags) run(a *app, path string, m *graph.Model) error {
	parts, err := f.cut(m)
	if err != nil {
		return surgeryFailure(err)
	}
	var ends []string
	for _, part := range parts {
		ends = slices.Concat(ends, query.Names(part.Graph().Inputs()), query.Names(part.Graph().Outputs()))
	}
	if err := typeFlags(f.options.Types).checkUsed(ends, "an input or output of the result"); err != nil {
		return err
	}
	verified := make([]*live.Comparison, len(parts))
	for i, part := range parts {
		if err := staysValid(part, m); err != nil {
			return err
		}
		if verified[i], err = a.verify(&f.verify, func() (live.Change, error) { return live.Extracted(m, part) }); err != nil {
			return err
		}
	}
	outputs := []graph.Output{{Model: parts[0], Path: f.output.path}}
	if len(parts) > 1 {
		outputs = []graph.Output{{Model: parts[0], Path: f.output.numbered(1).path}, {Model: parts[1], Path: f.output.numbered(2).path}}
	}
	saved, err := a.saveAll(outputs, f.output, graph.SaveOptions{})
	if err != nil {
		return err
	}
	products := make([]product, len(parts))
	for i, part := range parts {
		title := "Extracted"
		if len(parts) > 1 {
			title = fmt.Sprintf("Half %d", i+1)
		}
		products[i] = newProduct(part, saved[i])
		if products[i].Verified = verified[i]; !a.json() {
			a.printProduct(title, products[i])
		}
	}
	return a.writeJSON(struct {
		header
		Parts []product `json:"parts"`
	}{newHeader(path), products})
}

func newProduct(m *graph.Model, output written) product {
	p := product{Inputs: []port{}, Outputs: []port{}, NodeCount: m.Graph().NumNodes(), delivered: delivered{Output: output}}
	for _, v := range query.RequiredInputs(m) {
		p.Inputs = append(p.Inputs, newPort(v))
	}
	for _, v := range m.Graph().Outputs() {
		p.Outputs = append(p.Outputs, newPort(v))
	}
	return p
}
