package cli

import (
	"errors"
	"fmt"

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
func (a *app) warnIfUnloadable(before, after *graph.Model) {
	fatal := func(m *graph.Model) *epcompat.Cause {
		report, err := epcompat.Analyze(m, epcompat.Target{EP: "cpu"}, epcompat.Options{SkipRemedies: true})
		for i := 0; err == nil && i < len(report.Causes); i++ {
			if report.Causes[i].Fatal {
				return &report.Causes[i]
			}
		}
		return nil
	}
	if cause := fatal(after); cause != nil && fatal(before) == nil {
		a.warnf("the result is valid, but ONNX Runtime would not load it on the CPU alone (%s); see `onnxtool compat --ep cpu`", cause.Message)
	}
}
