package facts_test

import (
	"slices"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
)

func eachCase(t *testing.T, path string, run func(t *testing.T, text string)) {
	t.Helper()
	archive, err := txtar.ParseFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range archive.Files {
		t.Run(file.Name, func(t *testing.T) { run(t, string(file.Data)) })
	}
}

func TestCases(t *testing.T) {
	eachCase(t, "testdata/shapes.txtar", func(t *testing.T, text string) { expect(t, facts.Options{}, text) })
}

func TestCasesAgainstRuntime(t *testing.T) {
	eachCase(t, "testdata/shapes.txtar", func(t *testing.T, text string) {
		m := modeltest.Parse(t, text)
		compareWithRuns(t, m, func(*graph.Value, facts.Origin, bool) {})
		if differences, _, err := runtimeDifferences(t, m); err != nil || differences != nil {
			t.Errorf("%v %q", err, slices.Compact(differences))
		}
	})
}
