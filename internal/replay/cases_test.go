package replay_test

import (
	"fmt"
	"iter"
	"os"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/orttest"
)

const (
	recordedWith = "1.29.0"
	answersPath  = "testdata/answers.txt"
)

func caseModel(tb testing.TB, opset, text string) *graph.Model {
	tb.Helper()
	const constants = "float[2,2,1,1] w={1,2,3,4}, float[2] two={2,3}, float sc={0.5}, uint8 zp={128}"
	outputs, rest, _ := strings.Cut(text, ") ")
	if own, found := strings.CutPrefix(rest, "<"); found {
		rest = "<" + constants + ", " + own
	} else {
		rest = "<" + constants + "> " + rest
	}
	rest = strings.NewReplacer("LAST", "Transpose<perm=[0,2,3,1]>", "FIRST", "Transpose<perm=[0,3,1,2]>").Replace(rest)
	return modeltest.Parse(tb, fmt.Sprintf(`<ir_version: 10, opset_import: ["": %s, "com.microsoft": 1]>
		g (float[1,2,4,6] x, bool flag) => %s) %s`, opset, outputs, rest))
}

// cases yields each model of testdata/transposes.txt with its name and opset.
func cases(t *testing.T) iter.Seq2[string, *graph.Model] {
	t.Helper()
	text, err := os.ReadFile("testdata/transposes.txt")
	if err != nil {
		t.Fatal(err)
	}
	return func(yield func(string, *graph.Model) bool) {
		for line := range strings.Lines(string(text)) {
			fields := strings.SplitN(line, " ", 3)
			for opset := range strings.SplitSeq(fields[1], ",") {
				if fields[0] != "#" && !yield(fields[0]+" "+opset, caseModel(t, opset, fields[2])) {
					return
				}
			}
		}
	}
}

func answers(t *testing.T, ask func(m *graph.Model, ep string) string) string {
	t.Helper()
	var text strings.Builder
	for name, m := range cases(t) {
		for _, ep := range []string{"cpu", "qnn"} {
			fmt.Fprintf(&text, "%s %s: %s\n", name, ep, ask(m, ep))
		}
	}
	return text.String()
}

func TestRecordedAnswers(t *testing.T) {
	recorded, err := os.ReadFile(answersPath)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(answers(t, func(m *graph.Model, ep string) string { return predicted(place(t, m, ep, recordedWith)) })) {
		if !strings.Contains("\n"+string(recorded), "\n"+line) {
			t.Errorf("%s does not have %s", answersPath, line)
		}
	}
}

// TestAnswersAreReal records the answers when run with -update.
func TestAnswersAreReal(t *testing.T) {
	if version := orttest.Runtime(t, "qnn").Version(); version != recordedWith {
		t.Skipf("the answers are those of ONNX Runtime %s, not %s", recordedWith, version)
	}
	modeltest.Golden(t, answersPath, answers(t, func(m *graph.Model, ep string) string {
		answer, _ := observed(t, m, ep, false)
		return answer
	}))
}

func TestLateRefusalNamesTheFileNode(t *testing.T) {
	m := caseModel(t, "13", "(uint8[] y) {q=Cast<to=2>(x) y=MaxPool<kernel_shape=[2,2]>(q)}")
	r := place(t, m, "qnn", recordedWith)
	if len(r.Failures) != 1 {
		t.Fatalf("got failures %v, want one", r.Failures)
	}
	id, ok := r.StandsFor(r.Failures[0].Node)
	if message := r.Failures[0].Message; !ok || !m.NodeByID(id).Is("MaxPool") || !strings.Contains(message, "uint8") {
		t.Errorf("node %d is blamed, with %q", id, message)
	}
}

// BenchmarkChannelsLast places a chain in which every block is converted, and all share their weights.
func BenchmarkChannelsLast(b *testing.B) {
	for _, nodes := range []int{10_000, 100_000} {
		var text strings.Builder
		text.WriteString("(float[] y) <float[2,1,1] bias={1,2}> {v0=Relu(x)\n")
		for i := range nodes / 4 {
			fmt.Fprintf(&text, "a%d=Conv(v%[1]d,w) b%[1]d=Relu(a%[1]d) c%[1]d=Sub(b%[1]d,bias) v%d=Add(c%[1]d,v%[1]d)\n", i, i+1)
		}
		m := caseModel(b, "13", fmt.Sprintf("%sy=Relu(v%d)}", text.String(), nodes/4))
		b.Run(fmt.Sprint(nodes), func(b *testing.B) {
			for b.Loop() {
				if r := place(b, m, "qnn", recordedWith); r.Partitions != 1 {
					b.Fatalf("%d partitions", r.Partitions)
				}
			}
		})
	}
}
