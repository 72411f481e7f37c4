package quantize

import (
	"github.com/onnxtool/onnxtool/decoder"
	"github.com/onnxtool/onnxtool/diff"
	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/fit"
	"github.com/onnxtool/onnxtool/internal/base/jsonfile/document"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/live"
)

type resultJSON struct {
	Precision   Precision        `json:"precision"`
	Failure     *Failure         `json:"failure,omitempty"`
	Calibrated  int              `json:"calibration_samples"`
	HeldOut     int              `json:"held_out_samples"`
	Outputs     []Output         `json:"outputs"`
	Culprits    []diff.Culprit   `json:"culprits"`
	Weights     map[int]int64    `json:"weights_by_bits"`
	Activations map[int]int64    `json:"product_inputs_by_bits"`
	FloatNodes  map[string]int   `json:"float_nodes"`
	Mask        float64          `json:"mask,omitempty"`
	Placement   *epcompat.Report `json:"placement"`
	Speedup     *fit.Speedup     `json:"faster,omitempty"`
	Verified    *Verification    `json:"verified,omitempty"`
	Warnings    []string         `json:"warnings"`
}

// MarshalJSON gives what `onnxtool quantize` prints of the result.
func (r Result) MarshalJSON() ([]byte, error) { return document.Marshal(r.document()) }

func (r Result) document() resultJSON {
	return resultJSON{
		Precision: r.Precision, Failure: r.Failure, Calibrated: r.Calibrated, HeldOut: r.HeldOut, Outputs: document.List(r.Outputs),
		Culprits: document.List(r.Culprits), Weights: r.Weights, Activations: r.Activations, FloatNodes: r.FloatNodes, Mask: r.Mask,
		Placement: r.Placement, Speedup: r.Speedup, Verified: r.Verified, Warnings: document.List(r.Warnings),
	}
}

type outputJSON struct {
	Name    string `json:"name"`
	Resized int    `json:"resized_samples,omitempty"`
}

// MarshalJSON gives the name beside the members of a live.Accuracy.
func (o Output) MarshalJSON() ([]byte, error) { return document.Join(o.document()) }

func (o Output) document() (outputJSON, live.Accuracy) {
	return outputJSON{o.Name, o.Resized}, o.Accuracy
}

type pairJSON struct {
	Manifest decoder.Manifest `json:"manifest"`
	Files    []fileJSON       `json:"files"`
}

type fileJSON struct {
	File      string           `json:"file"`
	Placement *epcompat.Report `json:"placement"`
}

// MarshalJSON adds the manifest, and each file's placement.
func (r PairResult) MarshalJSON() ([]byte, error) { return document.Join(r.document()) }

func (r PairResult) document() (resultJSON, pairJSON) {
	files := lists.Map(r.Pair.Files(), func(file string) fileJSON { return fileJSON{file, r.Placements[file]} })
	return r.Result.document(), pairJSON{r.Pair.Manifest, files}
}
