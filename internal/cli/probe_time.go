package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/onnxtool/onnxtool/internal/base/console"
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
func (a *app) probeTime(ctx context.Context, f *probeFlags) error {
	var s probeSubject
	if err := a.probeSubject(f, &s); err != nil {
		return err
	}
	if err := probe.CheckTimed(s.profile); err != nil {
		return usagef("--time: %w", err)
	}
	a.status.show("drawing networks")
	cases, err := probe.Networks(s.target, cmp.Or(f.selection.Sample, defaultNetworks), f.selection.Seed)
	if err != nil {
		return err
	}
	if f.list {
		return a.listCases(cases)
	}
	var results []probe.Result
	err = f.runtime.with(func(runtime *live.Runtime) error {
		setup := fmt.Sprintf("ONNX Runtime %s, %v, time", runtime.Version(), s.provider)
		return a.withJournal(f, setup, func(journal *probe.Journal) (err error) {
			run := probe.TimeRun{Runtime: runtime, Target: s.target, Journal: journal, Progress: func(done int) {
				a.status.update(fmt.Sprintf("network %d of %d", done+1, len(cases)))
			}}
			results, err = run.Do(ctx, cases)
			return err
		})
	})
	if err != nil {
		return err
	}
	return a.reportProbeTime(f, &s, results)
}

func (a *app) reportProbeTime(f *probeFlags, s *probeSubject, results []probe.Result) error {
	samples, err := probe.SamplesOf(s.profile, results)
	if err != nil {
		return err
	}
	d := probeTimeDocument{header: newHeader(""), SoC: s.profile.Chip.Name, Cases: len(results), TimeScore: samples.Score()}
	if f.all {
		d.Results = results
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
		table := &console.Table{Align: "r"}
		table.Header("cycles", "dtype", "form")
		for _, r := range d.Results {
			table.Row(console.Number(r.Cycles), r.DType, r.Form)
		}
		a.out.Table(table)
	}
	line := func(prices string, score probe.TimeScore) {
		a.out.Printf("  %s: the median is %s off, and %s are within a factor of two\n", prices, console.Percent(score.MedianError), console.Percent(score.WithinTwo))
	}
	a.out.Printf("%s: Qualcomm's estimates for %s\n", console.Bold(d.SoC), console.Count(d.Cases, "network"))
	line("the profile's prices", d.TimeScore)
	if d.Fitted != nil {
		line("those fitted to them", *d.Fitted)
	}
	if d.Output != nil && !d.Output.DryRun {
		a.out.Printf("wrote %s; use it with --profile\n", d.Output.Path)
	}
}
