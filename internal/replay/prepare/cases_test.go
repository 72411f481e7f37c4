package prepare_test

import (
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/runtime/ort"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/orttest"
	"github.com/onnxtool/onnxtool/onnxpb"
)

func readText(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(strings.ReplaceAll(string(data), "\r\n", "\n"))
}

// cases yields each model of testdata/cases.txt at each of its opsets, by "name opset".
func cases(t *testing.T) iter.Seq2[string, *graph.Model] {
	t.Helper()
	const header = `<ir_version: 10, opset_import: ["" : %s, "ai.onnx.ml" : 4, "com.microsoft" : 1, "local" : 1]> g %s`
	text := readText(t, "testdata/cases.txt")
	return func(yield func(string, *graph.Model) bool) {
		for line := range strings.Lines(text) {
			fields := strings.SplitN(line, " ", 3)
			if len(fields) < 3 || fields[0] == "#" {
				continue
			}
			for opset := range strings.SplitSeq(fields[1], ",") {
				if !yield(fields[0]+" "+opset, nameNodes(modeltest.Parse(t, fmt.Sprintf(header, opset, fields[2])))) {
					return
				}
			}
		}
	}
}

func TestRecordedAnswers(t *testing.T) {
	paths, _ := filepath.Glob("testdata/answers-*.txt")
	if len(paths) == 0 {
		t.Fatal("no answers")
	}
	for _, path := range paths {
		version := strings.TrimSuffix(strings.TrimPrefix(filepath.Base(path), "answers-"), ".txt")
		answers := map[string]string{}
		for line := range strings.Lines(readText(t, path)) {
			name, answer, _ := strings.Cut(line, " =")
			answers[name] = strings.TrimSpace(answer)
		}
		for name, m := range cases(t) {
			want, recorded := answers[name]
			if got, _, err := predict(t, m, version); got != want || !recorded {
				t.Errorf("%s in %s:\n got %s %v\nwant %s", name, version, got, err, want)
			}
		}
	}
}

// TestAnswersAreReal records the answers of the runtime at hand when run with -update.
func TestAnswersAreReal(t *testing.T) {
	runtime := orttest.Runtime(t)
	var answers strings.Builder
	for name, m := range cases(t) {
		want := ask(t, runtime, m, ort.Model{Bytes: modeltest.Marshal(t, m, onnxpb.Binary)})
		fmt.Fprintln(&answers, strings.TrimSpace(name+" = "+want.summary))
		if got, e, err := predict(t, m, runtime.Version()); err == nil && got == want.summary {
			if message := difference(e, want.prepared.Graph()); message != "" {
				t.Errorf("%s: %s", name, message)
			}
		}
	}
	release := runtime.Version()[:strings.LastIndex(runtime.Version(), ".")]
	modeltest.Golden(t, "testdata/answers-"+release+".txt", answers.String())
}
