package onnxgo

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/fit"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/testenv"
)

func TestResNetRunsOnceFitted(t *testing.T) {
	m := modeltest.Open(t, filepath.Join(testenv.Hydrated(t), "resnet18-op11.onnx"))
	if err := check(m); !errors.Is(err, ErrRefused) {
		t.Fatalf("before fitting: %v", err)
	}
	fitted, err := fit.Run(t.Context(), m, epcompat.Target{EP: "onnxgo"}, fit.Options{})
	if err != nil {
		t.Fatal(err)
	}
	inputs, want := evaluate(t, m)
	if err := errors.Join(check(fitted.Model), runOnBackend(fitted.Model, inputs, want)); err != nil {
		t.Error(err)
	}
}
