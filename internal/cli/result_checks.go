package cli

import (
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/check"
	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
)

// staysValid fails if a change has given a model a kind of error that it did not have.
func staysValid(before, after *graph.Model) error {
	f, err := newError(before, after)
	if f == nil {
		return err
	}
	return failure{statusNo, "invalid-result", fmt.Errorf("the result would not be valid, so nothing was written: %s: %s", f.Where, f.Message)}
}

// newError returns the first error of after whose code before has no finding of, or nil.
func newError(before, after *graph.Model) (*check.Finding, error) {
	findings, err := check.Model(after, check.Options{})
	if err != nil || !check.HasErrors(findings) {
		return nil, err
	}
	old, err := check.Model(before, check.Options{})
	if err != nil {
		return nil, err
	}
	for _, f := range findings {
		if f.Severity == check.Error && !slices.ContainsFunc(old, func(o check.Finding) bool { return o.Code == f.Code }) {
			return &f, nil
		}
	}
	return nil, nil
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
