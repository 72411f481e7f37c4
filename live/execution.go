package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/runtime/ort"
)

// ErrNothingPlaced means that a provider took no node of a model, which would thus run on the CPU alone.
var ErrNothingPlaced = errors.New("nothing runs on the provider")

// An Execution says what really ran a model that was given a target.
type Execution struct {
	// Target has its defaults filled in, and the versions that are installed.
	Target epcompat.Target
	// Emulated is set if the host's processor stood in for the target's device.
	Emulated bool
	// Nodes counts those that the runtime had to place, after it folded and fused.
	// Taken counts the ones among them that went to the target's first provider.
	Nodes, Taken int
}

// share returns the part of the nodes that was taken, from 0 to 1.
func (e *Execution) share() float64 { return float64(e.Taken) / float64(max(e.Nodes, 1)) }

// execution describes a session of m that was loaded from file.
func (r *Runtime) execution(ctx context.Context, target epcompat.Target, m *graph.Model, file ort.Model, o ort.Options, s *ort.Session) (*Execution, error) {
	groups, err := r.session.Record(ctx, m, file, o, s.Assignment)
	if err != nil {
		return nil, err
	}
	e, err := r.describe(ctx, target, o.Providers)
	if err != nil {
		return nil, err
	}
	for _, group := range groups {
		if e.Nodes += len(group.Nodes); group.Provider == e.Target.EP {
			e.Taken += len(group.Nodes)
		}
	}
	return e, nil
}

// describe returns what is known of an execution before a model is loaded.
func (r *Runtime) describe(ctx context.Context, target epcompat.Target, providers []ort.Provider) (e *Execution, err error) {
	// Versions are left out, as a run needs no profile of them.
	target.EPVersion, target.ORTVersion = "", ""
	e = &Execution{}
	if e.Target, err = target.WithDefaults(); err != nil {
		return nil, err
	}
	e.Target.ORTVersion, e.Target.EPVersion = r.Version(), r.Version()
	if e.Target.EP != "cpu" {
		info, err := r.session.Info(ctx)
		if err != nil {
			return nil, err
		}
		e.Emulated, e.Target.EPVersion = info.Emulates(providers[0]), cmp.Or(info.Version(e.Target.EP), r.Version())
	}
	return e, nil
}

// idle returns an error if the provider has nothing to do.
func (e *Execution) idle() error {
	switch {
	case e == nil || e.Taken > 0 || e.Target.EP == "cpu":
		return nil
	case e.Nodes == 0:
		return fmt.Errorf("%w: the runtime folds the whole model away before %s is asked", ErrNothingPlaced, e.Target.EP)
	}
	return fmt.Errorf("%w: %s takes no node; `onnxtool compat --live` says why", ErrNothingPlaced, e.Target.EP)
}
