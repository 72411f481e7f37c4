package cli

import (
	"context"
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/onnxtool/onnxtool/diff"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/internal/base/jsonfile/document"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/report"
)

type diffFlags struct {
	options  diff.Options
	all, run bool
	page     outputFlags
	shapes   shapeFlags
	target   targetFlags
	compare  compareFlags
}

func diffCommand(a *app) *cobra.Command {
	var f diffFlags
	command := &cobra.Command{
		Use:   "diff A B",
		Short: "Show how two models differ, in structure or in results",
		Long: `Show how two models differ. Nodes are matched by structure, so the names and
the order of inner nodes and values do not matter.

The exit status is 1 if the models differ. With --run, their results decide,
and with --ep it is also 1 if that provider takes no node of B.`,
		Example: `  onnxtool diff old.onnx new.onnx
  onnxtool diff old.onnx new.onnx -o changes.html
  onnxtool diff model.onnx fp16.onnx --run
  onnxtool diff model.onnx model.onnx --run --ep webgpu`,
		Args: models(2, 2),
		RunE: func(command *cobra.Command, args []string) error {
			for _, flag := range []string{"ep", "profile", "feed", "rtol", "atol", "seed", "dim", "shape"} {
				if command.Flags().Changed(flag) && !f.run {
					return usagef("--%s is about running the models; add --run", flag)
				}
			}
			for _, flag := range []string{"device", "soc", "ep-option", "ep-version"} {
				if command.Flags().Changed(flag) && !f.runsOnTarget() {
					return usagef("--%s is about the provider that runs B; add --run and --ep", flag)
				}
			}
			if pictureKind(f.page.path) != pageFile {
				return usagef("-o %s: diff draws a page, so end the name in .html", f.page.path)
			}
			return a.withTwoModels(args, f.diff)
		},
	}
	flags := command.Flags()
	flags.BoolVar(&f.options.Names, "names", false, "count another name for an inner node or value as a change")
	flags.BoolVar(&f.all, "all", false, "list every change, not only the first few of each kind")
	flags.BoolVar(&f.run, "run", false, "run both in ONNX Runtime on the same inputs (B on --ep, if given), and find where they diverge")
	f.page.registerAs(command, "also draw the changes on a page, `FILE`.html")
	f.shapes.register(command)
	f.target.registerOne(command)
	f.compare.register(command)
	return command
}

// diffed is the JSON document of diff.
type diffed struct {
	header
	Other         string           `json:"other"`
	Equal         bool             `json:"equal"` // with --run, of the results
	Changes       []diff.Change    `json:"changes"`
	UnreadWeights int              `json:"unread_weights"`
	Run           *live.Comparison `json:"run,omitempty"`
	Output        *written         `json:"output,omitempty"`
}

func (f *diffFlags) diff(a *app, paths []string, first, second *graph.Model) error {
	a.status.show("comparing")
	result, err := diff.Models(first, second, f.options)
	if err != nil {
		return err
	}
	doc := diffed{header: newHeader(paths[0]), Other: paths[1], Equal: result.Equal(), Changes: document.List(result.Changes), UnreadWeights: result.UnreadWeights}
	if result.UnreadWeights > 0 {
		a.warnf("a data file is missing, so the elements of %s were not compared", console.Count(result.UnreadWeights, "weight"))
	}
	if f.run {
		if doc.Run, err = f.runBoth(a, first, second, result); err != nil {
			return err
		}
		doc.Equal = doc.Run.Equal()
	}
	if f.page.path != "" {
		if doc.Output, err = a.writeDiffPage(f.page, paths, first, second, result); err != nil {
			return err
		}
	}
	if a.json() {
		err = a.writeJSON(doc)
	} else {
		err = f.print(a, result, doc)
	}
	if err == nil && !doc.Equal {
		return errNo
	}
	return err
}

func (f *diffFlags) print(a *app, result *diff.Result, doc diffed) error {
	err := report.Diff(a.out, report.Options{All: f.all}, result)
	if err == nil && doc.Run != nil {
		a.out.Printf("\n")
		err = doc.Run.WriteText(a.out)
	}
	if doc.Output != nil {
		a.printWritten(*doc.Output)
	}
	return err
}

func (a *app) writeDiffPage(page outputFlags, paths []string, first, second *graph.Model, result *diff.Result) (*written, error) {
	titles := []string{filepath.Base(paths[0]), filepath.Base(paths[1])}
	if titles[0] == titles[1] {
		titles = paths
	}
	saved, err := a.writePicture(page, func(w io.Writer) error { return report.DiffPage(w, titles[0], titles[1], first, second, result) })
	return &saved, err
}

// runsOnTarget goes by the flags alone, as a default target is no request to run on it.
func (f *diffFlags) runsOnTarget() bool { return f.target.list != "" || f.target.common.Profile != "" }

func (f *diffFlags) runBoth(a *app, first, second *graph.Model, match *diff.Result) (result *live.Comparison, err error) {
	options, err := f.compare.options(first, live.CompareOptions{Dims: f.shapes.dims, Shapes: f.shapes.shapes, Locate: true, Counterpart: match.Value})
	if err != nil {
		return nil, err
	}
	if f.runsOnTarget() {
		target, err := a.oneTarget(&f.target)
		if err != nil {
			return nil, err
		}
		if _, err := target.WithDefaults(); err != nil {
			return nil, targetFailure(err)
		}
		options.Target = &target
	}
	err = f.compare.runtime.with(func(runtime *live.Runtime) error {
		a.showComparing(runtime)
		result, err = runtime.Compare(context.Background(), first, second, options)
		return err
	})
	return result, err
}
