package fit_test

import (
	"cmp"
	"flag"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/fit"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/testenv"
)

var remedyNodes = flag.Int("remedy-nodes", 150, "the size of the largest corpus model on which to follow the remedies")

// A remedy that names fit is followed as it is printed. Its cause must then have fewer nodes.
func TestTheRemediesOfTheCorpusWork(t *testing.T) {
	program := epcompat.Target{EP: "coreml", Options: map[string]string{"ModelFormat": "MLProgram"}}
	// A rehearsal sees only a few nodes and the graph's outline, which for some providers is not always enough.
	for _, c := range []struct {
		target  epcompat.Target
		percent int
	}{
		{epcompat.Target{EP: "qnn"}, 100}, {epcompat.Target{EP: "webgpu"}, 100}, {epcompat.Target{EP: "coreml"}, 100}, {program, 100},
		{epcompat.Target{EP: "webnn"}, 90}, {epcompat.Target{EP: "nnapi"}, 90}, {epcompat.Target{EP: "tensorrt"}, 85},
	} {
		var named, worked int
		for _, path := range testenv.Models(t, testenv.Hydrated(t)) {
			if m := modeltest.Open(t, path); m.NodeIDs() <= *remedyNodes {
				n, w := followRemedies(t, filepath.Base(path), m, c.target)
				named, worked = named+n, worked+w
			}
		}
		if t.Logf("%s: %d of %d", c.target, worked, named); named < 5 || worked*100 < named*c.percent {
			t.Errorf("%s: %d of %d remedies work", c.target, worked, named)
		}
	}
}

func followRemedies(t *testing.T, name string, m *graph.Model, target epcompat.Target) (named, worked int) {
	t.Helper()
	before, err := epcompat.Analyze(m, target, epcompat.Options{})
	if err != nil {
		t.Fatal(err)
	}
	results := map[epcompat.Advice]*fit.Result{}
	for _, c := range before.Causes {
		if c.Advice.Rule == "" {
			continue
		}
		flags := epcompat.Advice{Allow: c.Advice.Allow, Dims: c.Advice.Dims}
		if results[flags] == nil {
			if results[flags], err = fit.Run(t.Context(), m, before.Target, optionsFor(flags, m)); err != nil {
				t.Fatal(err)
			}
		}
		if named++; nodesLike(results[flags].After, c) < nodesLike(before, c) {
			worked++
		} else {
			t.Logf("%s on %s: %s does not help with: %s", name, target, c.Advice.Rule, c.Message)
		}
	}
	return named, worked
}

func optionsFor(a epcompat.Advice, m *graph.Model) (o fit.Options) {
	if a.Allow != "" {
		o.Allow = []fit.Kind{fit.Kind(a.Allow)}
	}
	if !a.Dims {
		return o
	}
	o.Dims = map[string]int64{}
	for _, v := range m.Graph().Inputs() {
		for _, d := range v.Type().Shape {
			if name := d.Name(); name != "" {
				o.Dims[name] = cmp.Or(map[string]int64{"batch": 1, "total": 32}[name], 16)
			}
		}
	}
	return o
}

func TestARuleIsNamedOnlyWhereTheModelGains(t *testing.T) {
	for _, c := range []struct {
		ep, text, op, remedy string
	}{
		{"coreml", `g (float[2,8] x) => (float[2,8] y) { r = Relu(x)  y = Neg(r) }`, "Neg", "try `onnxtool fit` to"},
		{"coreml", `g (float[2,8] x) => (float[2,8] y) { r = Relu(x)  a = Atan(r)  n = Neg(a)  y = Atan(n) }`, "Neg", "express it"},
		{"onednn", `g (float[n,2,8] x) => (float[n,16] y) { r = Relu(x)  y = Flatten(r) }`, "Flatten", "try `onnxtool fit`, with sizes for the free dims, to"},
		{"nnapi", `g (int64[2,8] x) => (int64[8,2] y) { y = Transpose(x) }`, "Transpose", "cast to"},
		{"nnapi", `g (float[2,8] x) => (float[2,8] y) <float r = {1.4142135}, float one = {1}, float half = {0.5}> {
			d = Div(x, r)  e = Erf(d)  a = Add(e, one)  m = Mul(x, a)  y = Mul(m, half) }`, "Erf", "try `onnxtool fit --allow approximate`"},
	} {
		r, err := epcompat.Analyze(modeltest.Parse(t, `<ir_version: 8, opset_import: ["" : 17]>`+c.text), epcompat.Target{EP: c.ep}, epcompat.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if i := slices.IndexFunc(r.Causes, func(cause epcompat.Cause) bool { return cause.Op == c.op }); i < 0 || !strings.HasPrefix(r.Causes[i].Remedy, c.remedy) {
			t.Errorf("%s on %s: the causes are %+v", c.text, c.ep, r.Causes)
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
