package cli

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/internal/base/atomicfile"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/internal/profile"
	"github.com/onnxtool/onnxtool/internal/runtime/ort"
	"github.com/onnxtool/onnxtool/internal/runtime/probe"
	"github.com/onnxtool/onnxtool/internal/runtime/session"
)

// probeTimeout replaces the usual limit, as a case takes a fraction of a second unless it hangs.
const probeTimeout = time.Minute

type probeFlags struct {
	targets   targetFlags
	runtime   runtimeFlags
	selection probe.Selection

	output           outputFlags
	list, quick, all bool
	time             bool
	journal, judge   string
	minAgreement     float64
}

func probeCommand(a *app) *cobra.Command {
	var f probeFlags
	command := &cobra.Command{
		Use:   "probe [--time MODEL...]",
		Short: "Put small models to a real provider, and check its profile or write one",
		Long: `Put small models to a real provider, and report where its profile is wrong. Needs ONNX Runtime.
An interrupted run goes on where it stopped.`,
		Example: `  onnxtool probe --ep qnn --op Gather,Resize
  onnxtool probe --ep qnn --soc SM8750 -o sm8750.json
  onnxtool probe --ep qnn --soc QCS9100 --time --sample 100 --seed 1
  onnxtool probe --ep qnn --soc QCS9100 --time models/*.onnx
  onnxtool probe --list --op Conv --dtype quint16`,
		RunE: func(command *cobra.Command, paths []string) error {
			if len(paths) > 0 && (!f.time || f.list) {
				return usagef("probe takes models only with --time, and not with --list; to ask the provider about a model, use `onnxtool compat --live`")
			}
			if !command.Flags().Changed("timeout") {
				f.runtime.Timeout = probeTimeout
			}
			if f.time {
				for _, name := range []string{"op", "dtype", "template", "quick", "min-agreement", "judge"} {
					if command.Flags().Changed(name) {
						return usagef("--%s does not go with --time", name)
					}
				}
			}
			return a.probe(command.Context(), &f, paths)
		},
	}
	f.targets.registerOne(command)
	f.runtime.register(command)
	flags := command.Flags()
	flags.Lookup("timeout").DefValue = probeTimeout.String()
	flags.StringSliceVar(&f.selection.Ops, "op", nil, "only the cases of these `OPS` or patterns")
	flags.StringSliceVar(&f.selection.DTypes, "dtype", nil, "only these `TYPES`, such as float16 or quint16:qint8/channel")
	flags.StringSliceVar(&f.selection.Templates, "template", nil, "only these `TEMPLATES`, such as types, ranks or patterns")
	flags.IntVar(&f.selection.Sample, "sample", 0, "only `N` of the cases, drawn at random")
	flags.Uint64Var(&f.selection.Seed, "seed", 0, "the `NUMBER` that draws the sample")
	flags.BoolVar(&f.time, "time", false, "check the predicted times against Qualcomm's estimates, on generated networks or on models; -o fits them anew to both")
	flags.BoolVar(&f.list, "list", false, "list the cases, and ask no provider")
	flags.BoolVar(&f.quick, "quick", false, "skip QNN's compiler unless a failure is predicted")
	flags.BoolVar(&f.all, "all", false, "show every answer, not only the disagreements")
	flags.StringVar(&f.journal, "journal", "", "keep the answers in `FILE`, and reuse those that it has")
	flags.StringVar(&f.judge, "judge", "", "ask this `COMMAND`, such as a vendor's compiler, in place of the runtime")
	flags.Float64Var(&f.minAgreement, "min-agreement", 100, "exit with 1 if less than this `PERCENT` of the cases agree (not with -o)")
	f.output.registerAs(command, "write a profile of what the provider takes to `FILE`")
	return command
}

func (a *app) probe(ctx context.Context, f *probeFlags, paths []string) error {
	if f.selection.Sample < 0 || !(f.minAgreement >= 0 && f.minAgreement <= 100) {
		return usagef("--sample must not be negative, and --min-agreement must be from 0 to 100")
	}
	if f.time {
		return a.probeTime(ctx, f, paths)
	}
	var subject probeSubject
	if !f.list {
		if err := a.probeSubject(f, &subject); err != nil {
			return err
		}
	}
	cases, err := probe.Select(f.selection)
	switch {
	case err != nil:
		return usagef("%w", err)
	case len(cases) == 0:
		return usagef("no valid case has all of these fields; see `onnxtool probe --list`")
	case f.list:
		return a.listCases(cases)
	}
	ask := func(run probe.Run, setup string) error {
		if subject.profile != nil {
			for _, warning := range subject.profile.Warnings {
				a.warnOncef("%s", warning)
			}
		}
		results, err := a.askAll(ctx, f, &subject, run, setup, cases)
		var output *written
		if err == nil && f.output.path != "" {
			output, err = subject.writeProfile(f, results)
		}
		if err != nil {
			return err
		}
		return a.reportProbe(f, &subject, results, output)
	}
	if command := strings.Fields(f.judge); len(command) > 0 {
		judge := &probe.Judge{Command: command, Timeout: f.runtime.Timeout, Stderr: os.Stderr}
		defer judge.Close()
		return ask(probe.Run{Judge: judge}, f.judge)
	}
	return f.runtime.withSession(ctx, func(runtime session.Runtime) error {
		installed, err := runtime.Installed(ctx, subject.target)
		if err == nil {
			err = subject.aim(installed)
		}
		if err != nil {
			return err
		}
		subject.ortVersion = runtime.Version()
		return ask(probe.Run{Runtime: runtime}, fmt.Sprintf("ONNX Runtime %s, %v, quick=%t", subject.ortVersion, subject.provider, f.quick))
	})
}

// A probeSubject is the provider that is asked.
type probeSubject struct {
	target     epcompat.Target
	profile    *profile.Target // nil if there is none yet
	provider   ort.Provider
	ortVersion string
}

func (a *app) probeSubject(f *probeFlags, s *probeSubject) error {
	t, err := a.oneTarget(&f.targets)
	if err != nil {
		return err
	}
	if len(t.Then) > 0 {
		return usagef("probe asks one provider, not %s", t)
	}
	if f.output.path != "" {
		if t.Profile != "" && !f.time {
			return usagef("a profile can extend only a built-in one; use -o without --profile")
		}
		if info, err := os.Stat(filepath.Dir(f.output.path)); err != nil || !info.IsDir() {
			return usagef("-o %s: there is no such folder", f.output.path)
		}
	}
	return s.aim(t)
}

func (s *probeSubject) aim(t epcompat.Target) (err error) {
	s.target, s.provider = t, ort.Provider{Name: t.EP, Device: t.Device, Options: t.Options}
	s.profile, err = profile.Select(profile.QueryOf(t))
	switch {
	case err == nil:
		s.provider = ort.Provider{Name: s.profile.EP, Device: s.profile.Device, Options: s.profile.RuntimeOptions()}
	case !errors.Is(err, profile.ErrNoProfile):
		return targetFailure(err)
	}
	return nil
}

func (a *app) askAll(ctx context.Context, f *probeFlags, s *probeSubject, run probe.Run, setup string, cases []probe.Case) (results []probe.Result, err error) {
	err = a.withJournal(f, setup, func(journal *probe.Journal) (err error) {
		run.Provider, run.Quick, run.Journal = s.provider, f.quick, journal
		run.Progress = func(done int) {
			a.status.update(fmt.Sprintf("case %d of %d, %s", done+1, len(cases), cases[done].Op))
		}
		if s.profile != nil {
			run.Target = &s.target
		}
		results, err = run.Do(ctx, cases)
		return err
	})
	return results, err
}

// withJournal gives ask the journal that is named, or else one that lasts until a run of this setup ends.
func (a *app) withJournal(f *probeFlags, setup string, ask func(*probe.Journal) error) error {
	path := f.journal
	if path == "" {
		cache, _ := os.UserCacheDir()
		name := fmt.Sprintf("probe-%.8x.jsonl", sha256.Sum256(fmt.Append(nil, setup, f.runtime.Plugins, f.selection)))
		path = filepath.Join(cmp.Or(cache, os.TempDir()), "onnxtool", name)
	}
	journal, err := probe.OpenJournal(path, setup)
	if err != nil {
		return err
	}
	if journal.Len() > 0 {
		a.log.Printf("reusing %s from %s\n", console.Count(journal.Len(), "answer"), path)
	}
	a.status.show("starting")
	if err = errors.Join(ask(journal), journal.Close()); err == nil && f.journal == "" {
		_ = os.Remove(path)
	}
	return err
}

func (s *probeSubject) writeProfile(f *probeFlags, results []probe.Result) (*written, error) {
	ep, _, err := profile.LookupEP(s.provider.Name)
	if err != nil {
		return nil, err
	}
	header := profile.File{
		EP: ep.Name, Devices: []string{cmp.Or(s.provider.Device, ep.Devices[0])}, EPVersion: s.target.EPVersion, ORTVersion: s.ortVersion,
		Source: fmt.Sprintf("%s put to %s by onnxtool probe.", console.Count(len(results), "case"), cmp.Or(f.judge, "the provider")),
	}
	if s.profile != nil {
		header.DefaultSoC = s.profile.SoCName()
	}
	learnt, err := probe.Learn(header, s.profile, results)
	if err != nil {
		return nil, err
	}
	return f.write(learnt)
}

func (f *probeFlags) write(learnt *profile.File) (*written, error) {
	data, err := profile.Marshal(learnt)
	if err == nil && !f.output.dryRun {
		err = atomicfile.WriteBytes(f.output.path, data)
	}
	return &written{f.output.path, int64(len(data)), []string{}, f.output.dryRun}, err
}
