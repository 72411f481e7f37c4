package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/atomicfile"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/quantize"
	"github.com/onnxtool/onnxtool/report"
)

type quantizeFlags struct {
	output               outputFlags
	targets              targetFlags
	shapes               shapeFlags
	feed                 feedFlags
	runtime              runtimeFlags
	gates                epcompat.Gates
	options              quantize.Options
	choices, saveChoices string
}

func quantizeCommand(a *app) *cobra.Command {
	var f quantizeFlags
	command := &cobra.Command{
		Use:   "quantize MODEL --feed SAMPLES --ep PROVIDER -o OUT",
		Short: "Make the most accurate quantized model that the chip takes whole",
		Long: `Fit a float model to a target, calibrate it on real samples, and write standard QDQ with the
same inputs and outputs. It needs ONNX Runtime, but not the chip.

  w8a16  8-bit weights and 16-bit activations; the default where the target has it
  w8a8   8 bits for both, and 16 for the activations that need them
  w4a16  4-bit weights by block, for language models

MODEL may be the folder that onnxtool decoder wrote. The samples are then sequences of tokens, and OUT is a folder.

An eighth of the samples is held out to check the result. If it is rubbish, would not load,
or misses --min-sqnr or --verify, nothing is written and the exit status is 1.`,
		Example: `  onnxtool quantize model.onnx --feed samples/ --ep qnn --dim batch=1 -o model.q.onnx
  onnxtool quantize model.onnx --feed samples/ --ep qnn --soc QCS6490 --precision w8a8 -o model.q.onnx
  onnxtool quantize model.onnx --feed samples/ --ep qnn --min-sqnr 25 --save-choices mix.json -o model.q.onnx
  onnxtool quantize out --feed tokens/ --ep qnn -o out.q
  onnxtool quantize model.onnx --feed samples/ --ep cpu --pin '/head/*=float' -o model.q.onnx`,
		Args: models(1, 1),
		RunE: func(_ *cobra.Command, args []string) error { return f.run(a, args) },
	}
	f.output.register(command)
	f.feed.register(command, "calibrate on")
	f.targets.registerOne(command)
	f.shapes.register(command)
	flags := command.Flags()
	flags.Func("precision", "the bits of weights and activations: `w8a16|w8a8|w4a16`", func(text string) (err error) {
		f.options.Precision, err = quantize.ParsePrecision(text)
		return err
	})
	flags.Func("min-sqnr", "find the cheapest mix at which every output has `DB` decibels", f.setMinSQNR)
	flags.Func("pin", "fix the precision of a node, a value or an operator, as `NAME=w8a16`; also w16a16 or float; * matches any text (repeatable)", f.addPin)
	flags.StringVar(&f.choices, "choices", "", "give the nodes the precisions that --save-choices wrote to `FILE`")
	flags.StringVar(&f.saveChoices, "save-choices", "", "write each node's precision to `FILE`")
	flags.BoolVar(&f.options.Quick, "quick", false, "only calibrate: several times quicker, and less accurate")
	flags.BoolVar(&f.options.Verify, "verify", false, "also run the result on the real provider, and write nothing if it is wrong there")
	registerGates(command, &f.gates)
	f.runtime.register(command)
	complete(command, "precision", oneOf("w8a16", "w8a8", "w4a16"))
	return command
}

func (f *quantizeFlags) setMinSQNR(text string) (err error) {
	f.options.MinSQNR, err = strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(strings.ToLower(text), "db")), 64)
	if err != nil || !(f.options.MinSQNR > 0) || math.IsInf(f.options.MinSQNR, 0) {
		return errors.New("write a positive number of decibels, such as 30")
	}
	return nil
}

func (f *quantizeFlags) addPin(text string) error {
	at := strings.LastIndex(text, "=")
	if at <= 0 {
		return errors.New("write a name and a precision, as in --pin Softmax=w8a16")
	}
	precision, err := quantize.ParsePrecision(text[at+1:])
	f.options.Pins = append(f.options.Pins, quantize.Pin{Nodes: text[:at], Precision: precision})
	return err
}

func (f *quantizeFlags) run(a *app, paths []string) error {
	folder, checkOutput := pairFolder(paths[0]), f.output.check
	if folder != "" {
		checkOutput = f.output.checkForPair
	}
	if err := errors.Join(checkOutput(), f.checkPlaces(paths[0], folder != ""), refuseStage(paths[0])); err != nil {
		return err
	}
	target, err := a.oneTarget(&f.targets)
	if err != nil {
		return err
	}
	if f.choices != "" {
		data, err := os.ReadFile(f.choices)
		if err == nil {
			f.options.Choices, err = quantize.ParseChoices(data)
		}
		if err != nil {
			return fmt.Errorf("--choices %s: %w", f.choices, err)
		}
	}
	f.options.Dims, f.options.Shapes = f.shapes.dims, f.shapes.shapes
	tuneCollector(hastenCollections)
	if folder != "" {
		return exitStatus(a.report(paths[0], f.runPair(a, paths[0], folder, target)))
	}
	return a.eachModel(paths, func(a *app, path string, m *graph.Model) error {
		result, err := f.quantize(a, m, target)
		if err != nil {
			return quantizeFailure(err)
		}
		return f.deliver(a, path, result)
	})
}

// checkPlaces refuses before the work what could not be written after it, or only at the cost of another file.
func (f *quantizeFlags) checkPlaces(model string, pair bool) error {
	if err := f.output.checkFolder(); err != nil && !pair {
		return err
	} else if f.saveChoices == "" {
		return nil
	}
	path, extension := f.saveChoices, strings.ToLower(filepath.Ext(f.saveChoices))
	if namesOneFile(path, model) || namesOneFile(path, f.output.path) || pairFolder(path) != "" || extension == ".onnx" || extension == ".data" {
		return usagef("--save-choices %s would replace a model or its weights; name another file", path)
	}
	if info, err := os.Stat(path); err == nil && (info.IsDir() || extension != ".json" && info.Size() > 0 && !holdsChoices(path)) {
		return usagef("--save-choices %s would replace something that is no file of choices; name another file", path)
	}
	if pair && namesOneFile(filepath.Dir(path), f.output.path) {
		return nil
	}
	return (&outputFlags{path, f.output.dryRun}).checkFolder()
}

func holdsChoices(path string) bool {
	const most = 64 << 20 // it may be a model's weights
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, most)) // a part does not parse
	_, err = quantize.ParseChoices(data)
	return err == nil
}

// namesOneFile also knows two spellings of a file that is not there yet.
func namesOneFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	if errA == nil && errB == nil {
		return os.SameFile(first, second)
	}
	a, errA = filepath.Abs(a)
	b, errB = filepath.Abs(b)
	return errA == nil && errB == nil && a == b
}

func (f *quantizeFlags) quantize(a *app, m *graph.Model, target epcompat.Target) (result *quantize.Result, err error) {
	o := f.options
	if err := quantize.Check(m, target, o); !errors.Is(err, quantize.ErrNoSamples) || !f.feed.given() {
		return nil, err
	}
	if o.Samples, err = f.feed.open(m); err != nil {
		return nil, err
	}
	o.Progress = a.status.follow()
	err = f.runtime.with(func(runtime *live.Runtime) error {
		result, err = quantize.Run(context.Background(), runtime, m, target, o)
		return err
	})
	return result, err
}

func quantizeFailure(err error) error {
	switch {
	case errors.Is(err, quantize.ErrOption):
		return usagef("%s", strings.TrimPrefix(err.Error(), quantize.ErrOption.Error()+": "))
	case errors.Is(err, quantize.ErrNoSamples):
		return failure{statusFailed, "no-samples", fmt.Errorf("%w; save 32 or so with numpy.savez, a file each, and name their folder with --feed", err)}
	case errors.Is(err, quantize.ErrQuantized):
		return failure{statusFailed, "already-quantized", err}
	case errors.Is(err, quantize.ErrNothingToQuantize):
		return failure{statusFailed, "nothing-to-quantize", err}
	}
	return targetFailure(err)
}

type quantizeDelivered struct {
	Output *written `json:"output,omitempty"`
}

func (a *app) warnAll(warnings []string) {
	for _, warning := range warnings {
		a.warnf("%s", warning)
	}
}

// deliver saves the result unless it has failed, and reports either way.
func (f *quantizeFlags) deliver(a *app, path string, result *quantize.Result) (err error) {
	a.warnAll(result.Warnings)
	var saved quantizeDelivered
	if result.Failure == nil {
		if saved.Output, err = f.save(a, result); err != nil {
			return err
		}
	}
	passed := f.gates.Judge(result.Placement)
	if err = a.writeJSON(newHeader(path), result, saved); err == nil && !a.json() {
		if err = a.printQuantized(path, result); saved.Output != nil {
			a.printWritten(*saved.Output)
		}
	}
	return a.endQuantize(result.Failure, passed, err)
}

func (a *app) endQuantize(failed *quantize.Failure, passed bool, err error) error {
	if failed != nil {
		err = errors.Join(err, a.flush())
		a.log.Printf("%s nothing was written: %s\n", console.Bad("onnxtool:"), failed.Message)
	}
	if err == nil && (!passed || failed != nil) {
		return errNo
	}
	return err
}

func (a *app) printQuantized(path string, result *quantize.Result) error {
	p := result.Placement
	a.out.Printf("%s in %s, for %s\n\n", path, result.Precision, p.Target.Label())
	err := result.WriteText(a.out)
	a.out.Printf("\n")
	if p.Verdict() != epcompat.Whole || len(p.Hazards)+len(p.GatesMissed) > 0 {
		err = errors.Join(err, report.Compat(a.out, report.Options{Model: "The result"}, p))
		a.out.Printf("\n")
	} else if p.Live {
		a.out.Printf("The result is %s on the real provider.\n", console.Good("whole"))
	} else {
		a.out.Printf("The result is predicted to be %s; --verify runs it on the real provider.\n", console.Good("whole"))
	}
	return err
}

func (f *quantizeFlags) save(a *app, result *quantize.Result) (*written, error) {
	saved, err := a.save(result.Model, f.output, graph.SaveOptions{})
	if err != nil {
		return nil, err
	}
	return &saved, f.writeChoices(result.Choices)
}

func (f *quantizeFlags) writeChoices(choices *quantize.Choices) error {
	if f.saveChoices == "" || f.output.dryRun {
		return nil
	}
	data, err := choices.Marshal()
	if err == nil {
		err = atomicfile.WriteBytes(f.saveChoices, data)
	}
	if err != nil {
		return fmt.Errorf("%s is written, but not the choices: %w", f.output.path, err)
	}
	return nil
}
