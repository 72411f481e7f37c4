package cli

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/check"
	"github.com/onnxtool/onnxtool/diff"
	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/fit"
	"github.com/onnxtool/onnxtool/infer"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/report"
	"github.com/onnxtool/onnxtool/tensorvalue"
	"github.com/onnxtool/onnxtool/transform"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestResultsMarshalToWhatTheCommandPrints(t *testing.T) {
	path := modelFile(t, `g (float[n,2] x) => (float[n,2] y) <float[1] unused = {1}> { s = Sum(x, x, x) e = Erf(s) y = Identity(e) }`)
	other := modelFile(t, `g (float[n,2] x) => (float[n,2] y) { y = Erf(x) }`)
	m, qnn, dims := modeltest.Open(t, path), epcompat.Target{EP: "qnn"}, map[string]int64{"n": 1}
	facts := must(infer.Run(m, infer.Options{}))
	_, merged, err := transform.Merge(m, m, transform.MergeOptions{})
	if err != nil {
		t.Fatal(err)
	}
	for args, result := range map[string]any{
		"compat MODEL --ep qnn --dim n=1":        must(epcompat.Analyze(m, qnn, epcompat.Options{Dims: dims})),
		"compat --ep qnn":                        must(epcompat.Describe(qnn)),
		"fit MODEL --ep qnn --dim n=1 --dry-run": must(fit.Run(t.Context(), m, qnn, fit.Options{Dims: dims, Suggest: true})),
		"check MODEL":                            must(check.Model(m, check.Options{})),
		"diff MODEL OTHER":                       must(diff.Models(m, modeltest.Open(t, other), diff.Options{})),
		"simplify MODEL --dry-run":               must(transform.Simplify(m.Clone(), transform.SimplifyOptions{})),
		"convert MODEL --opset 13 --dry-run":     must(transform.ConvertOpset(m.Clone(), 13, transform.OpsetOptions{})),
		"convert MODEL --fp16 --dry-run":         must(transform.ConvertPrecision(m.Clone(), tensorvalue.Float16, transform.PrecisionOptions{})),
		"merge MODEL MODEL --dry-run":            merged,
		"inspect MODEL":                          m.Graph().Inputs()[0].Type(),
		"inspect MODEL --nodes":                  facts.Cost(m.Graph().Value("e").Producer()),
	} {
		words := lists.Map(strings.Fields(args+" --format json"), strings.NewReplacer("MODEL", path, "OTHER", other).Replace)
		var printed bytes.Buffer
		json.HTMLEscape(&printed, []byte(run(words...).stdout))
		text := must(json.Marshal(result))
		if members := text[1 : len(text)-1]; len(members) == 0 || !bytes.Contains(printed.Bytes(), members) {
			t.Errorf("%s: the library gives\n%s\nand the command\n%s", args, text, &printed)
		}
	}
}

func TestPackageReportWritesWhatTheCommandPrints(t *testing.T) {
	path := modelFile(t, `g (float[n,2] x) => (float[n,2] y) <float[1] unused = {1}> { e = Erf(x) y = Identity(e) }`)
	m, sizes := modeltest.Open(t, path), report.InspectOptions{Dims: map[string]int64{"n": 3}}
	for args, write := range map[string]func(io.Writer) error{
		"inspect --dim n=3":                func(w io.Writer) error { return report.Inspect(w, report.Options{Model: path}, m, sizes) },
		"inspect --dim n=3 --nodes --cost": func(w io.Writer) error { return report.Inspect(w, report.Options{Model: path, All: true}, m, sizes) },
		"inspect --dim n=3 --node #0":      func(w io.Writer) error { return report.InspectNode(w, m, "#0", sizes) },
		"check --format sarif": func(w io.Writer) error {
			return report.CheckSARIF(w, toolVersion(), report.CheckedFile{Path: path, Findings: must(check.Model(m, check.Options{}))})
		},
	} {
		var text strings.Builder
		err := write(&text)
		if printed := run(append(strings.Fields(args), path)...).stdout; err != nil || printed == "" || printed != text.String() {
			t.Errorf("%s: the library gives %v\n%s\nand the command\n%s", args, err, &text, printed)
		}
	}
}
