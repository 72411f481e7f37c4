package session_test

import (
	"testing"

	"github.com/onnxtool/onnxtool/internal/runtime/ort"
	"github.com/onnxtool/onnxtool/internal/runtime/session"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
)

// The CPU has Det only for float32, so that it runs between casts. Older runtimes do not record that.
func TestFloat16NodesOnTheCPUAreRecorded(t *testing.T) {
	const text = `g (float16[4,4] x) => (float16 y) { r = Sigmoid(x) y = Det(r) }`
	r := open(t)
	info, err := r.Info(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for _, provider := range []string{"cpu", "qnn", "openvino"} {
		if !info.Has(provider) {
			continue
		}
		p, err := r.Place(t.Context(), modeltest.Parse(t, text), session.PlaceOptions{Providers: []ort.Provider{{Name: provider, Device: "cpu"}}})
		if err != nil {
			t.Fatal(err)
		}
		if got, want := describe(p), "cpu Det #1; "+provider+" Sigmoid #0"; got != want {
			t.Errorf("got %q (%s), want %q", got, p.Failure, want)
		}
	}
}
