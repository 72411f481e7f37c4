package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/transform"
)

// staysValid fails if a change has given a model a kind of error that it did not have.
func staysValid(after *graph.Model, before ...*graph.Model) error {
	err := transform.StaysValid(after, before...)
	if _, invalid := errors.AsType[*transform.InvalidError](err); invalid {
		return fmt.Errorf("the result would not be valid, so nothing was written: %w", err)
	}
	return err
}

// warnIfUnloadable tells when a valid result needs a kernel that ONNX Runtime lacks.
func (a *app) warnIfUnloadable(original *original, after *graph.Model) {
	fatal := func(m *graph.Model) *epcompat.Cause {
		report, err := epcompat.Analyze(m, epcompat.Target{EP: "cpu"}, epcompat.Options{SkipRemedies: true})
		for i := 0; err == nil && i < len(report.Causes); i++ {
			if report.Causes[i].Fatal {
				return &report.Causes[i]
			}
		}
		return nil
	}
	cause := fatal(after)
	if cause == nil {
		return
	}
	if before, err := original.get(); err == nil && fatal(before) == nil {
		a.warnf("the result is valid, but ONNX Runtime would not load it on the CPU alone (%s); see `onnxtool compat --ep cpu`", cause.Message)
	}
}

// An original is a model as it was before a command changed it. Few runs need it, so a file is read again rather than copied.
type original struct {
	path     string
	model    *graph.Model
	reopened bool
}

func keepOriginal(path string, m *graph.Model) *original {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		return &original{path: path}
	}
	return &original{model: m.Clone()}
}

func (o *original) get() (_ *graph.Model, err error) {
	if o.model == nil {
		o.model, err = graph.Open(o.path)
		o.reopened = err == nil
	}
	return o.model, err
}

func (o *original) close() {
	if o.reopened {
		_ = o.model.Close()
	}
}

func (o *original) staysValid(after *graph.Model) error {
	if transform.StaysValid(after) == nil {
		return nil
	}
	before, err := o.get()
	if err != nil {
		return err
	}
	return staysValid(after, before)
}
