package randomgraph_test

import (
	"testing"

	"github.com/onnxtool/onnxtool/check"
	"github.com/onnxtool/onnxtool/internal/runtime/randomgraph"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
)

func TestModelsAreValidAndRepeatable(t *testing.T) {
	for seed := range uint64(60) {
		o := randomgraph.Options{Static: seed%2 == 0, Wide: seed%3 == 0}
		m := randomgraph.New(seed, o).Model
		if findings, err := check.Model(m, check.Options{}); err != nil || check.HasErrors(findings) {
			t.Fatalf("seed %d: %v %v", seed, err, findings)
		}
		if modeltest.Text(t, m) != modeltest.Text(t, randomgraph.New(seed, o).Model) {
			t.Fatalf("seed %d gives two models", seed)
		}
	}
}
