// Package orttest gives tests the real ONNX Runtime as their judge.
//
// Where there is no runtime a test is skipped, unless the variable CI is set:
// then it fails, so that a broken installation cannot pass unnoticed.
package orttest

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/onnxtool/onnxtool/internal/runtime/ort"
	"github.com/onnxtool/onnxtool/internal/testing/testenv"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// The worker ends with the test binary, and removes its folder as it does.
var shared = sync.OnceValues(func() (*ort.Runtime, error) {
	return ort.Start(context.Background(), ort.Config{Timeout: 2 * time.Minute})
})

// Runtime returns a runtime that has the named providers. All the tests of a
// package share it, so none may close it.
func Runtime(tb testing.TB, providers ...string) *ort.Runtime {
	tb.Helper()
	r, err := shared()
	if errors.Is(err, ort.ErrNotFound) {
		testenv.Missing(tb, "%v", err)
	}
	if err != nil {
		tb.Fatal(err)
	}
	for _, name := range providers {
		info, err := r.Info(tb.Context())
		if err != nil {
			tb.Fatal(err)
		}
		if !info.Has(name) {
			testenv.Missing(tb, "the provider %s is not installed: %s", name, ort.InstallCommand(name))
		}
	}
	return r
}

// Try runs a serialised model on the CPU with optimization off, and returns
// its outputs in order; one that is not a tensor is nil. The error is the
// runtime's refusal, or its crash.
func Try(tb testing.TB, model []byte, inputs map[string]*tensorvalue.Value) ([]*tensorvalue.Value, error) {
	tb.Helper()
	options := ort.Options{Level: ort.LevelNone, Threads: 1}
	values, err := Runtime(tb).Run(tb.Context(), ort.Model{Bytes: model}, options, ort.Tensors(inputs))
	var outputs []*tensorvalue.Value
	for _, v := range values {
		outputs = append(outputs, v.Tensor)
	}
	return outputs, err
}

// Run is Try for a model that must run.
func Run(tb testing.TB, model []byte, inputs map[string]*tensorvalue.Value) []*tensorvalue.Value {
	tb.Helper()
	outputs, err := Try(tb, model, inputs)
	if err != nil {
		tb.Fatalf("ONNX Runtime does not run the model: %v", err)
	}
	return outputs
}
