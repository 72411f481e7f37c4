package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/runtime/probe"
	"github.com/onnxtool/onnxtool/live"
)

// defaultNetworks is how many networks --time asks about: 25 rounds of the grammar.
const defaultNetworks = 3000

type probeTimeDocument struct {
	header
	SoC   string `json:"soc"`
	Cases int    `json:"case_count"`
	probe.TimeScore
	Fitted  *probe.TimeScore `json:"fitted,omitempty"`
	Results []probe.Result   `json:"results,omitempty"`
	Output  *written         `json:"output,omitempty"`
}

// probeTime compares a profile's times with the compiler's estimates, and fits new ones.
func (a *app) probeTime(ctx context.Context, f *probeFlags, paths []string) error {
	var s probeSubject
	if err := a.probeSubject(f, &s); err != nil {
		return err
	}
	if err := probe.CheckTimed(s.profile); err != nil {
		return usagef("--time: %w", err)
	}
	var networks []probe.Case
	samples, err := probe.NewSamples(s.profile)
	if err == nil && (len(paths) == 0 || f.output.path != "") { // a few models cannot give all prices
		a.status.show("drawing networks")
		networks, err = probe.Networks(s.target, cmp.Or(f.selection.Sample, defaultNetworks), f.selection.Seed)
	}
	if err != nil {
		return err
	}
	if f.list {
		return a.listCases(networks)
	}
	err = f.runtime.with(func(runtime *live.Runtime) error {
		setup := fmt.Sprintf("ONNX Runtime %s, %v, time", runtime.Version(), s.provider)
		return a.withJournal(f, setup, func(journal *probe.Journal) error {
			run := probe.TimeRun{Runtime: runtime, Target: s.target, Journal: journal}
			if err := a.timeModels(ctx, run, paths, f.output.path != "", samples); err != nil {
				return err
			}
			run.Progress = func(done int) { a.status.update(fmt.Sprintf("network %d of %d", done+1, len(networks))) }
			return run.Do(ctx, lists.Map(networks, probe.SubjectOf), samples)
		})
	})
	if err != nil {
		return err
	} else if len(samples.Results) == 0 {
		return errors.New("the compiler takes none of the models whole, and only those have a time; see `onnxtool fit`")
	}
	return a.reportProbeTime(f, &s, samples)
}

func (a *app) timeModels(ctx context.Context, run probe.TimeRun, paths []string, cut bool, samples *probe.Samples) error {
	for i, path := range paths {
		a.status.update(fmt.Sprintf("model %d of %d, %s", i+1, len(paths), path))
		m, err := graph.Open(path)
		if err != nil {
			return err
		}
		subjects, err := probe.Subjects(path, m, cut)
		if err == nil {
			err = run.Do(ctx, subjects, samples)
		}
		if err := errors.Join(err, m.Close()); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}

func (a *app) reportProbeTime(f *probeFlags, s *probeSubject, samples *probe.Samples) error {
	d := probeTimeDocument{header: newHeader(""), SoC: s.profile.Chip.Name, Cases: len(samples.Results), TimeScore: samples.Score()}
	if f.all {
		d.Results = samples.Results
	}
	if f.output.path != "" {
		a.status.show("fitting the prices")
		fitted, err := samples.Fit()
		if err == nil {
			d.Output, err = f.write(fitted)
		}
		if err != nil {
			return err
		}
		d.Fitted = new(samples.Score())
	}
	if !a.json() {
		a.printProbeTime(&d)
	}
	return a.writeJSON(d)
}

func (a *app) printProbeTime(d *probeTimeDocument) {
	if d.Results != nil {
		table := &console.Table{Align: "rr"}
		table.Header("estimated µs", "predicted", "case", "form")
		for _, r := range d.Results {
			table.Row(console.Number(r.Microseconds), console.Number(int64(r.Predicted)), cmp.Or(r.DType, r.Op), r.Form)
		}
		a.out.Table(table)
	}
	line := func(prices string, score probe.TimeScore) {
		a.out.Printf("  %s: the median is %s off, and %s are within a factor of two\n", prices, console.Percent(score.MedianError), console.Percent(score.WithinTwo))
	}
	a.out.Printf("%s: Qualcomm's estimates for %s\n", console.Bold(d.SoC), console.Count(d.Cases, "case"))
	line("the profile's prices", d.TimeScore)
	if d.Fitted != nil {
		line("those fitted to them", *d.Fitted)
	}
	if d.Output != nil && !d.Output.DryRun {
		a.out.Printf("wrote %s; use it with --profile\n", d.Output.Path)
	}
}
