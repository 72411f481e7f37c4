package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/internal/runtime/probe"
)

// shownPerOp limits the disagreements that the text shows for one operator.
const shownPerOp = 3

func (a *app) listCases(cases []probe.Case) error {
	if err := a.writeJSON(struct {
		header
		Cases []probe.Case `json:"cases"`
	}{newHeader(""), cases}); err != nil || a.json() {
		return err
	}
	table := &console.Table{Align: "lllr"}
	table.Header("template", "op", "dtype", "opset", "form")
	for _, c := range cases {
		table.Row(c.Template, c.Op, c.DType, c.Opset, c.Form)
	}
	a.out.Table(table)
	a.out.Printf("%s\n", console.Count(len(cases), "case"))
	return nil
}

type probeDocument struct {
	header
	EP         string `json:"ep"`
	Device     string `json:"device"`
	SoC        string `json:"soc"`
	EPVersion  string `json:"ep_version,omitempty"` // that of the profile
	ORTVersion string `json:"ort_version"`
	Judge      string `json:"judge,omitempty"`
	Cases      int    `json:"case_count"`
	// Agreement is from 0 to 1, or null if there is no profile.
	Agreement     *float64       `json:"agreement"`
	Disagreements []probe.Result `json:"disagreements"`
	Results       []probe.Result `json:"results,omitempty"`
	Output        *written       `json:"output,omitempty"`
}

func (a *app) reportProbe(f *probeFlags, s *probeSubject, results []probe.Result, output *written) error {
	d := probeDocument{
		header: newHeader(""), EP: s.provider.Name, Device: s.provider.Device, ORTVersion: s.ortVersion, Judge: f.judge, Cases: len(results), Output: output,
		Disagreements: slices.DeleteFunc(append([]probe.Result{}, results...), func(r probe.Result) bool { return r.Disagreement == "" }),
	}
	if s.profile != nil && len(results) > 0 {
		d.EPVersion = s.profile.EPVersion
		d.SoC, d.Agreement = s.profile.SoCName(), new(1-float64(len(d.Disagreements))/float64(len(results)))
	}
	if f.all {
		d.Results = results
	}
	if !a.json() {
		a.printProbe(&d)
	}
	if err := a.writeJSON(d); err != nil {
		return err
	}
	if f.output.path == "" && d.Agreement != nil && 100**d.Agreement < f.minAgreement {
		return errNo
	}
	return nil
}

func (a *app) printProbe(d *probeDocument) {
	if d.Results != nil {
		table := &console.Table{Align: "llr"}
		table.Header("answer", "dtype", "opset", "template", "form")
		for _, r := range d.Results {
			table.Row(answerWord(r.Answer), r.DType, r.Opset, r.Template, r.Form)
		}
		a.out.Table(table)
	}
	a.printWrongCases(d.Disagreements)
	subject := strings.Join(strings.Fields(d.EP+" "+d.Device+" "+d.SoC), " ")
	if d.EPVersion != "" && d.EPVersion != d.ORTVersion {
		subject += ", version " + d.EPVersion + ","
	}
	asked := "on ONNX Runtime " + d.ORTVersion
	if d.Judge != "" {
		asked = "by its judge"
	}
	a.out.Printf("%s %s: %s", console.Bold(subject), asked, console.Count(d.Cases, "case"))
	switch wrong := len(d.Disagreements); {
	case d.Agreement == nil:
		a.out.Printf(", with no profile to compare\n")
	case wrong == 0:
		a.out.Printf(", %s\n", console.Good("and the profile agrees on all"))
	default:
		a.out.Printf("; the profile is wrong on %s, and right on %.2f%%\n", console.Bad(console.Number(wrong)), 100**d.Agreement)
	}
	if d.Output != nil && !d.Output.DryRun {
		a.out.Printf("wrote %s; use it with --profile\n", d.Output.Path)
	}
}

func (a *app) printWrongCases(results []probe.Result) {
	results = slices.SortedStableFunc(slices.Values(results), func(x, y probe.Result) int { return cmp.Compare(x.Op, y.Op) })
	for len(results) > 0 {
		count := slices.IndexFunc(results, func(r probe.Result) bool { return r.Op != results[0].Op })
		if count < 0 {
			count = len(results)
		}
		a.out.Printf("%s: %s\n", console.Bold(results[0].Op), console.Count(count, "disagreement"))
		for _, r := range results[:min(count, shownPerOp)] {
			a.out.Printf("  %s\n", r.String())
			a.out.Paragraph("    ", console.Shorten(r.Disagreement, 240))
		}
		if count > shownPerOp {
			a.out.Printf("  %s\n", console.Faint(fmt.Sprintf("and %d more in --format json", count-shownPerOp)))
		}
		a.out.Printf("\n")
		results = results[count:]
	}
}

func answerWord(answer probe.Answer) string {
	switch left := len(answer.Left) + answer.Added; {
	case answer.Failure != "":
		return "fails"
	case answer.Fallback != "":
		return "falls back"
	case left == 0:
		return "taken"
	case answer.Partitions == 0:
		return "cpu"
	}
	return "split"
}
