package epcompat_test

import (
	"flag"
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/live"
)

var confirmOn = flag.String("confirm", "", "a provider to put its cases of testdata/providers to, as far as they are for the installed release")

// confirm compares a case's prediction with the real provider, if -confirm names that.
func confirm(t *testing.T, m *graph.Model, predicted *epcompat.Report) {
	t.Helper()
	if predicted.Target.EP != *confirmOn {
		return
	}
	runtime, err := live.Open(t.Context(), live.Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer runtime.Close()
	if runtime.Version() != predicted.Target.ORTVersion {
		t.Skipf("the case is for ONNX Runtime %s", predicted.Target.ORTVersion)
	}
	actual, err := runtime.Confirm(t.Context(), m, predicted, live.ConfirmOptions{})
	if err != nil {
		t.Fatal(err)
	}
	for _, d := range actual.Disagreements {
		t.Errorf("%v: predicted %s, really %s", d.Node, d.Predicted, d.Actual)
	}
}
