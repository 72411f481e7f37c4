package live

import (
	"github.com/onnxtool/onnxtool/diff"
	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/internal/base/jsonfile/document"
)

type comparisonJSON struct {
	Equal      bool           `json:"equal"`
	ORTVersion string         `json:"ort_version"`
	RTol       float64        `json:"rtol"`
	Trials     []string       `json:"trials"`
	Samples    int            `json:"samples"`
	Skipped    int            `json:"samples_skipped,omitempty"`
	Reordered  []string       `json:"reordered_outputs,omitempty"`
	Failure    string         `json:"failure,omitempty"`
	Execution  *Execution     `json:"execution,omitempty"`
	Outputs    []Difference   `json:"outputs"`
	First      *Difference    `json:"first_divergence,omitempty"`
	Culprits   []diff.Culprit `json:"culprits,omitzero"` // nil unless they were asked for
	Unranked   string         `json:"unranked,omitempty"`
}

// MarshalJSON gives "run" in `onnxtool diff`, which is "verified" in the commands that write a model.
func (c Comparison) MarshalJSON() ([]byte, error) { return document.Marshal(c.document()) }

func (c Comparison) document() comparisonJSON {
	return comparisonJSON{c.Equal(), c.ORTVersion, c.RTol, document.List(c.Trials), c.Samples, c.Skipped, c.Reordered, c.Failure, c.Execution, document.List(c.Outputs), c.First, c.Culprits, c.Unranked}
}

type executionJSON struct {
	Emulated bool    `json:"emulated"`
	Nodes    int     `json:"nodes"`
	Taken    int     `json:"nodes_on_ep"`
	Share    float64 `json:"share"`
}

// MarshalJSON gives a comparison's "execution".
func (e Execution) MarshalJSON() ([]byte, error) { return document.Join(e.document()) }

func (e Execution) document() (epcompat.Basis, executionJSON) {
	return epcompat.Basis{Target: e.Target, Evidence: epcompat.Measured}, executionJSON{e.Emulated, e.Nodes, e.Taken, e.share()}
}

type differenceJSON struct {
	Name          string           `json:"name"`
	Node          string           `json:"node,omitempty"` // the producer in the first model
	OpType        string           `json:"op_type,omitempty"`
	Equal         bool             `json:"equal"`
	Accuracy      *Accuracy        `json:"accuracy,omitempty"`
	Shortfall     string           `json:"shortfall,omitempty"`
	Mismatch      string           `json:"mismatch,omitempty"`
	Random        bool             `json:"random,omitempty"`
	Blank         bool             `json:"blank,omitempty"`
	Elements      int64            `json:"elements"`
	Differing     int64            `json:"differing"`
	MaxError      document.Measure `json:"max_error"`
	RelativeError document.Measure `json:"relative_error"`
	Cosine        document.Measure `json:"cosine"`
	Trial         string           `json:"trial,omitempty"`
}

// MarshalJSON gives "Infinity" or "NaN" for a figure that is not finite.
func (d Difference) MarshalJSON() ([]byte, error) { return document.Marshal(d.document()) }

func (d Difference) document() differenceJSON {
	j := differenceJSON{
		Name: d.Name(), Equal: d.Equal, Accuracy: d.Accuracy, Shortfall: d.Shortfall, Mismatch: d.Mismatch, Random: d.Random, Blank: d.Blank,
		Elements: d.Elements, Differing: d.Differing, Trial: d.Trial,
		MaxError: document.Measure(d.MaxError), RelativeError: document.Measure(d.RelativeError), Cosine: document.Measure(d.Cosine),
	}
	if n := d.A.Producer(); n != nil {
		j.Node, j.OpType = n.Path(), n.Op()
	}
	return j
}

type accuracyJSON struct {
	Samples  int                `json:"samples"`
	SQNR     document.Measure   `json:"sqnr"`
	Cosine   document.Measure   `json:"cosine"`
	MaxError document.Measure   `json:"max_error"`
	Top1     *float64           `json:"top1,omitempty"`
	Rows     int64              `json:"top1_rows,omitempty"`
	Worst    sampleAccuracyJSON `json:"worst_sample"`
}

type sampleAccuracyJSON struct {
	Name   string           `json:"name"`
	Index  int              `json:"index"`
	SQNR   document.Measure `json:"sqnr"`
	Cosine document.Measure `json:"cosine"`
}

// MarshalJSON gives "Infinity" or "-Infinity" for an SQNR that is not finite, and "top1" only where it applies.
func (a Accuracy) MarshalJSON() ([]byte, error) { return document.Marshal(a.document()) }

func (a Accuracy) document() accuracyJSON {
	j := accuracyJSON{
		Samples: a.Samples, SQNR: document.Measure(a.SQNR), Cosine: document.Measure(a.Cosine), MaxError: document.Measure(a.MaxError), Rows: a.Rows,
		Worst: sampleAccuracyJSON{a.Worst.Name, a.Worst.Index, document.Measure(a.Worst.SQNR), document.Measure(a.Worst.Cosine)},
	}
	if a.Rows > 0 {
		j.Top1 = &a.Top1
	}
	return j
}
