package prepare_test

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/replay/prepare"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/testenv"
)

// TestCorpus compares the nodes that are left with those that the CPU provider was recorded to get.
func TestCorpus(t *testing.T) {
	for _, path := range testenv.Corpus(t) {
		name := strings.TrimSuffix(filepath.Base(path), ".onnx")
		var truth struct {
			Runtime struct{ Onnxruntime string }
			EP      []string
			Added   struct{ EP [][2]string }
		}
		if err := json.Unmarshal([]byte(readText(t, testenv.Shared(t, "corpus", "truth", name+".cpu.json"))), &truth); err != nil {
			t.Fatal(err)
		}
		m := modeltest.Open(t, path)
		e, err := replay(t, m.Clone(), truth.Runtime.Onnxruntime)
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		surplus := map[string]int{} // by the name of a file node, or the op of an added one
		for n := range e.Model.Graph().AllNodes() {
			if id, ok := e.StandsFor(n); ok {
				surplus[m.NodeByID(id).Name()] = 1
			} else {
				surplus["added "+n.Op()]++
			}
		}
		for _, node := range truth.EP {
			surplus[node]--
		}
		for _, node := range truth.Added.EP {
			surplus["added "+node[1]]--
		}
		if maps.DeleteFunc(surplus, func(_ string, count int) bool { return count == 0 }); len(surplus) > 0 {
			t.Errorf("%s: too many or too few: %v", name, surplus)
		}
	}
}

func BenchmarkPrepare(b *testing.B) {
	for _, name := range []string{"piper-ljspeech", "swin_t-dynbatch", "swin_t-static", "minilm-qdq-u16u8"} {
		b.Run(name, func(b *testing.B) {
			file, err := edit.New(modeltest.Open(b, testenv.Shared(b, "corpus", "models", name+".onnx")), facts.Options{Runtime: true})
			if err != nil {
				b.Fatal(err)
			}
			b.ReportAllocs()
			for b.Loop() {
				b.StopTimer()
				e := file.Clone()
				b.StartTimer()
				if err := prepare.Load(e, prepare.Options{}); err != nil {
					b.Fatal(err)
				}
				if err := prepare.Level1(e, prepare.Options{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
