package facts_test

import (
	"testing"

	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/testenv"
)

func BenchmarkInfer(b *testing.B) {
	for _, name := range []string{"swin_t-dynbatch", "piper-ljspeech", "piper-static", "minilm-fp32"} {
		m := modeltest.Open(b, testenv.Shared(b, "corpus", "models", name+".onnx"))
		for _, mode := range []string{"exact", "runtime"} {
			b.Run(name+"/"+mode, func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					mustInfer(b, m, facts.Options{Runtime: mode == "runtime"})
				}
			})
		}
	}
}
