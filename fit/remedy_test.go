package fit_test

import (
	"flag"
	"path/filepath"
	"slices"
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/fit"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/testenv"
)

var remedyNodes = flag.Int("remedy-nodes", 150, "the size of the largest corpus model on which to follow the remedies")

// A rehearsal sees only a few nodes, so it cannot tell every step that would add a partition.
func TestTheRemediesOfTheCorpusWork(t *testing.T) {
	for _, ep := range []string{"qnn", "webgpu", "coreml"} {
		named, worked := 0, 0
		for _, path := range testenv.Models(t, testenv.Hydrated(t)) {
			m := modeltest.Open(t, path)
			if m.NodeIDs() > *remedyNodes {
				continue
			}
			before, err := epcompat.Analyze(m, epcompat.Target{EP: ep}, epcompat.Options{})
			if err != nil {
				t.Fatal(err)
			}
			results := map[string]*fit.Result{}
			for _, c := range before.Causes {
				allow := c.Advice.Allow
				if c.Advice.Rule == "" {
					continue
				}
				if results[allow] == nil {
					var o fit.Options
					if allow != "" {
						o.Allow = []fit.Kind{fit.Kind(allow)}
					}
					if results[allow], err = fit.Run(t.Context(), m, before.Target, o); err != nil {
						t.Fatal(err)
					}
				}
				if named++; nodesLike(results[allow].After, c) < nodesLike(before, c) {
					worked++
				} else {
					t.Logf("%s on %s: %s does not help with: %s", filepath.Base(path), ep, c.Advice.Rule, c.Message)
				}
			}
		}
		if t.Logf("%s: %d of %d", ep, worked, named); named < 10 || worked*10 < named*8 {
			t.Errorf("%s: %d of %d remedies work", ep, worked, named)
		}
	}
}

// nodesLike goes by code and operator, so that a cause does not pass for cured when only its words have changed.
func nodesLike(r *epcompat.Report, like epcompat.Cause) (count int) {
	for _, c := range r.Causes {
		if c.Code == like.Code && c.Op == like.Op {
			count += max(len(c.Nodes)+c.AddedNodes, 1)
		}
	}
	return count
}

func TestNoRuleIsNamedWhoseResultIsRefused(t *testing.T) {
	m := modeltest.Parse(t, `<ir_version: 8, opset_import: ["" : 17]>
		g (float[2,8] x) => (float[2,8] y) { r = Relu(x)  y = LogSoftmax(r) }`)
	for ep, rule := range map[string]string{"coreml": "", "webgpu": "expand-softmax"} {
		r, err := epcompat.Analyze(m, epcompat.Target{EP: ep}, epcompat.Options{})
		if err != nil {
			t.Fatal(err)
		}
		i := slices.IndexFunc(r.Causes, func(c epcompat.Cause) bool { return c.Op == "LogSoftmax" })
		if i < 0 || r.Causes[i].Advice.Rule != rule || r.Causes[i].Remedy == "" {
			t.Errorf("%s: the causes are %+v", ep, r.Causes)
		}
	}
}
