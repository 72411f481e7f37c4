package cli

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/decoder"
	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/fit"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/report"
)

func (a *app) printDecoder(path string, r *decoder.Result, d decoderDelivered) error {
	a.out.Printf("%s: %s of %s slots (%s in all), and %s logits\n\n", path, console.Count(len(r.Caches), "cache"),
		console.Number(r.Context), console.Bytes(r.CacheBytes()), console.Number(r.Vocabulary))
	a.printPairFiles(&r.Pair, func(file string) *epcompat.Report {
		if fitted := r.Fitted[file]; fitted != nil {
			return fitted.Placement()
		}
		return nil
	})
	a.printPairInputs(r)
	for _, file := range r.Files() {
		if fitted := r.Fitted[file]; fitted != nil && needsAttention(fitted) {
			a.out.Printf("\n")
			if err := report.Fit(a.out, report.Options{Model: file}, fitted); err != nil {
				return err
			}
		}
	}
	a.out.Printf("\n")
	if v := d.Verified; v != nil {
		a.out.Printf("Verified in ONNX Runtime %s: %s agree with the original, to a relative error of %.2g.\n", v.ORTVersion, console.Count(v.Calls, "call"), v.RelativeError)
	}
	a.printPairWritten(&r.Pair, d.Output)
	return nil
}

func (a *app) printPairWritten(p *decoder.Pair, w written) {
	if w.DryRun {
		a.printWritten(w)
		return
	}
	files := p.Files()
	if len(files) > 3 {
		files = []string{console.Count(len(files), "graph")}
	}
	for _, path := range w.DataFiles {
		files = append(files, filepath.Base(path))
	}
	a.out.Paragraph("", fmt.Sprintf("Wrote %s into %s (%s).", strings.Join(files, ", "), w.Path, console.Bytes(w.Bytes)))
}

func needsAttention(fitted *fit.Result) bool {
	approximates := slices.ContainsFunc(fitted.Rewrites, func(r fit.Rewrite) bool { return r.Kind == fit.Approximate })
	return approximates || len(fitted.Remaining)+len(fitted.Placement().GatesMissed) > 0 || fitted.Placement().Loads == epcompat.No
}

// printPairFiles takes the placement of each file, which may be nil.
func (a *app) printPairFiles(p *decoder.Pair, placement func(file string) *epcompat.Report) {
	table := &console.Table{Indent: 2, Align: "llrl"}
	for _, file := range p.Files() {
		placed := ""
		if r := placement(file); r != nil {
			placed = fmt.Sprintf("%s on %s", r.Verdict(), r.Target.Label())
		}
		table.Row(file, jobOf(p, file), console.Bytes(p.WeightBytes(file)), placed)
	}
	a.out.Table(table)
}

func jobOf(p *decoder.Pair, file string) string {
	switch prefills, decodes := slices.Contains(p.Prefill.Files, file), slices.Contains(p.Decode.Files, file); {
	case prefills && decodes:
		return "the last token"
	case prefills:
		return console.Count(p.Prefill.Tokens, "token") + " a call"
	case decodes:
		return "1 token a call"
	}
	return "once for each sequence"
}

func (a *app) printPairInputs(r *decoder.Result) {
	const most = 4
	var names []string
	lacksCross := false
	for _, input := range r.Inputs {
		names = append(names, fmt.Sprintf("%s %s", input.Name, graph.Dims(input.Shape...)))
		lacksCross = lacksCross || len(input.Shape) == 4
	}
	list := func(lead string, names []string) {
		if len(names) > most {
			names = append(names[:most-1:most-1], fmt.Sprintf("and %d more", len(names)-most+1))
		}
		if len(names) > 0 {
			a.out.Printf("\n")
			a.out.Paragraph(lead, strings.Join(names, ", "))
		}
	}
	list("The host also feeds: ", names)
	if lacksCross {
		a.out.Paragraph("", "This export does not compute the caches of cross-attention. To get cross.onnx, which does, "+
			"add --first decoder_model.onnx, or start from decoder_model_merged.onnx.")
	}
	list("Outputs left out: ", r.Dropped)
}
