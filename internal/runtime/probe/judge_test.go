package probe

import (
	"bufio"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
)

// TestActAsJudge is the program that the other tests ask. It takes Abs, crashes on Neg, and cannot tell for Sign.
func TestActAsJudge(t *testing.T) {
	if os.Getenv("PROBE_TEST_JUDGE") == "" {
		t.Skip("runs as a child")
	}
	for paths := bufio.NewScanner(os.Stdin); paths.Scan(); {
		m, err := graph.Open(paths.Text())
		if err != nil {
			t.Fatal(err)
		}
		for n := range m.Graph().Nodes() {
			switch n.Op() {
			case "Neg":
				os.Exit(3)
			case "Sign":
				fmt.Println(`{"no_answer": true}`)
			case "Exp":
				fmt.Println("warming up")
			default:
				fmt.Printf("{\"partitions\": 1, \"taken\": [%q]}\n", n.Name())
			}
		}
		_ = m.Close()
	}
}

func askJudge(t *testing.T, ops ...string) ([]Result, error) {
	t.Helper()
	t.Setenv("PROBE_TEST_JUDGE", "1")
	judge := &Judge{Command: []string{os.Args[0], "-test.run=TestActAsJudge"}}
	defer judge.Close()
	var cases []Case
	for _, op := range ops {
		cases = append(cases, Case{Types, op, "float32", defaultOpset, op + " T[4]"})
	}
	return Run{Judge: judge, Target: &epcompat.Target{EP: "qnn"}}.Do(t.Context(), cases)
}

func TestJudgeAnswersAfterACrash(t *testing.T) {
	results, err := askJudge(t, "Abs", "Neg", "Sign", "Relu")
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, r := range results {
		got = append(got, r.Op+":"+r.Disagreement)
	}
	if got, want := strings.Join(got, ","), "Abs:,Neg:it fails to load: the judge ended without an answer,Relu:"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestBrokenJudgeIsAnError(t *testing.T) {
	for op, want := range map[string]string{"Neg": "ended without an answer", "Exp": `wrote "warming up"`} {
		if _, err := askJudge(t, op); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", op, err, want)
		}
	}
}

func FuzzAnswer(f *testing.F) {
	f.Add(`{"partitions": 1, "taken": ["a"], "failure": ""}`)
	f.Fuzz(func(t *testing.T, line string) {
		if a, err := parseAnswer(line); err != nil && a.Failure != "" {
			t.Error("both an answer and an error")
		}
	})
}
