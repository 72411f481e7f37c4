package live

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/suggest"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/runtime/ort"
	"github.com/onnxtool/onnxtool/internal/runtime/sample"
	"github.com/onnxtool/onnxtool/internal/runtime/session"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// Tensors are the inputs or the results of one run, by name.
type Tensors = map[string]*tensorvalue.Value

// LoadOptions adjust Load. The zero value gives the model's outputs, from the CPU.
type LoadOptions struct {
	// Target, if not nil, runs the model in place of the CPU. If it takes no node, the error is ErrNothingPlaced.
	Target *epcompat.Target
	// Values names what each run returns in place of the model's outputs: any tensors of the main
	// graph, inner ones too. Asking for an inner value can change what is fused, and what a target takes.
	Values []string
	// Dims fixes free dims by name. Some providers take a model only then.
	Dims map[string]int64
	// Unoptimized has the runtime compute each node as it is written. A model
	// that does not load that way gets the basic optimizations.
	Unoptimized bool
}

// A Session is a model that is loaded in a Runtime, which may hold several. It is safe for concurrent use.
//
// A crash, a timeout or a context that ends during a call stops the runtime's
// process. All its sessions are then lost, and their models must be loaded again.
type Session struct {
	loaded    *ort.Session
	names     []string // of the results
	level     ort.Level
	execution *Execution
	unread    Tensors // stand in for inputs that no node reads
	ran       func()  // may be nil; see Runtime.watch
}

// Load hands a model to the runtime once, for any number of runs. The model is not
// changed, and may be edited or closed afterwards. The caller must close the session.
func (r *Runtime) Load(ctx context.Context, m *graph.Model, o LoadOptions) (*Session, error) {
	providers, err := r.providers(ctx, o.Target)
	if err != nil {
		return nil, err
	}
	how := loading{values: o.Values, target: o.Target, options: ort.Options{Providers: providers, Dims: o.Dims}, orBasic: true}
	if len(o.Values) == 0 {
		how.values = query.Names(m.Graph().Outputs())
	}
	if o.Unoptimized {
		how.options.Level = ort.LevelNone
	}
	s, err := r.load(ctx, m.Clone(), how)
	if err != nil {
		return nil, fmt.Errorf("the model does not load: %w", err)
	}
	if err := s.execution.idle(); err != nil {
		s.Close()
		return nil, err
	}
	s.unread = sample.Unread(m, o.Dims)
	return s, nil
}

// Execution says what runs the model. It is nil without a target.
func (s *Session) Execution() *Execution { return s.execution }

// Close frees the model in the runtime. It may be called again.
func (s *Session) Close() { s.loaded.Close() }

// Run computes the model's outputs, or LoadOptions.Values. They belong to the caller.
// An input that no node reads may be left out. Inputs that the runtime refuses give an error, and leave the session usable.
func (s *Session) Run(ctx context.Context, inputs Tensors) (Tensors, error) {
	fed := ort.Tensors(inputs)
	maps.DeleteFunc(fed, func(_ string, v ort.Value) bool { return v.Tensor == nil })
	for name, zeros := range s.unread {
		if inputs[name] == nil && !slices.Contains(s.names, name) {
			fed[name] = ort.Value{Kind: ort.Tensor, Tensor: zeros}
		}
	}
	values, err := s.run(ctx, fed)
	if err != nil {
		return nil, fmt.Errorf("the model does not run: %w", err)
	}
	results := make(Tensors, len(values))
	for _, name := range s.names {
		if results[name] = values[name].Tensor; results[name] == nil {
			return nil, fmt.Errorf("output %q is no tensor; name the values that you want in LoadOptions.Values", name)
		}
	}
	return results, nil
}

// Stream runs the model on each sample in turn. It takes a sample only when the results of the
// last have been used, and keeps neither, so memory does not grow with their number.
// It ends with the first error, its own or that of samples, and names the sample, counting from 0.
func (s *Session) Stream(ctx context.Context, samples iter.Seq2[Tensors, error]) iter.Seq2[Tensors, error] {
	return func(yield func(Tensors, error) bool) {
		number := 0
		for inputs, err := range samples {
			var results Tensors
			if err == nil {
				results, err = s.Run(ctx, inputs)
			}
			if err != nil {
				yield(nil, fmt.Errorf("sample %d: %w", number, err))
				return
			}
			if !yield(results, nil) {
				return
			}
			number++
		}
	}
}

// run is Run for values of any kind.
func (s *Session) run(ctx context.Context, inputs map[string]ort.Value) (map[string]ort.Value, error) {
	if s.ran != nil {
		s.ran()
	}
	outputs, err := s.loaded.Run(ctx, inputs, s.names...)
	if err != nil {
		return nil, err
	}
	results := make(map[string]ort.Value, len(s.names))
	for i, name := range s.names {
		results[name] = outputs[i]
	}
	return results, nil
}

// A loading says how to load a model.
type loading struct {
	values  []string
	target  *epcompat.Target // if not nil, the session gets an Execution
	options ort.Options
	orBasic bool // allows the basic optimizations if the model does not load with none
}

// load changes the model, which must be a clone.
func (r *Runtime) load(ctx context.Context, m *graph.Model, how loading) (*Session, error) {
	s := &Session{names: slices.Compact(slices.Sorted(slices.Values(how.values)))}
	if err := expose(m, s.names); err != nil {
		return nil, err
	}
	if r.watch != nil {
		s.ran = func() { r.watch(m) }
	}
	stage := r.session.Stage
	if how.target == nil {
		stage = r.session.StageForCPU
	}
	err := stage(m, func(file ort.Model) (err error) {
		o := how.options
		s.loaded, err = r.session.Load(ctx, file, o)
		// The runtime trips over a Cast from float16 to float16 unless its basic optimizations have removed it.
		if session.IsRefusal(err) && o.Level == ort.LevelNone && how.orBasic {
			o.Level = ort.LevelBasic
			s.loaded, err = r.session.Load(ctx, file, o)
		}
		if s.level = o.Level; err != nil || how.target == nil {
			return err
		}
		if s.execution, err = r.execution(ctx, *how.target, m, file, o, s.loaded); err != nil {
			s.Close()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

// expose makes the named values outputs.
func expose(m *graph.Model, names []string) error {
	values := query.ValuesByName(m)
	for _, name := range names {
		if v := values[name]; v == nil {
			return fmt.Errorf("in the main graph: %s", suggest.Unknown("value", name, slices.Sorted(maps.Keys(values))))
		} else if !v.IsOutput() {
			m.Graph().AddOutput(v)
		}
	}
	return nil
}
