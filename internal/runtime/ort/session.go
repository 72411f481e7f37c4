package ort

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/onnxtool/onnxtool/internal/runtime/ort/native"
)

// Loaded is what loading a model reveals.
type Loaded struct {
	Assignment      []Group       // subgraphs included, in no useful order
	Inputs, Outputs []string      // Inputs leaves out those that have an initializer
	Log             string        // see Options.Log
	Optimized       []byte        // see Options.Optimized
	Took            time.Duration // in the runtime
	// With Options.Production, the most memory that the worker had held before the load, and after it.
	BaseBytes, PeakBytes int64
}

// A Session is a loaded model. It lasts until it is closed or its worker dies.
type Session struct {
	Loaded
	runtime   *Runtime
	worker    *worker
	id        int
	providers []Provider
}

// Load loads a model. If the runtime refuses it, the error is an [*Error].
func (r *Runtime) Load(ctx context.Context, m Model, o Options) (*Session, error) {
	var err error
	if o.Providers, err = withAbsolutePaths(o.Providers); err != nil {
		return nil, err
	}
	if len(m.Bytes) == 0 {
		if m.Path, err = filepath.Abs(m.Path); err != nil {
			return nil, err
		}
	}
	s, err := r.load(ctx, m, o)
	// What stands in for QNN's compiler cannot record every graph, such as one
	// with block-quantized weights. Only the real one can say if the model loads.
	if o.SkipCompile && err != nil && strings.Contains(err.Error(), "Failed to compose") {
		o.SkipCompile = false
		return r.load(ctx, m, o)
	}
	return s, err
}

func (r *Runtime) load(ctx context.Context, m Model, o Options) (*Session, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if w := r.worker; w != nil && w.loads >= loadsPerWorker && w.sessions == 0 {
		r.stopWorker()
	}
	answer, err := r.ask(ctx, native.Request{Verb: native.VerbLoad, Model: m, Options: o})
	if r.worker == nil {
		return nil, err
	}
	r.worker.loads++
	loaded := Loaded{Assignment: answer.Assignment, Inputs: answer.Inputs, Outputs: answer.Outputs}
	if o.Log {
		loaded.Log = r.worker.log()
	}
	if err == nil && o.Optimized {
		loaded.Optimized, err = os.ReadFile(filepath.Join(r.folder, native.OptimizedFile))
	}
	if err != nil {
		return nil, err
	}
	loaded.Took, loaded.BaseBytes, loaded.PeakBytes = answer.Times[0], answer.BaseBytes, answer.PeakBytes
	r.worker.sessions++
	return &Session{Loaded: loaded, runtime: r, worker: r.worker, id: answer.Session, providers: o.Providers}, nil
}

// Place loads a model only to see where its nodes go.
func (r *Runtime) Place(ctx context.Context, m Model, o Options) (Loaded, error) {
	s, err := r.Load(ctx, m, o)
	if err != nil {
		return Loaded{}, err
	}
	s.Close()
	return s.Loaded, nil
}

// Run loads a model, runs it once, and returns all its outputs in order.
func (r *Runtime) Run(ctx context.Context, m Model, o Options, inputs map[string]Value) ([]Value, error) {
	s, err := r.Load(ctx, m, o)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	return s.Run(ctx, inputs)
}

// Run computes the named outputs, or all of them in order if none is named.
// If the runtime refuses, the error is an [*Error].
func (s *Session) Run(ctx context.Context, inputs map[string]Value, outputs ...string) ([]Value, error) {
	answer, err := s.ask(ctx, native.Request{Verb: native.VerbRun, Outputs: outputs}, inputs)
	if err != nil {
		return nil, err
	}
	if answer.unread != nil {
		return nil, answer.unread
	}
	return answer.values, nil
}

// Time runs the model again and again inside the worker: once, and then until it has made the runs or used
// the budget. It returns the time of each, and the most memory that the worker has held, or 0 if that is not known.
func (s *Session) Time(ctx context.Context, inputs map[string]Value, runs int, budget time.Duration) (times []time.Duration, peakBytes int64, err error) {
	answer, err := s.ask(ctx, native.Request{Verb: native.VerbTime, Runs: runs, Budget: budget}, inputs)
	return answer.Times, answer.PeakBytes, err
}

func (s *Session) ask(ctx context.Context, q native.Request, inputs map[string]Value) (reply, error) {
	for _, p := range s.providers {
		if err := s.runtime.checkComputes(ctx, p); err != nil {
			return reply{}, err
		}
	}
	return s.exchange(ctx, q, inputs)
}

func (s *Session) exchange(ctx context.Context, q native.Request, inputs map[string]Value) (reply, error) {
	q.Session, q.Inputs = s.id, map[string]native.Value{}
	if len(q.Outputs) == 0 {
		q.Outputs = s.Outputs
	}
	for name, v := range inputs {
		w, err := v.wire()
		if err != nil {
			return reply{}, fmt.Errorf("input %q: %w", name, err)
		}
		q.Inputs[name] = w
	}
	s.runtime.mu.Lock()
	defer s.runtime.mu.Unlock()
	if !s.alive() {
		return reply{}, errors.New("the session is closed, or was lost when ONNX Runtime stopped; load the model again")
	}
	return s.runtime.ask(ctx, q)
}

// Close frees the session. It may be called again.
func (s *Session) Close() {
	s.runtime.mu.Lock()
	defer s.runtime.mu.Unlock()
	if s.alive() {
		s.worker.sessions--
		s.worker = nil
		// A worker that fails here is stopped, which frees the session too.
		_, _ = s.runtime.ask(context.Background(), native.Request{Verb: native.VerbRelease, Session: s.id})
	}
}

func (s *Session) alive() bool { return s.worker != nil && s.worker == s.runtime.worker }
