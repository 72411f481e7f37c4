package cli

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/console"
	"github.com/onnxtool/onnxtool/live"
)

// compared describes, in a JSON document, two models run side by side.
type compared struct {
	Equal      bool            `json:"equal"`
	ORTVersion string          `json:"ort_version"`
	RTol       float64         `json:"rtol"`
	Trials     []string        `json:"trials"`
	Failure    string          `json:"failure,omitempty"`
	Execution  *executionJSON  `json:"execution,omitempty"`
	Outputs    []comparedValue `json:"outputs"`
	First      *comparedValue  `json:"first_divergence,omitempty"`
}

// executionJSON says what ran the second model.
type executionJSON struct {
	targetJSON
	Emulated bool    `json:"emulated"`
	Nodes    int     `json:"nodes"`
	Taken    int     `json:"nodes_on_ep"`
	Share    float64 `json:"share"`

	target epcompat.Target
}

func newExecutionJSON(e *live.Execution) *executionJSON {
	if e == nil {
		return nil
	}
	share := float64(e.Taken) / float64(max(e.Nodes, 1))
	return &executionJSON{newTargetJSON(e.Target, epcompat.Measured), e.Emulated, e.Nodes, e.Taken, share, e.Target}
}

func (e *executionJSON) String() string {
	where := targetWords(e.target)
	if e.Emulated {
		where += ", emulated on this machine's CPU"
	}
	return fmt.Sprintf("The runtime turned the second model into %s, and put %s (%s) on %s.",
		console.Count(e.Nodes, "node"), console.Number(e.Taken), console.Percent(e.Share), where)
}

type comparedValue struct {
	Name          string  `json:"name"`
	Node          string  `json:"node,omitempty"` // the producer in the first model
	OpType        string  `json:"op_type,omitempty"`
	Equal         bool    `json:"equal"`
	Mismatch      string  `json:"mismatch,omitempty"`
	Random        bool    `json:"random,omitempty"`
	Blank         bool    `json:"blank,omitempty"`
	Elements      int64   `json:"elements"`
	Differing     int64   `json:"differing"`
	MaxError      measure `json:"max_error"`
	RelativeError measure `json:"relative_error"`
	Cosine        measure `json:"cosine"`
	Trial         string  `json:"trial,omitempty"`
}

// A measure is a number that need not be finite.
type measure float64

func (m measure) MarshalJSON() ([]byte, error) {
	switch {
	case math.IsNaN(float64(m)):
		return []byte(`"NaN"`), nil
	case math.IsInf(float64(m), 0):
		return []byte(`"Infinity"`), nil
	}
	return strconv.AppendFloat(nil, float64(m), 'g', -1, 64), nil
}

func (m measure) String() string {
	if math.IsInf(float64(m), 0) {
		return "infinite"
	}
	return strconv.FormatFloat(float64(m), 'g', 3, 64)
}

func newCompared(c *live.Comparison, version string) *compared {
	result := &compared{Equal: c.Equal(), ORTVersion: version, RTol: c.RTol, Trials: c.Trials, Failure: c.Failure, Outputs: []comparedValue{}}
	result.Execution = newExecutionJSON(c.Execution)
	for _, d := range c.Outputs {
		result.Outputs = append(result.Outputs, newComparedValue(d))
	}
	if c.First != nil {
		result.First = new(newComparedValue(*c.First))
	}
	return result
}

func newComparedValue(d live.Difference) comparedValue {
	v := comparedValue{
		Name: d.Name(), Equal: d.Equal, Mismatch: d.Mismatch, Random: d.Random, Blank: d.Blank,
		Elements: d.Elements, Differing: d.Differing, Trial: d.Trial,
		MaxError: measure(d.MaxError), RelativeError: measure(d.RelativeError), Cosine: measure(d.Cosine),
	}
	if n := d.A.Producer(); n != nil {
		v.Node, v.OpType = n.Path(), n.Op()
	}
	return v
}

// compare runs two models side by side, with progress. The options come from compareFlags.options.
func (a *app) compare(runtime *live.Runtime, first, second *graph.Model, o live.CompareOptions) (*compared, error) {
	a.status.show("running both models in ONNX Runtime " + runtime.Version())
	c, err := runtime.Compare(context.Background(), first, second, o)
	if err != nil {
		return nil, err
	}
	return newCompared(c, runtime.Version()), nil
}

// verdict says in a few words how a value fared.
func (v comparedValue) verdict() string {
	switch {
	case v.Mismatch != "":
		return v.Mismatch
	case v.Random:
		return "random, not compared"
	case !v.Equal:
		return fmt.Sprintf("%s of %s differ", console.Number(v.Differing), console.Count(v.Elements, "element"))
	case v.Blank:
		return "same, but only zeros or NaN"
	case v.MaxError == 0:
		return "identical"
	}
	return "within tolerance"
}

// describe says how a value differs, as part of a sentence.
func (v comparedValue) describe() string {
	text := strconv.Quote(v.Name)
	if v.Node != "" {
		text += fmt.Sprintf(" (%s %s)", v.OpType, v.Node)
	}
	text += ": " + v.verdict()
	if v.Mismatch == "" && math.IsInf(float64(v.MaxError), 0) {
		text += ", and some are finite in only one model"
	} else if v.Mismatch == "" && v.MaxError > 0 {
		text += fmt.Sprintf(", by up to %v", v.MaxError)
	}
	return text
}

// printCompared writes a row for each output, and where the difference begins.
func (a *app) printCompared(c *compared) {
	a.out.Paragraph("", fmt.Sprintf("Ran in ONNX Runtime %s, rtol %g, with: %s.", c.ORTVersion, c.RTol, strings.Join(c.Trials, "; ")))
	if c.Execution != nil {
		a.out.Paragraph("", c.Execution.String())
	}
	if c.Failure != "" {
		a.out.Paragraph("", "The second model "+c.Failure)
		return
	}
	table := &console.Table{Indent: 2, Align: "lrrrl"}
	table.Header("output", "max error", "relative", "cosine", "")
	for _, v := range c.Outputs {
		verdict := console.Good(v.verdict())
		if !v.Equal {
			verdict = console.Bad(v.verdict())
		}
		if v.Mismatch != "" || v.Random {
			table.Row(v.Name, "", "", "", verdict)
		} else {
			table.Row(v.Name, v.MaxError.String(), v.RelativeError.String(), fmt.Sprintf("%.6f", float64(v.Cosine)), verdict)
		}
	}
	a.out.Table(table)
	if c.First != nil {
		a.out.Paragraph("", fmt.Sprintf("The first value that diverges is %s, with %s.", c.First.describe(), c.First.Trial))
	}
}
