package epcompat_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
)

// A file in testdata/providers holds paragraphs, each a model after one or more lines of this form:
//
//	== name | provider[@version] [option=value ...] | verdict/partitions [code:op ...] [| provider of each node]
func TestProviderRules(t *testing.T) {
	paths, err := filepath.Glob("testdata/providers/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatal(paths, err)
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for paragraph := range strings.SplitSeq(strings.ReplaceAll(string(data), "\r", ""), "\n\n") {
			for line := range strings.Lines(paragraph) {
				if question, ok := strings.CutPrefix(strings.TrimSpace(line), "== "); ok {
					fields := strings.Split(question, " | ")
					t.Run(fields[1]+"/"+fields[0], func(t *testing.T) {
						checkAnswer(t, paragraph, fields[1], fields[2:])
					})
				}
			}
		}
	}
}

func checkAnswer(t *testing.T, model, target string, want []string) {
	t.Helper()
	isHeading := func(line string) bool { return strings.HasPrefix(line, "#") || strings.HasPrefix(line, "== ") }
	model = strings.Join(slices.DeleteFunc(strings.Split(model, "\n"), isHeading), "\n")
	m := modeltest.Parse(t, model)
	r := analyze(t, m, targetOf(t, target))
	var causes, providers, messages []string
	for _, c := range r.Causes {
		causes, messages = append(causes, strings.TrimSuffix(c.Code+":"+c.Op, ":")), append(messages, c.Message)
	}
	for _, n := range r.Nodes {
		providers = append(providers, n.EP)
	}
	slices.Sort(causes)
	got := []string{strings.TrimSpace(fmt.Sprintf("%s/%d %s", r.Verdict(), r.Partitions, strings.Join(causes, " "))), strings.Join(providers, " ")}
	if !slices.Equal(got[:len(want)], want) {
		t.Errorf("got %q, want %q; the causes are %q", got[:len(want)], want, messages)
	}
	confirm(t, m, r)
}

func targetOf(t *testing.T, text string) epcompat.Target {
	t.Helper()
	words := strings.Fields(text)
	name, version, _ := strings.Cut(words[0], "@")
	targets, _, err := epcompat.ParseTargets(name)
	if err != nil {
		t.Fatal(err)
	}
	target := targets[0]
	target.EPVersion, target.Options = version, map[string]string{}
	for _, option := range words[1:] {
		key, value, _ := strings.Cut(option, "=")
		target.Options[key] = value
	}
	return target
}

func TestEveryTargetHasAProfileAndADocumentedRow(t *testing.T) {
	page, err := os.ReadFile("../docs/reference/targets.md")
	if err != nil {
		t.Fatal(err)
	}
	targets, _, _ := epcompat.ParseTargets("all")
	for _, target := range targets {
		d, err := epcompat.Describe(target)
		if err != nil {
			t.Errorf("%s: %v", target, err)
			continue
		}
		if d.Evidence == "" || d.Source == "" {
			t.Errorf("%s does not say how it knows", target)
		}
		if !slices.ContainsFunc(strings.Split(string(page), "\n"), func(row string) bool {
			return strings.HasPrefix(row, "| `"+target.EP+"`") && strings.Contains(row, target.Device) &&
				strings.Contains(row, string(d.Evidence)) && strings.Contains(row, d.Target.EPVersion)
		}) {
			t.Errorf("docs/reference/targets.md has no row for %s %s, %s", target, d.Target.EPVersion, d.Evidence)
		}
	}
}

func TestTheRuntimesVersionLimitsTheModel(t *testing.T) {
	for _, c := range []struct {
		version   string
		ir, opset int
	}{{"1.16.3", 9, 19}, {"1.17", 9, 20}, {"1.18", 10, 21}, {"1.20", 10, 21}, {"1.21", 10, 22}, {"1.23", 11, 23}, {"1.24", 13, 25}, {"1.29", 13, 26}} {
		for header, want := range map[[2]int]epcompat.Answer{
			{c.ir, c.opset}: epcompat.Yes, {c.ir + 1, c.opset}: epcompat.No, {c.ir, c.opset + 1}: epcompat.No,
		} {
			m := modeltest.Parse(t, fmt.Sprintf(`<ir_version: %d, opset_import: ["" : %d]> g (float[4] x) => (float[4] y) { y = Relu(x) }`, header[0], header[1]))
			if r := analyze(t, m, epcompat.Target{EP: "cuda", ORTVersion: c.version}); r.Loads != want {
				t.Errorf("ONNX Runtime %s, IR and opset %v: loads is %s", c.version, header, r.Loads)
			}
		}
	}
}

func TestTheRuntimesVersionPicksTheProfileOfAProviderThatItHolds(t *testing.T) {
	for _, c := range []struct{ ep, runtime, want string }{
		{"coreml", "1.25", "1.24.1"}, {"coreml", "1.26.1", "1.26.0"}, {"coreml", "1.31", "1.28.0"}, {"tensorrt", "1.26", "10.15"},
	} {
		if got, err := (epcompat.Target{EP: c.ep, ORTVersion: c.runtime}).WithDefaults(); err != nil || got.EPVersion != c.want {
			t.Errorf("%s in %s: got %s, %v; want %s", c.ep, c.runtime, got.EPVersion, err, c.want)
		}
	}
}
