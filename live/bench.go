package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/internal/base/jsonfile/document"
	"github.com/onnxtool/onnxtool/internal/runtime/ort"
	"github.com/onnxtool/onnxtool/internal/runtime/sample"
	"github.com/onnxtool/onnxtool/internal/runtime/session"
)

// ErrEmulated means that a target's device is not on this machine, so that its time cannot be measured here.
var ErrEmulated = errors.New("the device is emulated")

const (
	defaultBenchTime = 3 * time.Second
	// A median needs some runs, and gains nothing from very many.
	fewestTimed, mostTimed = 5, 10_000
	warmUpRuns             = 3
	// benchSlice is how long the child runs between two reports of progress.
	benchSlice = 500 * time.Millisecond
)

// BenchOptions adjust Bench. The zero value runs a model on made-up inputs for three seconds.
type BenchOptions struct {
	// Inputs are the caller's own, by name; the rest are made up from Seed.
	Inputs Tensors
	Seed   uint64
	// Dims and Shapes fix sizes before the model is loaded.
	Dims   map[string]int64
	Shapes map[string][]int64
	// Runs is how many to time. If it is 0, they go on for Duration, but are at least 5 and at most 10,000.
	Runs     int
	Duration time.Duration
	// Threads is how many the CPU may use for one operator; 0 leaves it to the runtime.
	Threads int
	// Emulator allows an emulator to be timed. That says nothing of the chip.
	Emulator bool
	Progress Progress
}

// A Benchmark is the time and the memory that a model takes on this machine.
type Benchmark struct {
	Execution Execution
	// Predicted is the time that the prediction gives, or nil if it gives none.
	Predicted *epcompat.Time
	// Shapes are those of the inputs that were used.
	Shapes map[string][]int64
	// Load is the time to create the session, which includes compiling.
	Load, FirstRun time.Duration
	// Runs holds the time of each in order, without the first and those that warmed up after it.
	Runs []time.Duration
	// The most memory that the process had held, in bytes: with the provider alone, after the load, and
	// after the runs. A device's own memory is not counted. They are 0 if the system does not tell.
	BaseBytes, LoadedBytes, PeakBytes int64
}

// Percentile returns the time that a percentage of the runs stayed within: 50 gives the median.
func (b *Benchmark) Percentile(percent float64) time.Duration {
	if len(b.Runs) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(b.Runs))
	place := min(max(percent/100, 0), 1) * float64(len(sorted)-1)
	below := int(place)
	return sorted[below] + time.Duration((place-float64(below))*float64(sorted[min(below+1, len(sorted)-1)]-sorted[below]))
}

// Bench times a model on this machine, in a fresh process with the runtime's default settings. The clock
// is read around the runtime's own calls, so the figures hold nothing of this package's work.
//
// If the target's device is emulated, the error matches ErrEmulated; see [Runtime.Estimate].
// If the target takes no node, it matches ErrNothingPlaced. The model is not changed.
func (r *Runtime) Bench(ctx context.Context, m *graph.Model, target epcompat.Target, o BenchOptions) (*Benchmark, error) {
	if o.Runs < 0 || o.Duration < 0 || o.Threads < 0 {
		return nil, errors.New("the number of runs, their duration and the number of threads must not be negative")
	}
	m, err := withSizes(m, o.Dims, o.Shapes)
	if err != nil {
		return nil, err
	}
	providers, err := session.ProvidersOf(target)
	if err != nil {
		return nil, err
	}
	if hasNPU() {
		leaveChipOpen(target, providers)
	}
	if err := r.checkTimable(ctx, target, providers, o.Emulator); err != nil {
		return nil, err
	}
	fresh, err := r.fork(ctx)
	if err != nil {
		return nil, err
	}
	defer fresh.Close()
	b := &Benchmark{Shapes: map[string][]int64{}}
	o.Progress.Report("loading the model on "+target.Label(), 0, 0)
	s, err := fresh.loadOn(ctx, m, target, ort.Options{Providers: providers, Threads: o.Threads, Production: true})
	if err != nil {
		return nil, fmt.Errorf("the model does not load: %w", err)
	}
	if err := s.execution.idle(); err != nil {
		return nil, err
	}
	b.Execution, b.Load, b.BaseBytes, b.LoadedBytes = *s.execution, s.loaded.Took, s.loaded.BaseBytes, s.loaded.PeakBytes
	if err := b.run(ctx, s.loaded, m, o); err != nil {
		return nil, fmt.Errorf("the model does not run: %w", err)
	}
	if report, err := epcompat.Analyze(m, target, epcompat.Options{SkipRemedies: true}); err == nil { // a run needs no profile
		b.Predicted = report.Time
	}
	return b, nil
}

func (r *Runtime) checkTimable(ctx context.Context, target epcompat.Target, providers []ort.Provider, emulator bool) error {
	if err := r.session.CheckAll(ctx, providers); err != nil || emulator {
		return err
	}
	for _, p := range providers {
		if p.Name == "cpu" {
			continue
		}
		if info, err := r.session.Info(ctx); err != nil {
			return err
		} else if info.Emulates(p) {
			return fmt.Errorf("%w: this machine's processor stands in for %s:%s, and its time says nothing of the chip's", ErrEmulated, p.Name, p.Device)
		}
	}
	return nil
}

func (b *Benchmark) run(ctx context.Context, s *ort.Session, m *graph.Model, o BenchOptions) error {
	o.Progress.Report("the first run", 0, 0)
	inputs, err := firstRunnable(m, sample.Options{Given: o.Inputs, Seed: o.Seed}, func(inputs Tensors) error {
		times, _, err := s.Time(ctx, ort.Tensors(inputs), 1, 0)
		if err == nil {
			b.FirstRun = times[0]
		}
		return err
	})
	if err != nil {
		return err
	}
	for name, value := range inputs {
		b.Shapes[name] = value.Shape()
	}
	fed := ort.Tensors(inputs)
	if _, _, err := s.Time(ctx, fed, warmUpRuns, benchSlice); err != nil {
		return err
	}
	most, left := cmp.Or(o.Runs, mostTimed), cmp.Or(o.Duration, defaultBenchTime)
	for len(b.Runs) < most && (o.Runs > 0 || left > 0 || len(b.Runs) < fewestTimed) {
		o.Progress.Report("timing the runs", len(b.Runs), o.Runs)
		slice := benchSlice
		if o.Runs == 0 {
			slice = min(slice, left)
		}
		times, peak, err := s.Time(ctx, fed, most-len(b.Runs), slice)
		if err != nil {
			return err
		}
		b.Runs, b.PeakBytes, left = append(b.Runs, times...), peak, left-slice
		if overrun := times[len(times)-1] - slice; overrun > 0 {
			left -= overrun
		}
	}
	return nil
}

type benchmarkJSON struct {
	Shapes      map[string][]int64 `json:"shapes"`
	Load        float64            `json:"load_microseconds"`
	FirstRun    float64            `json:"first_run_microseconds"`
	Runs        int                `json:"runs"`
	Median      float64            `json:"median_microseconds"`
	Min         float64            `json:"min_microseconds"`
	P10         float64            `json:"p10_microseconds"`
	P90         float64            `json:"p90_microseconds"`
	Max         float64            `json:"max_microseconds"`
	Predicted   *float64           `json:"predicted_microseconds"`
	BaseBytes   int64              `json:"base_bytes"`
	LoadedBytes int64              `json:"loaded_bytes"`
	PeakBytes   int64              `json:"peak_bytes"`
}

// MarshalJSON gives an entry of "targets" in `onnxtool bench`.
func (b Benchmark) MarshalJSON() ([]byte, error) { return document.Join(b.document()) }

func (b Benchmark) document() (Execution, benchmarkJSON) {
	at := func(percent float64) float64 { return microseconds(b.Percentile(percent)) }
	var predicted *float64
	if b.Predicted != nil {
		predicted = &b.Predicted.Microseconds
	}
	return b.Execution, benchmarkJSON{
		b.Shapes, microseconds(b.Load), microseconds(b.FirstRun), len(b.Runs), at(50), at(0), at(10), at(90), at(100), predicted, b.BaseBytes, b.LoadedBytes, b.PeakBytes,
	}
}

// WriteText describes the benchmark as `onnxtool bench` does.
func (b *Benchmark) WriteText(w io.Writer) error {
	return console.Write(w, func(p *console.Printer) {
		e, at := b.Execution, func(percent float64) string { return console.Duration(b.Percentile(percent)) }
		if e.Emulated {
			p.Printf("%s %s: %s a run, which says nothing of the chip\n\n", console.Caution("The EMULATOR of"), e.Target.Label(), at(50))
		} else {
			p.Printf("On %s: %s a run\n\n", e.Target.Label(), console.Bold(at(50)))
		}
		field(p, "Load", console.Duration(b.Load))
		field(p, "First run", console.Duration(b.FirstRun))
		field(p, "Median", fmt.Sprintf("%s, of %s", at(50), console.Count(len(b.Runs), "run")))
		field(p, "Spread", fmt.Sprintf("%s to %s for 80%% of them; %s to %s for all", at(10), at(90), at(0), at(100)))
		if t := b.Predicted; t != nil {
			field(p, "Predicted", fmt.Sprintf("about %s on the NPU of %s, by a model of Qualcomm's estimate", console.Duration(t.Duration()), t.Chip))
		}
		if b.PeakBytes > 0 {
			field(p, "Memory", fmt.Sprintf("%s at the peak; %s after the load, and %s before it", console.Bytes(b.PeakBytes), console.Bytes(b.LoadedBytes), console.Bytes(b.BaseBytes)))
		}
		var inputs []string
		for _, name := range slices.Sorted(maps.Keys(b.Shapes)) {
			inputs = append(inputs, name+strings.ReplaceAll(fmt.Sprint(b.Shapes[name]), " ", ","))
		}
		field(p, "Inputs", listed(inputs))
		if e.Target.EP != "cpu" {
			field(p, "Placed", fmt.Sprintf("%s of %s on %s", console.Number(e.Taken), console.Count(e.Nodes, "node"), e.Target.EP))
		}
		field(p, "With", e.Target.Versions())
	})
}

// microseconds is the unit of every time in JSON.
func microseconds(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }
