package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/onnxpb"
)

// foreignExtensions belong to model formats that a user might hope to convert to.
const foreignExtensions = ".tflite .ort .pt .pth .pte .safetensors .gguf .h5 .keras .mlmodel .mlpackage .engine .plan .trt .dlc .xml"

// outputFlags are -o and --dry-run, for every command that writes a file.
type outputFlags struct {
	path   string
	dryRun bool
}

func (o *outputFlags) register(command *cobra.Command) {
	o.registerAs(command, "write the model to `FILE`, which may be the input")
}

// registerAs is register for a command that writes something else.
func (o *outputFlags) registerAs(command *cobra.Command, usage string) {
	command.Flags().FuncP("output", "o", usage, func(path string) error {
		if o.path != "" { // as when --output stands for extract's --outputs
			return errors.New("the file to write is named twice")
		}
		o.path = path
		return nil
	})
	command.Flags().BoolVar(&o.dryRun, "dry-run", false, "do all the work, and write nothing")
}

// numbered returns the flags for one of several models: OUT.2.onnx for OUT.onnx.
func (o *outputFlags) numbered(number int) outputFlags {
	own := *o
	if extension := filepath.Ext(o.path); o.path != "" {
		own.path = fmt.Sprintf("%s.%d%s", strings.TrimSuffix(o.path, extension), number, extension)
	}
	return own
}

// warnOfLeftovers names the numbered files, from one number on, that would pass for more of what was just written.
func (a *app) warnOfLeftovers(o outputFlags, number int) {
	var paths []string
	for ; !o.dryRun; number++ {
		path := o.numbered(number).path
		if _, err := os.Stat(path); err != nil {
			break
		}
		paths = append(paths, path)
	}
	if len(paths) > 0 {
		a.warnf("not part of this result, and left as found: %s; remove what an earlier run wrote, so that it is not run with the new", strings.Join(paths, ", "))
	}
}

// check is called before the work on a model that is to be written.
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
	all, err := a.saveAll([]graph.Output{{Model: m, Path: flags.path}}, flags, options)
	if err != nil {
		return written{}, err
	}
	return all[0], nil
}

// saving begins a save on the status line, and adds to its options what the flags ask for.
func (a *app) saving(flags outputFlags, options graph.SaveOptions) graph.SaveOptions {
	a.status.show("writing " + flags.path)
	options.DryRun = flags.dryRun
	shown := int64(0)
	options.Progress = func(done, total int64) {
		if percent := 100 * done / max(total, 1); percent != shown {
			shown = percent
			a.status.update(fmt.Sprintf("writing %s: %d%% of %s", flags.path, percent, console.Bytes(total)))
		}
	}
	return options
}

// saveAll writes all the models or none.
func (a *app) saveAll(outputs []graph.Output, flags outputFlags, options graph.SaveOptions) ([]written, error) {
	results, err := graph.SaveAll(outputs, a.saving(flags, options))
	var all []written
	for i, saved := range results {
		if saved.MadeExternal {
			a.warnf("the model would reach 2 GiB, so its weights go to external data")
		}
		for _, location := range saved.Missing {
			a.warnf("the data file %q is missing; the result still refers to it, so put it beside the result", location)
		}
		a.warnOfLosses(outputs[i].Model, outputs[i].Path)
		all = append(all, written{outputs[i].Path, saved.Bytes, append([]string{}, saved.DataFiles...), flags.dryRun})
	}
	return all, err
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

// warnOfLosses names what a text format has no way to say.
func (a *app) warnOfLosses(m *graph.Model, path string) {
	format := onnxpb.FormatOf(path)
	if format == onnxpb.Binary {
		return
	}
	data, err := m.Marshal(onnxpb.Binary) // unlike Proto, it leaves external weights on disk
	if err != nil {
		return
	}
	if message, err := onnxpb.Unmarshal(data, onnxpb.Binary); err == nil {
		if dropped := onnxpb.Dropped(message, format); len(dropped) > 0 {
			a.warnf("this serialisation leaves out %s", strings.Join(dropped, ", "))
		}
	}
}
