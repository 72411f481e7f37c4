package live

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/fit"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/profile"
	"github.com/onnxtool/onnxtool/internal/runtime/ort"
)

// ErrNoEstimate means that a target's compiler does not estimate a model's time.
var ErrNoEstimate = errors.New("no estimate of the time")

// estimatedChips are those for which Qualcomm's compiler gives estimates, by generation.
// The first of each stands in for the others.
var estimatedChips = map[string][]string{"v68": {"SA8540"}, "v73": {"QCS9100", "SA8255"}, "v81": {"SA8797"}}

// EstimateOptions fix the sizes of a model's inputs.
type EstimateOptions struct {
	Dims   map[string]int64
	Shapes map[string][]int64
}

// An Estimate is what Qualcomm's compiler expects of one run of a model, summed over its partitions.
// It is no measurement, and leaves out the nodes that run on the CPU.
type Estimate struct {
	// Chip is the one that the figures are for. If Borrowed, it stands in for another of its generation.
	Chip     string `json:"chip"`
	Borrowed bool   `json:"borrowed"`

	// The compiler rounds each partition's time down. Cycles are finer.
	Microseconds      int64 `json:"microseconds"`
	LowerMicroseconds int64 `json:"lower_microseconds"`
	UpperMicroseconds int64 `json:"upper_microseconds"`
	Cycles            int64 `json:"cycles"`

	// The bytes that move between the NPU's own memory and the system's: inputs and weights
	// in, inner values out and in again for lack of room, and results out.
	InputBytes  int64 `json:"input_bytes"`
	SpillBytes  int64 `json:"spill_bytes"`
	FillBytes   int64 `json:"fill_bytes"`
	OutputBytes int64 `json:"output_bytes"`

	// UnpricedOps counts the compiler's own operators that it has no cost for.
	UnpricedOps int `json:"unpriced_ops"`
	Partitions  int `json:"partitions"`
	// CPUNodes counts those left out, with any that quantize the model's inputs and outputs.
	CPUNodes int `json:"cpu_nodes"`
}

// Estimate compiles a model for Qualcomm's NPU, and returns the compiler's own estimate of its time. It needs
// no chip, and runs nothing. The error matches ErrNoEstimate for any other target, and for a generation
// of which no chip has estimates; and ErrNothingPlaced if the NPU takes no node. The model is not changed.
func (r *Runtime) Estimate(ctx context.Context, m *graph.Model, target epcompat.Target, o EstimateOptions) (*Estimate, error) {
	e := &Estimate{}
	var err error
	if e.Chip, e.Borrowed, err = estimatedChip(target); err != nil {
		return nil, err
	}
	target.SoC = e.Chip
	providers, err := r.providers(ctx, &target)
	if err != nil {
		return nil, err
	}
	if m, err = withSizes(m, o.Dims, o.Shapes); err != nil {
		return nil, err
	}
	folder, err := os.MkdirTemp(r.session.TempDir(), "estimate")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	path := filepath.Join(folder, "estimate.csv")
	providers[0].Options["profiling_level"], providers[0].Options["profiling_file_path"] = "basic", path
	s, err := r.loadOn(ctx, m, target, ort.Options{Providers: providers})
	if err != nil {
		return nil, fmt.Errorf("the model does not load: %w", err)
	}
	s.Close()
	if err := s.execution.idle(); err != nil {
		return nil, err
	}
	e.Partitions, e.CPUNodes = s.partitions(), s.execution.Nodes-s.execution.Taken
	table, _ := os.ReadFile(path) // no file is no estimate
	if !e.read(string(table)) {
		return nil, fmt.Errorf("%w: %s gave none for %s; it takes qnn 2.6 or later, and a model that is not compiled yet", ErrNoEstimate, s.execution.Target.Versions(), e.Chip)
	}
	return e, nil
}

func estimatedChip(t epcompat.Target) (chip string, borrowed bool, err error) {
	p, err := profile.Select(profile.QueryOf(t))
	if err != nil {
		return "", false, err
	}
	switch chips := estimatedChips[p.SoC]; {
	case p.EP != "qnn" || p.Device != "npu":
		return "", false, fmt.Errorf("%w: only the compiler of qnn:npu gives one", ErrNoEstimate)
	case len(chips) == 0:
		return "", false, fmt.Errorf("%w: Qualcomm's compiler has none for %s; ask about a chip of v68, v73 or v81", ErrNoEstimate, p.SoC)
	case slices.Contains(chips, p.Chip.Name):
		return p.Chip.Name, false, nil
	default:
		return chips[0], true, nil
	}
}

// read adds up the provider's table of events, and reports whether each partition has an estimate there.
func (e *Estimate) read(table string) bool {
	// After each partition the provider writes the events of all so far, so only the last of them count.
	blocks := strings.Split(table, ",Performance Estimates")[1:]
	if len(blocks) < e.Partitions {
		return false
	}
	totals := map[string]int64{}
	for line := range strings.Lines(strings.Join(blocks[len(blocks)-e.Partitions:], "\n")) {
		const amount, label = 2, 6
		if cells := strings.SplitN(strings.TrimSpace(line), ",", label+1); len(cells) > label {
			number, _ := strconv.ParseUint(cells[amount], 10, 64) // the heading has none
			if number > math.MaxInt64 {
				number &= math.MaxUint32 // it has passed through a signed integer of 32 bits
			}
			totals[cells[label]] += int64(number) //nolint:gosec // it is in range
		}
	}
	microseconds, timed := totals["Simulated (Accelerator exec time us)"] // up to 2.5 there are only cycles
	e.Microseconds = microseconds
	e.LowerMicroseconds = totals["Simulated (Accelerator exec time us (lower estimate))"]
	e.UpperMicroseconds = totals["Simulated (Accelerator exec time us (upper estimate))"]
	e.Cycles = totals["Simulated (Accelerator exec cycles)"]
	e.InputBytes, e.OutputBytes = totals["Input Fill"], totals["Output Spill"]
	e.FillBytes, e.SpillBytes = totals["Intermediate Fill"], totals["Intermediate Spill"]
	e.UnpricedOps = int(totals["Missing Ops (Number of Ops with no Costs associated)"])
	return timed && e.Cycles > 0
}

// Estimator returns the function for fit.Options.Estimate. Progress, which may be nil, is told of each model that is compiled.
func (r *Runtime) Estimator(ctx context.Context, progress Progress) func(*graph.Model, epcompat.Target) (fit.Timing, error) {
	forms := 0
	return func(m *graph.Model, target epcompat.Target) (fit.Timing, error) {
		forms++
		progress.Report(fmt.Sprintf("compiling form %d of the model, for its time", forms), 0, 0)
		e, err := r.Estimate(ctx, m, target, EstimateOptions{})
		if err != nil {
			return fit.Timing{}, err
		}
		return fit.Timing{Microseconds: float64(e.Microseconds), Chip: e.Chip, Unpriced: e.UnpricedOps}, nil
	}
}
