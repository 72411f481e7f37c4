package cli

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/console"
	"github.com/onnxtool/onnxtool/internal/ops"
)

// foreignExtensions belong to model formats that a user might hope to convert to.
const foreignExtensions = ".tflite .ort .pt .pth .pte .safetensors .gguf .h5 .keras .mlmodel .mlpackage .engine .plan .trt .dlc .xml"

// outputFlags are -o and --dry-run, for every command that writes a model.
type outputFlags struct {
	path   string
	dryRun bool
}

func (o *outputFlags) register(command *cobra.Command) {
	command.Flags().StringVarP(&o.path, "output", "o", "", "write the model to `FILE`, which may be the input")
	command.Flags().BoolVar(&o.dryRun, "dry-run", false, "report what would change, and write nothing")
}

// check is called before the work starts.
func (o *outputFlags) check() error {
	if o.path == "" && !o.dryRun {
		return usagef("name the file to write with -o FILE, or add --dry-run")
	} else if o.path == "-" {
		return usagef("a model cannot go to standard output; name a file with -o FILE")
	} else if extension := strings.ToLower(filepath.Ext(o.path)); slices.Contains(strings.Fields(foreignExtensions), extension) {
		return usagef("-o %s: the result is an ONNX model, not a %s file; end the name in .onnx, .onnxtxt, .textproto or .json", o.path, extension)
	}
	return nil
}

// written describes a saved model in a JSON document.
type written struct {
	Path      string   `json:"path"`
	Bytes     int64    `json:"bytes"`
	DataFiles []string `json:"data_files"`
	DryRun    bool     `json:"dry_run"`
}

// save writes the model as the flags ask, with progress and warnings.
func (a *app) save(m *graph.Model, flags outputFlags, options graph.SaveOptions) (written, error) {
	progress := console.StartProgress(a.log.Writer, "writing "+flags.path)
	options.DryRun = flags.dryRun
	shown := int64(0)
	options.Progress = func(done, total int64) {
		if percent := 100 * done / max(total, 1); percent != shown {
			shown = percent
			progress.Set(fmt.Sprintf("writing %s: %d%% of %s", flags.path, percent, console.Bytes(total)))
		}
	}
	saved, err := m.Save(flags.path, options)
	progress.Stop()
	if saved.MadeExternal {
		a.warnf("the model would reach 2 GiB, so its weights go to external data")
	}
	for _, location := range saved.Missing {
		a.warnf("the data file %q is missing; the result still refers to it, so put it beside the result", location)
	}
	if err == nil && flags.path != "" {
		a.warnOfContexts(m, filepath.Dir(flags.path))
	}
	return written{flags.path, saved.Bytes, append([]string{}, saved.DataFiles...), flags.dryRun}, err
}

// warnOfContexts names the files of EPContext nodes that are not in the folder. A save does not copy them.
func (a *app) warnOfContexts(m *graph.Model, folder string) {
	seen := map[string]bool{"": true}
	for n := range m.Graph().AllNodes() {
		location := ops.ContextFile(n)
		if seen[location] {
			continue
		}
		seen[location] = true
		if _, err := fs.Stat(os.DirFS(folder), path.Clean(location)); err != nil {
			a.warnf("an EPContext node keeps its compiled graph in %q; copy that file beside the result", location)
		}
	}
}

// printWritten ends a text report.
func (a *app) printWritten(w written) {
	switch {
	case w.DryRun:
		a.out.Printf("Dry run: nothing written (it would take %s).\n", console.Bytes(w.Bytes))
	case len(w.DataFiles) == 1:
		a.out.Printf("Wrote %s and %s (%s).\n", w.Path, w.DataFiles[0], console.Bytes(w.Bytes))
	case len(w.DataFiles) > 1:
		a.out.Printf("Wrote %s and %s (%s).\n", w.Path, console.Count(len(w.DataFiles), "data file"), console.Bytes(w.Bytes))
	default:
		a.out.Printf("Wrote %s (%s).\n", w.Path, console.Bytes(w.Bytes))
	}
}
