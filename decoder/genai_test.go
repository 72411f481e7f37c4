package decoder

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/transform"
)

// That onnxruntime-genai drives the result is shown by .ci/checks/62-generate.sh.
func TestGenAIIsWrittenOnlyWhereItFits(t *testing.T) {
	m, folder, o := window.model(t), t.TempDir(), small
	refused := func(r *Result, want string) {
		t.Helper()
		if _, err := r.SaveGenAI(folder, GenAIOptions{}); !errors.Is(err, ErrOption) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	refused(convert(t, m, o), "generation_config.json")
	o.EndTokens = []int64{2}
	refused(convert(t, m, o), "numbered by layer")
	must(t, errors.Join(transform.Rename(m, "a", "past.0.key"), transform.Rename(m, "c", "past.0.value")))
	r := convert(t, m, o)
	paths, err := r.SaveGenAI(folder, GenAIOptions{Target: &epcompat.Target{EP: "qnn", SoC: "SC8380XP"}})
	must(t, err)
	if config, _ := os.ReadFile(paths[2]); strings.Count(string(config), `"soc_model": "60"`) != 2 {
		t.Errorf("the chip is not named for just the two graphs:\n%s", config)
	}
	for _, path := range paths[:2] {
		must(t, transform.StaysValid(modeltest.Open(t, path)))
	}
	if !HasGenAI(folder) || !slices.Equal(EndTokens(folder), o.EndTokens) {
		t.Errorf("the folder's end tokens are %v", EndTokens(folder))
	}
	_, err = r.Save(folder, graph.SaveOptions{})
	if left, _ := filepath.Glob(filepath.Join(folder, "genai*")); err != nil || len(left) > 0 {
		t.Errorf("a new pair leaves %v: %v", left, err)
	}
	must(t, os.WriteFile(filepath.Join(folder, genAIFile), []byte("{}"), 0o666))
	refused(r, "of another model")
}

func FuzzEndTokens(f *testing.F) {
	for text, want := range map[string][]int64{
		`{"eos_token_id": 0}`: {0}, "\ufeff" + `{"eos_token_id": [1, -1, 3]}`: {1, 3}, `{"model": {"eos_token_id": 7}}`: {7},
		`{"model": "gpt", "eos_token_id": 4}`: {4}, `{"eos_token_id": null}`: nil, `{"eos_token_id": [1, "x"]}`: nil, `{`: nil,
	} {
		if f.Add([]byte(text)); !slices.Equal(endTokensIn([]byte(text)), want) {
			f.Errorf("%s gives %v", text, endTokensIn([]byte(text)))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if tokens := endTokensIn(data); len(tokens) > 0 && slices.Min(tokens) < 0 {
			t.Errorf("got %v", tokens)
		}
	})
}
