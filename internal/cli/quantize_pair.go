package cli

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/onnxtool/onnxtool/decoder"
	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/quantize"
	"github.com/onnxtool/onnxtool/report"
)

// pairFolder returns the folder of the decoder that a path names, or "" for anything else.
func pairFolder(path string) string {
	if filepath.Base(path) == decoder.ManifestFile {
		return filepath.Dir(path)
	} else if info, err := os.Stat(filepath.Join(path, decoder.ManifestFile)); err == nil && !info.IsDir() {
		return path
	}
	return ""
}

// refuseStage keeps one graph of a pair from being quantized alone, on ranges that the other would not share.
func refuseStage(path string) error {
	folder := filepath.Dir(path)
	if m, err := decoder.ReadManifest(folder); err == nil && slices.Contains(slices.Concat(m.Prefill.Files, m.Decode.Files), filepath.Base(path)) {
		return usagef("%s is one graph of a decoder, whose graphs must share weights and ranges; name its folder, %s", path, folder)
	}
	return nil
}

func (f *quantizeFlags) runPair(a *app, path, folder string, target epcompat.Target) error {
	if namesOneFile(folder, f.output.path) && f.output.path != "" {
		return usagef("-o %s would replace the float graphs; name another folder", f.output.path)
	}
	p, err := decoder.Open(folder)
	if err != nil {
		return err
	}
	defer p.Close()
	if !f.feed.given() {
		return failure{statusFailed, "no-samples", errors.New("quantizing needs real text: save the tokens of 32 or so passages with numpy.save, " +
			"a file each, and name their folder with --feed")}
	}
	o := f.options
	if o.Samples, err = p.OpenSamples(f.feed.sources...); err != nil {
		return err
	}
	o.Progress = a.status.follow()
	var result *quantize.PairResult
	err = f.runtime.with(func(runtime *live.Runtime) error {
		result, err = quantize.RunPair(context.Background(), runtime, p, target, o)
		return err
	})
	if err != nil {
		return quantizeFailure(err)
	}
	var genAI *decoder.GenAIOptions
	if decoder.HasGenAI(folder) {
		if _, err := result.Pair.SaveGenAI(f.output.path, decoder.GenAIOptions{DryRun: true}); err != nil {
			a.warnf("genai_config.json is left out: %s", decoderFailure(err))
		} else {
			genAI = &decoder.GenAIOptions{Target: &target, Tokenizer: folder}
		}
	}
	return f.deliverPair(a, path, result, genAI)
}

// deliverPair is deliver for a pair. The gates apply to each of its graphs.
func (f *quantizeFlags) deliverPair(a *app, path string, result *quantize.PairResult, genAI *decoder.GenAIOptions) (err error) {
	var saved quantizeDelivered
	if result.Failure == nil {
		if saved.Output, err = a.savePair(result.Pair, f.output, genAI); err == nil {
			err = f.writeChoices(result.Choices)
		}
		if err != nil {
			return err
		}
	}
	passed := true
	for _, placement := range result.Placements {
		passed = f.gates.Judge(placement) && passed
	}
	a.warnAll(result.Warnings)
	if err = a.writeJSON(newHeader(path), result, saved); err == nil && !a.json() {
		if err = a.printQuantizedPair(path, result); saved.Output != nil {
			a.printPairWritten(result.Pair, *saved.Output)
		}
	}
	return a.endQuantize(result.Failure, passed, err)
}

func (a *app) printQuantizedPair(path string, result *quantize.PairResult) error {
	p := result.Pair
	a.out.Printf("%s in %s, for %s\n\n", path, result.Precision, result.Placement.Target.Label())
	err := result.WriteText(a.out)
	a.out.Printf("\n")
	a.printPairFiles(p, func(file string) *epcompat.Report { return result.Placements[file] })
	a.out.Printf("\n")
	for _, file := range p.Files() {
		if r := result.Placements[file]; r.Verdict() != epcompat.Whole || len(r.Hazards)+len(r.GatesMissed) > 0 {
			err = errors.Join(err, report.Compat(a.out, report.Options{Model: file}, r))
			a.out.Printf("\n")
		}
	}
	a.out.Printf("The caches hold %s (%s in all).\n", p.Caches[0].Type, console.Bytes(p.CacheBytes()))
	if !result.Placement.Live {
		a.out.Printf("The placement is predicted; --verify runs the graphs on the real provider.\n")
	}
	return err
}
