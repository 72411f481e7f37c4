// Package session hands models to the real runtime, and traces its record of
// them back to their nodes.
package session

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/internal/profile"
	"github.com/onnxtool/onnxtool/internal/runtime/ort"
)

// A Runtime takes models where [ort.Runtime] takes files.
type Runtime struct{ *ort.Runtime }

// ProvidersOf returns the providers of a target in order, each with the options
// that select its chip.
func ProvidersOf(t epcompat.Target) ([]ort.Provider, error) {
	var providers []ort.Provider
	for _, each := range slices.Concat([]epcompat.Target{t}, t.Then) {
		p, err := profile.Select(profile.QueryOf(each))
		if err != nil {
			return nil, err
		}
		providers = append(providers, ort.Provider{Name: p.EP, Device: p.Device, Options: p.RuntimeOptions()})
	}
	return providers, nil
}

// Installed returns the target with the versions of this runtime and of its provider's plugin, where it names none.
func (r Runtime) Installed(ctx context.Context, target epcompat.Target) (epcompat.Target, error) {
	target.ORTVersion = cmp.Or(target.ORTVersion, r.Version())
	if target.EPVersion != "" || target.Profile != "" || ort.ShortName(target.EP) == "cpu" {
		return target, nil
	}
	info, err := r.Info(ctx)
	target.EPVersion = info.Version(target.EP)
	return target, err
}

// CheckAll keeps a provider that has no device from passing for a model's fault.
func (r Runtime) CheckAll(ctx context.Context, providers []ort.Provider) error {
	var errs []error
	for _, p := range providers {
		errs = append(errs, r.Check(ctx, p))
	}
	return errors.Join(errs...)
}

// IsRefusal reports whether an error is the runtime's answer to a model, as
// opposed to a failure to ask it.
func IsRefusal(err error) bool {
	_, refused := errors.AsType[*ort.Error](err)
	return refused || errors.Is(err, ort.ErrCrashed)
}
