// Package layers tests that imports go one way, as docs/architecture.md lays out.
package layers

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/onnxtool/onnxtool/internal/testenv"
)

const module = "github.com/onnxtool/onnxtool/"

// order lists the packages, lowest first. A package below a listed one shares its place.
var order = strings.Fields(`
	internal/atomicfile internal/heap internal/slab internal/wire internal/scan internal/sniff internal/suggest internal/jsonfile internal/console internal/testenv
	onnxpb tensorvalue internal/npy internal/ort
	graph internal/modeltest internal/limits internal/query internal/tensors
	internal/schema schema attr internal/ops internal/profile/reason
	internal/sym internal/eval internal/shape internal/facts internal/cost internal/randomgraph internal/sample
	infer check diff internal/summary
	internal/pattern internal/edit internal/ruletest rewrite internal/replay/order internal/profile
	internal/opset internal/precision internal/dynamic internal/rules transform
	internal/replay/transpose internal/replay/prepare internal/replay
	epcompat device fit internal/session live internal/probe
	internal/view report internal/cli cmd
	internal/testmodels internal/layers internal/promises
`)

func place(path string) int {
	for ; path != ""; path = path[:max(0, strings.LastIndex(path, "/"))] {
		if i := slices.Index(order, path); i >= 0 {
			return i
		}
	}
	return -1
}

func TestImportsGoOneWay(t *testing.T) {
	list := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")
	list.Dir = testenv.Root(t)
	output, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(output)) {
		paths := strings.Fields(line)
		importer, below := strings.CutPrefix(paths[0], module)
		if !below {
			continue // the root holds only a doc comment
		}
		if place(importer) < 0 {
			t.Errorf("%s has no place in the order", importer)
			continue
		}
		for _, path := range paths[1:] {
			if imported, ours := strings.CutPrefix(path, module); ours && place(imported) > place(importer) {
				t.Errorf("%s imports %s, which comes after it", importer, imported)
			}
		}
	}
}

func TestTheArchitectureNamesEveryPackage(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(testenv.Root(t), "docs", "architecture.md"))
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(page), "## Packages")
	section, _, _ = strings.Cut(section, "\n## ")
	words := strings.FieldsFunc(section, func(r rune) bool { return !unicode.IsLetter(r) })
	for _, listed := range order {
		if !slices.Contains(words, filepath.Base(listed)) {
			t.Errorf("docs/architecture.md does not name %s", listed)
		}
	}
}
