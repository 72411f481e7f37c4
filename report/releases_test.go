package report

import (
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
)

func TestReleaseWords(t *testing.T) {
	on := func(ep, version, runtime string) *epcompat.Report {
		return &epcompat.Report{Target: epcompat.Target{EP: ep, EPVersion: version, ORTVersion: runtime}}
	}
	qnn, cpu, cuda := on("qnn", "2.7.0", "1.29.0"), on("cpu", "1.29.0", "1.29.0"), on("cuda", "1.32.0", "1.32.0")
	for want, reports := range map[string][]*epcompat.Report{
		"":                                      {on("onnxgo", "0.5.0", "")},
		"For ONNX Runtime 1.29.":                {qnn, cpu},
		"For ONNX Runtime 1.29; 1.32 for cuda.": {cuda, qnn, cpu},
		"Each version is that of ONNX Runtime.": {cuda, on("cuda", "1.24.1", "1.24.1")},
		"For ONNX Runtime 1.24; 1.29 for qnn 2.7.0.": {qnn, on("qnn", "2.3.0", "1.24.4")},
	} {
		if got := releaseWords(reports...); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
