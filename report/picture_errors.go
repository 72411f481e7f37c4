package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/diff"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/internal/view"
)

const (
	muchShare, someShare = 0.2, 0.01
	noticeableSQNR       = 30
	mostCulprits         = 20
)

func errorOverlay(values []diff.Culprit) view.Overlay {
	o := view.Overlay{
		Name: "Error", Verdict: "spread over many values", Tone: view.Caution,
		Marks: map[*graph.Node]view.Mark{}, Readings: map[*graph.Node]view.Reading{},
		Legend: map[view.Class]string{
			view.Culprit:  fmt.Sprintf("Causes %g%% of the error or more", 100*muchShare),
			view.Adds:     fmt.Sprintf("Causes %g%% or more", 100*someShare),
			view.Inherits: fmt.Sprintf("Below %d dB, but causes little", noticeableSQNR),
		},
	}
	worstFirst := slices.SortedStableFunc(slices.Values(values), func(x, y diff.Culprit) int { return cmp.Compare(y.Share, x.Share) })
	for i, v := range worstFirst {
		n, class := v.A.Producer(), classOfError(v)
		words := fmt.Sprintf("SQNR %s, largest magnitude %s", console.Decibels(v.SQNR()), console.Size(v.Largest))
		if _, done := o.Marks[n]; !done && n != nil {
			o.Readings[n] = view.Reading{SQNR: v.SQNR(), Share: v.Share}
			o.Marks[n] = view.Mark{Class: class, Text: "causes " + shareWords(v) + " of the error; " + words}
		}
		if class >= view.Adds && i < mostCulprits {
			f := view.Finding{Section: "Culprits", Tone: view.Caution, Message: shareWords(v) + " " + v.Name(), Detail: "Input, " + words}
			if n != nil {
				f.Detail, f.Nodes = n.Op()+", "+words, []*graph.Node{n}
			}
			if class == view.Culprit {
				f.Tone = view.Bad
			}
			o.Findings = append(o.Findings, f)
		}
		if v.A.IsOutput() && len(o.Figures) < 3 {
			o.Figures = append(o.Figures, view.Figure{Value: console.Decibels(v.SQNR()), Label: console.Safe(v.Name()) + ", at its worst"})
		}
	}
	if worst := worstFirst[0]; worst.Share >= muchShare {
		o.Verdict, o.Tone = shareWords(worst)+" from one value", view.Bad
	}
	return o
}

func classOfError(v diff.Culprit) view.Class {
	switch {
	case v.Share >= muchShare:
		return view.Culprit
	case v.Share >= someShare:
		return view.Adds
	case v.SQNR() < noticeableSQNR:
		return view.Inherits
	}
	return view.Plain
}

func shareWords(v diff.Culprit) string {
	if v.Confirmed || v.Share < someShare {
		return console.Percent(v.Share)
	}
	return "~" + console.Percent(v.Share)
}
