package cli

import (
	"slices"
	"testing"

	"github.com/onnxtool/onnxtool/internal/testing/orttest"
)

func TestBench(t *testing.T) {
	orttest.Runtime(t, "qnn")
	model := layer(t, "n")
	var document struct {
		Targets []struct {
			EP        string
			Emulated  bool
			Runs      int
			Shapes    map[string][]int64
			Load      float64 `json:"load_microseconds"`
			Min       float64 `json:"min_microseconds"`
			Median    float64 `json:"median_microseconds"`
			Max       float64 `json:"max_microseconds"`
			Predicted float64 `json:"predicted_microseconds"`
			Peak      int64   `json:"peak_bytes"`
		}
	}
	run("bench", model, "--ep", "cpu,qnn", "--emulator", "--dim", "n=3", "--runs", "7", "--format", "json").expect(t, statusDone).decode(t, &document)
	if len(document.Targets) != 2 {
		t.Fatalf("got %+v", document)
	}
	for _, b := range document.Targets {
		if b.Runs != 7 || b.Load <= 0 || b.Median < b.Min || b.Max < b.Median || b.Peak <= 0 || !slices.Equal(b.Shapes["x"], []int64{3, 2}) ||
			b.EP == "cpu" && b.Emulated || b.Predicted > 0 != (b.EP == "qnn") {
			t.Errorf("got %+v", b)
		}
	}
	if document.Targets[1].Emulated {
		run("bench", model, "--ep", "qnn", "--dim", "n=3", "--format", "json").expect(t, statusFailed, `"emulated"`, "on the device")
	}
	run("bench", model, "--duration", "1ns").expect(t, statusDone, "of 5 runs", "Memory", "x[")
	run("bench", model, "--runs", "-1").expect(t, statusFailed, "negative")
}
