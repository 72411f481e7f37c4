package rules_test

import (
	"path/filepath"
	"testing"

	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/pass/rules"
	"github.com/onnxtool/onnxtool/internal/testing/ruletest"
)

func simplifyRules() []*edit.Rule { return rules.Simplify(&rules.Budget{Bytes: 1024}) }

func TestSimplify(t *testing.T) {
	paths, _ := filepath.Glob("testdata/simplify/*.txtar")
	if len(paths) == 0 {
		t.Fatal("no cases")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) { ruletest.Run(t, path, simplifyRules) })
	}
}
