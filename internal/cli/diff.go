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
	alone    bool // there is one model
	page     outputFlags
	shapes   shapeFlags
	target   targetFlags
	compare  compareFlags
	outputs  []string
	gates    live.AccuracyGates
}

func diffCommand(a *app) *cobra.Command {
	var f diffFlags
	command := &cobra.Command{
		Use:   "diff A [B]",
		Short: "Show how two models differ, in structure or in results",
		Long: `Show how two models differ. Nodes are matched by structure, so the names and
the order of inner nodes and values do not matter.

--run also runs both, and gives the SQNR, the cosine and the top-1 agreement of each output,
and the inner values that cause most of the error. With one model and --ep, it compares that
provider's results with the CPU's.

The exit status is 1 if the models differ. With --run, their results decide: in float32 each
element counts, and in float16, quantized or on a provider the error of the whole output, unless
you set a gate or a tolerance. With --ep it is also 1 if that provider takes no node of B.`,
		Example: `  onnxtool diff old.onnx new.onnx
  onnxtool diff old.onnx new.onnx -o changes.html
  onnxtool diff model.onnx fp16.onnx --run
  onnxtool diff model.onnx int8.onnx --run --feed samples/ --outputs logits --min-top1 99%
  onnxtool diff model.onnx --run --ep qnn --feed samples/`,
		Args: models(1, 2),
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 1 && !f.runsOnTarget() {
				return usagef("diff needs 2 model files, or one and --ep, to compare that provider with the CPU")
			}
			f.run = f.run || len(args) == 1
			for _, flag := range []string{"ep", "profile", "feed", "rtol", "atol", "seed", "dim", "shape", "outputs", "min-sqnr", "min-cosine", "min-top1"} {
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
			f.alone = len(args) == 1
			return a.withTwoModels([]string{args[0], args[len(args)-1]}, f.diff)
		},
	}
	flags := command.Flags()
	flags.BoolVar(&f.options.Names, "names", false, "count another name for an inner node or value as a change")
	flags.BoolVar(&f.all, "all", false, "list every change, not only the first few of each kind")
	flags.BoolVar(&f.run, "run", false, "run both in ONNX Runtime on the same inputs (B on --ep, if given), and name the values that cause the error")
	flags.StringSliceVar(&f.outputs, "outputs", nil, "with --run, compare only these `NAMES`, in which * stands for any text")
	registerAccuracyGates(command, &f.gates)
	f.page.registerAs(command, "also draw the changes, and with --run the error, on a page, `FILE`.html")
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
	var values []diff.Culprit
	if f.run {
		if doc.Run, err = f.runBoth(a, first, second, result); err != nil {
			return err
		}
		doc.Equal, values = doc.Run.Equal(), doc.Run.Values
	}
	if f.page.path != "" {
		if doc.Output, err = a.writeDiffPage(f.page, paths, first, second, result, values); err != nil {
			return err
		}
	}
	if err = a.writeJSON(doc); err == nil && !a.json() {
		err = f.print(a, result, doc)
	}
	if err == nil && !doc.Equal {
		return errNo
	}
	return err
}

func (f *diffFlags) print(a *app, result *diff.Result, doc diffed) error {
	var err error
	if doc.Run != nil {
		if err = doc.Run.WriteText(a.out); !f.alone {
			a.out.Printf("\n")
		}
	}
	if err == nil && !f.alone {
		err = report.Diff(a.out, report.Options{All: f.all}, result)
	}
	if doc.Output != nil {
		a.printWritten(*doc.Output)
	}
	return err
}

func (a *app) writeDiffPage(page outputFlags, paths []string, first, second *graph.Model, result *diff.Result, values []diff.Culprit) (*written, error) {
	titles := []string{filepath.Base(paths[0]), filepath.Base(paths[1])}
	if titles[0] == titles[1] {
		titles = paths
	}
	saved, err := a.writePicture(page, func(w io.Writer) error {
		return report.DiffPage(w, titles[0], titles[1], first, second, result, values)
	})
	return &saved, err
}

// runsOnTarget goes by the flags alone, as a default target is no request to run on it.
func (f *diffFlags) runsOnTarget() bool { return f.target.list != "" || f.target.common.Profile != "" }

func (f *diffFlags) runBoth(a *app, first, second *graph.Model, match *diff.Result) (result *live.Comparison, err error) {
	options, err := f.compare.options(first, live.CompareOptions{
		Dims: f.shapes.dims, Shapes: f.shapes.shapes, Outputs: f.outputs, Gates: f.gates, Overall: true,
		Locate: true, Rank: true, RankAlways: f.page.path != "", Counterpart: match.Value, Progress: a.status.follow(),
	})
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
		result, err = runtime.Compare(context.Background(), first, second, options)
		return err
	})
	return result, err
}
