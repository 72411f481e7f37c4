package quantize_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/quantize"
)

func TestFaultsInChoicesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		`{"format": 2, "ranges": []}`:                                           "newer",
		`{"precision": "w8a8"}`:                                                 "format",
		`{"format": 1, "precision": "w8a8", "node": {}}`:                        "node",
		"{\"format\": 1, \"precision\": \"w8a8\",\n\"nodes\": {\"y\": \"a8\"}}": "line 2",
		``: "",
	} {
		if _, err := quantize.ParseChoices([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func FuzzParseChoices(f *testing.F) {
	f.Add([]byte(`{"format": 1, "precision": "W8A8", "nodes": {"a/b": "float", "c": "w4a16"}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		first, err := quantize.ParseChoices(data)
		if err != nil {
			return
		}
		written, err := first.Marshal()
		if err != nil {
			t.Fatal(err)
		}
		if second, err := quantize.ParseChoices(written); err != nil || second.Precision != first.Precision || !maps.Equal(second.Nodes, first.Nodes) {
			t.Errorf("%s came back as %+v, %v", written, second, err)
		}
	})
}
