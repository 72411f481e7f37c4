package native

import (
	"go/build"
	"slices"
	"strings"
	"testing"
)

// See the package's comment before adding to the list.
func TestImportsStayFew(t *testing.T) {
	allowed := strings.Fields(`bufio cmp encoding/gob errors fmt io maps os os/signal path/filepath reflect runtime slices strings time unsafe
		github.com/ebitengine/purego unicode/utf16 golang.org/x/sys/windows syscall`)
	p, err := build.ImportDir(".", 0)
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range p.Imports {
		if !slices.Contains(allowed, path) {
			t.Errorf("importing %s may let more of a program run twice", path)
		}
	}
}
