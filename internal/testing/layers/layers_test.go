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

	"github.com/onnxtool/onnxtool/internal/testing/testenv"
)

const module = "github.com/onnxtool/onnxtool/"

// order lists the packages, lowest first. A package below a listed one shares its place.
var order = strings.Fields(`
	internal/base internal/testing/testenv
	onnxpb tensorvalue internal/model/npy internal/runtime/ort internal/testing/orttest
	graph internal/testing/modeltest internal/model/limits internal/model/query internal/model/tensors
	internal/op/schema schema attr internal/op/ops internal/op/htp internal/op/quant internal/profile/reason
	internal/analysis/sym internal/analysis/eval internal/analysis/shape internal/analysis/facts internal/analysis/cost
	internal/runtime/randomgraph internal/runtime/sample
	infer check diff internal/analysis/summary
	internal/edit/pattern internal/edit internal/testing/ruletest rewrite internal/replay/order internal/profile
	internal/pass/opset internal/pass/precision internal/pass/dynamic internal/pass/rules internal/pass/rescale internal/pass/cure internal/pass/cliff internal/pass/fixedcache transform
	internal/replay/transpose internal/replay/prepare internal/replay
	epcompat device fit internal/runtime/session internal/runtime/shrink live internal/runtime/probe decoder
	quantize internal/view report internal/cli cmd
	internal/testing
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
	inner, err := filepath.Glob(filepath.Join(testenv.Root(t), "internal", "base", "*"))
	if err != nil || len(inner) == 0 {
		t.Fatalf("no packages in internal/base: %v", err)
	}
	for _, listed := range slices.Concat(order, inner) {
		if !slices.Contains(words, filepath.Base(listed)) {
			t.Errorf("docs/architecture.md does not name %s", listed)
		}
	}
}
