package replay

import (
	"errors"
	"sync"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/profile"
	"github.com/onnxtool/onnxtool/internal/replay/prepare"
	"github.com/onnxtool/onnxtool/internal/runtime/ort/release"
)

// A Replayer places one model for several lists of providers, and does the
// work that they have in common once. It leaves the model as it was.
type Replayer struct {
	// Memory may be set if there is a single list of providers.
	Memory *prepare.Memory

	file   *facts.Table
	orders [][]*profile.Target
	shared []*preparation // for each order
}

// A preparation is a model after all that precedes partitioning.
type preparation struct {
	mutex sync.Mutex
	users int // that have not yet taken their copy
	done  *Result
	err   error
}

// New returns a Replayer of the table's model for lists of providers, each in order of priority with the CPU last.
// The table must not change while it is in use.
func New(file *facts.Table, orders [][]*profile.Target) *Replayer {
	r := &Replayer{file: file, orders: orders}
	byVersion := map[release.Release]*preparation{}
	for _, providers := range orders {
		version := release.Of(providers[0].ORTVersion)
		// Which functions are inlined depends on the providers.
		if byVersion[version] == nil || len(file.Model().Functions()) > 0 {
			byVersion[version] = &preparation{}
		}
		byVersion[version].users++
		r.shared = append(r.shared, byVersion[version])
	}
	return r
}

// Place replays one of the lists, and may be called once for each, at the same time.
// A model that does not load gives a Result with Failures.
func (r *Replayer) Place(order int) (*Result, error) {
	if first := r.orders[order][0]; first.Traits.Standalone {
		return r.placeStandalone(first), nil
	}
	result, err := r.prepared(order)
	if err == nil && len(result.Failures) == 0 {
		err = result.noteFailure(result.place())
	}
	return result, err
}

func (r *Replayer) prepared(order int) (*Result, error) {
	p := r.shared[order]
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.done == nil {
		p.done = &Result{Editor: r.editClone(true), Providers: r.orders[order]}
		p.err = p.done.noteFailure(p.done.prepare(r.Memory))
	}
	if p.err != nil {
		return nil, p.err
	}
	result := &Result{Editor: p.done.Editor, Providers: r.orders[order]}
	if p.users--; p.users > 0 {
		result.Editor = p.done.Clone()
	}
	for _, failure := range p.done.Failures {
		if failure.Node != nil {
			failure.Node = result.Model.NodeByID(failure.Node.ID())
		}
		result.Failures = append(result.Failures, failure)
	}
	return result, nil
}

func (r *Replayer) editClone(asRuntime bool) *edit.Editor {
	m := r.file.Model().Clone()
	if r.file.Options().Runtime == asRuntime {
		return edit.With(r.file.Clone(m))
	}
	return edit.With(r.file.Variant(m, asRuntime))
}

func (r *Result) prepare(memory *prepare.Memory) error {
	options := r.prepareOptions()
	options.Memory = memory
	if err := prepare.Load(r.Editor, options); err != nil {
		return err
	}
	if err := prepare.InlineFunctions(r.Editor, options, r.claimedBeforeInlining); err != nil {
		return err
	}
	return prepare.Level1(r.Editor, options)
}

func (r *Result) prepareOptions() prepare.Options {
	return prepare.Options{
		ORTVersion: r.Providers[0].ORTVersion,
		HasKernel:  func(n *graph.Node) bool { return r.cpu().ClaimNode(n, r.Facts).Verdict == profile.Accepted },
	}
}

func (r *Result) claimedBeforeInlining(g *graph.Graph) []*graph.Node {
	var claimed []*graph.Node
	for _, provider := range r.Providers[:len(r.Providers)-1] {
		if g.Owner() == nil || provider.Traits.Subgraphs {
			claimed = append(claimed, r.capability(g, provider, provider.Claim(g, r.Facts, nil)).nodes()...)
		}
	}
	return claimed
}

// noteFailure records an error that says why the model does not load, and returns any other.
func (r *Result) noteFailure(err error) error {
	var failure *prepare.Failure
	if !errors.As(err, &failure) {
		return err
	}
	r.fail(failure.Node, profile.Reason{Code: failure.Code, Message: failure.Message, Remedy: failure.Remedy})
	return nil
}
