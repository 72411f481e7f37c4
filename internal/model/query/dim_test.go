package query_test

import (
	"testing"

	"github.com/onnxtool/onnxtool/internal/model/query"
)

func TestIsPlaceholder(t *testing.T) {
	for _, name := range []string{"", " ", "None", "none", "-1", "0", "?", "?1", "*", "_", "...", "unk", "unk__", "<unknown>", "N/A", "dynamic", "Dynamic_Size", "None + 1", "2*None"} {
		if !query.IsPlaceholder(name) {
			t.Errorf("%q promises a size", name)
		}
	}
	for _, name := range []string{"N", "batch", "size", "length", "unk__7", "dynamic_batch", "p2o.DynamicDimension.0", "x_dynamic_axes_1", "past + 1", "n-1", "224", "批"} {
		if query.IsPlaceholder(name) {
			t.Errorf("%q is taken for a placeholder", name)
		}
	}
}
