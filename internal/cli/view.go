package cli

import (
	"io"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/onnxtool/onnxtool/device"
	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/report"
)

type viewFlags struct {
	targets targetFlags
	shapes  shapeFlags
	output  outputFlags
	around  string
	hops    int
	expand  bool
	time    bool
}

func viewCommand(a *app) *cobra.Command {
	var f viewFlags
	command := &cobra.Command{
		Use:   "view MODEL",
		Short: "Draw a model, and where it will run",
		Long: `Draw a model's graph, with where each node will run and why. The page is one file
that needs no network or server. Without -o, it opens in the browser.

Without --ep, a page has the targets of ` + device.TargetsVariable + `, else all; an SVG or DOT file has
the first of ` + device.TargetsVariable + `, else none. The exit status is 0 whatever the verdict.`,
		Example: `  onnxtool view --ep qnn model.onnx
  onnxtool view --ep qnn --time model.onnx
  onnxtool view --ep qnn,dml --dim batch=1 model.onnx -o model.html
  onnxtool view --ep qnn --around /head/Resize model.onnx -o resize.svg`,
		Args: models(1, 1),
		RunE: func(command *cobra.Command, paths []string) error {
			if command.Flags().Changed("hops") && (f.around == "" || f.hops < 0) {
				return usagef("--hops takes a number from 0, and goes with --around NODE")
			}
			return f.run(a, paths[0])
		},
	}
	f.targets.register(command)
	f.shapes.register(command)
	flags := command.Flags()
	f.output.registerAs(command, "write `FILE`.html, .svg or .dot")
	flags.StringVar(&f.around, "around", "", "draw only the neighbourhood of `NODE`, by name or by id such as '#12'")
	flags.IntVar(&f.hops, "hops", 3, "with --around, follow the data for `N` nodes up and down")
	flags.BoolVar(&f.time, "time", false, "colour the nodes by their predicted time")
	flags.BoolVar(&f.expand, "expand", false, "in an SVG file, draw every node of a large model in place of its modules")
	return command
}

func (f *viewFlags) run(a *app, path string) error {
	kind := pictureKind(f.output.path)
	switch {
	case kind != pageFile && kind != svgFile && kind != dotFile:
		return usagef("-o %s: end the name in .html, .svg or .dot", f.output.path)
	case f.expand && kind != svgFile:
		return usagef("--expand goes with -o FILE.svg; a page has a button for it, and a DOT file has every node")
	}
	chosen, err := f.choose(a, kind)
	if err != nil {
		return err
	}
	return a.withModel(path, func(a *app, path string, m *graph.Model) error {
		picture, err := f.draw(a, path, m, chosen)
		if err != nil {
			return err
		}
		result, err := a.writePicture(f.output, func(w io.Writer) error {
			switch kind {
			case svgFile:
				return picture.WriteSVG(w, f.expand)
			case dotFile:
				return picture.WriteDOT(w)
			}
			return picture.WritePage(w)
		})
		if err != nil {
			return err
		}
		if err := a.writeJSON(struct {
			header
			Output written `json:"output"`
		}{newHeader(path), result}); err != nil || a.json() {
			return err
		}
		a.printWritten(result)
		return nil
	})
}

// choose returns the targets to show. Only a page can switch between several.
func (f *viewFlags) choose(a *app, kind string) (selection, error) {
	if kind != pageFile && !f.targets.given() {
		return selection{}, nil
	}
	chosen, err := a.targets(&f.targets)
	if kind != pageFile && len(chosen.targets) > 1 {
		a.warnf("a %s file shows one target, so this one has %s; write an .html page for all", kind, chosen.targets[0])
		chosen.targets = chosen.targets[:1]
	}
	return chosen, err
}

func (f *viewFlags) draw(a *app, path string, m *graph.Model, chosen selection) (*report.Picture, error) {
	options := report.PictureOptions{Title: filepath.Base(path), Dims: f.shapes.dims, Shapes: f.shapes.shapes, Hops: f.hops, Time: f.time}
	var err error
	if f.around != "" {
		if options.Around, err = m.FindNode(f.around); err != nil {
			return nil, usagef("--around: %w", err)
		}
	}
	if len(chosen.targets) > 0 {
		if options.Reports, err = a.predict(m, chosen, epcompat.Options{Dims: f.shapes.dims, Shapes: f.shapes.shapes}); err != nil {
			return nil, err
		}
	}
	if f.time && !slices.ContainsFunc(options.Reports, func(r *epcompat.Report) bool { return r.Time != nil }) {
		return nil, usagef("--time needs a target with a cost model that takes some of the model, as with --ep qnn; `onnxtool compat` says what it takes")
	}
	return report.Draw(m, options)
}
