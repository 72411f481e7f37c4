package diff_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/onnxtool/onnxtool/diff"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
)

func TestCompiledPartsAreComparedByContent(t *testing.T) {
	compiled := func(name, content string) *graph.Model {
		folder := t.TempDir()
		path := filepath.Join(folder, "m.onnxtxt")
		text := `<ir_version: 8> g (float x) => (float y) { y = com.microsoft.EPContext<embed_mode = 0, ep_cache_context = "` + name + `">(x) }`
		if err := errors.Join(os.WriteFile(path, []byte(text), 0o600), os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
		return modeltest.Open(t, path)
	}
	for other, changes := range map[*graph.Model]int{compiled("b.bin", "A"): 0, compiled("a.bin", "B"): 1} {
		if result, err := diff.Models(compiled("a.bin", "A"), other, diff.Options{}); err != nil || len(result.Changes) != changes {
			t.Errorf("got %+v and %v, want %d changes", result, err, changes)
		}
	}
}
