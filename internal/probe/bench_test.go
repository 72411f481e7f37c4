package probe

import (
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
)

func BenchmarkPredictCase(b *testing.B) {
	c := Case{Types, "Abs", "quint8", defaultOpset, "Abs T[4,4]"}
	for b.Loop() {
		m, err := c.Model()
		if err == nil {
			_, err = epcompat.Analyze(m, epcompat.Target{EP: "qnn"}, epcompat.Options{})
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}
