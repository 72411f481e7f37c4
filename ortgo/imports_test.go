package ortgo_test

import (
	"go/build"
	"strings"
	"testing"
)

// This module may be built with any later release of the root, which promises only its public packages.
func TestImportsNothingInternal(t *testing.T) {
	p, err := build.ImportDir(".", 0)
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range p.Imports {
		if strings.Contains(path, "/internal/") {
			t.Errorf("ortgo imports %s", path)
		}
	}
}
