package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/onnxtool/onnxtool/decoder"
	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/fit"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/live"
)

type decoderFlags struct {
	output   outputFlags
	targets  targetFlags
	shapes   shapeFlags
	gates    epcompat.Gates
	runtime  runtimeFlags
	options  decoder.Options
	first    string
	noVerify bool
	genAI    bool
}

// defaultPrefill is the number of tokens in a call of prefill.onnx, unless the context is smaller.
const defaultPrefill = 64

func decoderCommand(a *app) *cobra.Command {
	var f decoderFlags
	command := &cobra.Command{
		Use:   "decoder MODEL --context N -o FOLDER",
		Short: "Give a language or speech model a cache of a fixed size",
		Long: `Turn a decoder whose cache grows into prefill.onnx, for the prompt, and decode.onnx, for each
token after it. Both have fixed shapes and read one data file; decoder.json describes them.
With --ep they are fitted to that target.

If ONNX Runtime is installed, some steps are compared with the original's first. The exit
status is 1 if the model is refused, the results differ, a graph would not load or a gate is missed.`,
		Example: `  onnxtool decoder model.onnx --context 1024 --prefill 64 --ep qnn -o out
  onnxtool decoder model.onnx --context 4096 --max-size 1GB --apart embedding,head --ep qnn -o out
  onnxtool decoder decoder_model_merged.onnx --context 448 --prefill 4 --dim encoder_sequence_length=1500 --ep qnn -o out`,
		Args: models(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			if !command.Flags().Changed("prefill") {
				f.options.Prefill = min(defaultPrefill, f.options.Context)
			}
			return f.run(a, args)
		},
	}
	flags := command.Flags()
	flags.Int64Var(&f.options.Context, "context", 0, "give each cache room for `N` tokens, of prompt and answer together")
	flags.Int64Var(&f.options.Prefill, "prefill", defaultPrefill, "let prefill.onnx take `N` tokens in a call")
	f.output.registerAs(command, "write the files into `FOLDER`")
	flags.Func("dim", "give another named dim a size, as `NAME=SIZE` (repeatable)", f.shapes.addDim)
	flags.StringVar(&f.first, "first", "", "take the caches of cross-attention from the export for the first step, such as decoder_model.onnx, in `FILE`")
	flags.Func("max-size", "split the layers into parts with at most `SIZE` of weights each, as in 1GB", byteSizeFlag(&f.options.Parts.MaxSize))
	flags.Func("apart", "give these a part of their own: `embedding,head`", f.addApart)
	complete(command, "apart", oneOf("embedding", "head"))
	f.targets.registerOne(command)
	flags.Func("allow", "also fit with rewrites of this `KIND`: approximate", func(kind string) error {
		f.options.Allow = append(f.options.Allow, fit.Kind(kind))
		return nil
	})
	complete(command, "allow", oneOf("approximate"))
	flags.BoolVar(&f.genAI, "genai", false, "also write genai_config.json, and what else onnxruntime-genai needs to drive the graphs")
	registerGates(command, &f.gates)
	flags.BoolVar(&f.noVerify, "no-verify", false, "do not compare with the original in ONNX Runtime")
	f.runtime.register(command)
	return command
}

func (f *decoderFlags) addApart(list string) error {
	for word := range strings.SplitSeq(list, ",") {
		switch strings.ToLower(strings.TrimSpace(word)) {
		case "embedding":
			f.options.Parts.Embedding = true
		case "head":
			f.options.Parts.Head = true
		default:
			return errors.New("write embedding, head, or both with a comma between them")
		}
	}
	return nil
}

func (f *decoderFlags) check() error {
	if f.options.Context == 0 {
		return usagef("say how many tokens the cache is to hold, as in --context 1024")
	}
	return f.output.checkForPair()
}

func (o *outputFlags) checkForPair() error {
	if o.path == "" && !o.dryRun {
		return usagef("name the folder to write into with -o FOLDER, or add --dry-run")
	}
	info, err := os.Stat(o.path)
	if err == nil && !info.IsDir() || err != nil && (o.path == "-" || filepath.Ext(o.path) == ".onnx") {
		return usagef("-o %s: the result is several files, so name a folder", o.path)
	}
	return nil
}

func (f *decoderFlags) run(a *app, paths []string) error {
	if err := f.check(); err != nil {
		return err
	}
	if f.targets.given() {
		target, err := a.oneTarget(&f.targets)
		if err != nil {
			return err
		}
		f.options.Target = &target
	} else if f.gates.MinCoverage != nil || f.gates.MaxPartitions != nil {
		return usagef("a gate needs a target, as in --ep qnn")
	}
	f.options.Dims, f.options.Progress = f.shapes.dims, a.status.follow()
	if f.first == "" {
		return a.eachModel(paths, f.convert)
	}
	return a.withTwoModels([]string{paths[0], f.first}, func(a *app, paths []string, m, first *graph.Model) error {
		f.options.First = first
		return f.convert(a, paths[0], m)
	})
}

type decoderDelivered struct {
	Verified *decoder.Verification `json:"verified,omitempty"`
	Output   written               `json:"output"`
}

func (f *decoderFlags) convert(a *app, path string, m *graph.Model) error {
	f.options.EndTokens = decoder.EndTokens(filepath.Dir(path))
	result, err := decoder.Convert(context.Background(), m, f.options)
	if err != nil {
		return decoderFailure(err)
	}
	if err := f.spareOriginals(path, result.Files()); err != nil {
		return err
	}
	passed := true
	for _, fitted := range result.Fitted {
		passed = f.gates.Judge(fitted.Placement()) && fitted.Placement().Loads != epcompat.No && passed
		for _, warning := range fitted.After.Warnings {
			a.warnOncef("%s", warning)
		}
	}
	var d decoderDelivered
	if d.Verified, err = f.verify(a, result); err != nil {
		return err
	}
	var genAI *decoder.GenAIOptions
	if f.genAI {
		genAI = &decoder.GenAIOptions{Target: f.options.Target, Tokenizer: filepath.Dir(path)}
	}
	saved, err := a.savePair(&result.Pair, f.output, genAI)
	if err != nil {
		return err
	}
	d.Output = *saved
	if err = a.writeJSON(newHeader(path), result, d); err == nil && !a.json() {
		err = a.printDecoder(path, result, d)
	}
	if err == nil && !passed {
		return errNo
	}
	return err
}

func (f *decoderFlags) spareOriginals(path string, files []string) error {
	for _, file := range files {
		if !f.output.dryRun && spareSources([]string{path, f.first}, filepath.Join(f.output.path, file)) != nil {
			return usagef("the result would replace the original %s in %s; name another folder with -o", file, f.output.path)
		}
	}
	return nil
}

// savePair writes nothing if genAI, which may be nil, cannot be served.
func (a *app) savePair(p *decoder.Pair, flags outputFlags, genAI *decoder.GenAIOptions) (*written, error) {
	if genAI != nil {
		if _, err := p.SaveGenAI(flags.path, decoder.GenAIOptions{DryRun: true}); err != nil {
			return nil, decoderFailure(err)
		}
	}
	saved, err := p.Save(flags.path, a.saving(flags, graph.SaveOptions{}))
	if err != nil {
		return nil, err
	}
	if genAI != nil && !flags.dryRun {
		paths, err := p.SaveGenAI(flags.path, *genAI)
		if err != nil {
			return nil, fmt.Errorf("the graphs are written, but not all that onnxruntime-genai needs: %w", err)
		}
		saved.DataFiles = append(saved.DataFiles, paths...)
	}
	return &written{flags.path, saved.Bytes, saved.DataFiles, flags.dryRun}, nil
}

// verify gives nil without a runtime, unless one was named.
func (f *decoderFlags) verify(a *app, result *decoder.Result) (v *decoder.Verification, err error) {
	if f.noVerify {
		return nil, nil
	}
	err = f.runtime.with(func(runtime *live.Runtime) error {
		v, err = result.Verify(context.Background(), runtime, f.options.Progress)
		return err
	})
	switch {
	case errors.Is(err, live.ErrNotFound) && f.runtime.Library == "":
		a.warnf("ONNX Runtime was not found, so the result was not compared with the original")
		return nil, nil
	case errors.Is(err, decoder.ErrDiffers):
		return nil, failure{statusNo, "verification-failed", fmt.Errorf("%w; nothing was written", err)}
	case err != nil:
		return nil, fmt.Errorf("%w; nothing was written, and --no-verify skips this comparison", err)
	}
	return v, nil
}

func decoderFailure(err error) error {
	switch {
	case errors.Is(err, decoder.ErrOption):
		return usagef("%s", strings.TrimPrefix(err.Error(), decoder.ErrOption.Error()+": "))
	case errors.Is(err, decoder.ErrRefused):
		return failure{statusNo, "refused", err}
	}
	return targetFailure(err)
}
