package live

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/internal/base/jsonfile/document"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/model/npy"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/runtime/shrink"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// InputsPath returns where the inputs of a reduced model go: small.npz for small.onnx. If another
// file has that name, it is small.1.npz or the like. Ask before the model is saved: only
// the inputs of an earlier reduction that is being replaced may be overwritten.
func (r *Reduction) InputsPath(modelPath string) string {
	stem := strings.TrimSuffix(modelPath, filepath.Ext(modelPath))
	for rank, path := 1, stem+".npz"; ; rank, path = rank+1, fmt.Sprintf("%s.%d.npz", stem, rank) {
		if _, err := os.Lstat(path); err != nil || path != modelPath && belongsToReduced(path, modelPath) {
			return path
		}
	}
}

// belongsToReduced reports whether a file holds just the inputs of a reduced model.
func belongsToReduced(path, modelPath string) bool {
	old, err := graph.Open(modelPath)
	if err != nil {
		return false
	}
	defer old.Close()
	producer, _ := old.Producer()
	entries, err := npy.List(path)
	return producer == shrink.Producer && err == nil &&
		!slices.ContainsFunc(entries, func(e npy.Entry) bool { return !old.Graph().Value(e.Name).IsInput() })
}

// SaveInputs writes the inputs as a .npz file, which OpenSamples reads.
func (r *Reduction) SaveInputs(path string) error {
	var arrays []npy.Array
	for _, name := range slices.Sorted(maps.Keys(r.Inputs)) {
		value := r.Inputs[name]
		if t := value.Type(); t == tensorvalue.BFloat16 || t != tensorvalue.Bool && t != tensorvalue.String && t.Bits() < 8 || t.IsFloat() && t.Bits() == 8 {
			// NumPy lacks these, and an array takes its input's type when it is read.
			wider := tensorvalue.Int8
			if t.IsFloat() {
				wider = tensorvalue.Float32
			}
			var err error
			if value, err = value.Convert(wider); err != nil {
				return err
			}
		}
		arrays = append(arrays, npy.Array{Name: name, Value: value})
	}
	return npy.WriteFile(path, arrays)
}

type reductionJSON struct {
	Emulated    bool        `json:"emulated"`
	Fault       Fault       `json:"fault"`
	Original    Fault       `json:"original_fault"`
	Sample      string      `json:"sample,omitempty"`
	Nodes       int         `json:"node_count"`
	NodesBefore int         `json:"node_count_before"`
	Operators   []string    `json:"operators"`
	Loads       int         `json:"load_count"`
	Complete    bool        `json:"complete"`
	Known       []knownJSON `json:"known"`
	Holds       Holdings    `json:"holds"`
}

type knownJSON struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

func briefly(c epcompat.Cause) knownJSON { return knownJSON{c.Code, c.Message} }

// MarshalJSON gives what `onnxtool reduce` prints, but for the files.
func (r Reduction) MarshalJSON() ([]byte, error) { return document.Join(r.document()) }

func (r Reduction) document() (epcompat.Basis, reductionJSON) {
	known := lists.Map(r.Known, briefly)
	return epcompat.Basis{Target: r.Target, Evidence: epcompat.Measured}, reductionJSON{
		r.Emulated, r.Fault, r.Original, r.Sample, r.Nodes, r.NodesBefore, r.operators(), r.Loads, r.Complete, known, r.Holds,
	}
}

func (r *Reduction) operators() []string {
	return lists.Map(slices.Collect(r.Model.Graph().Nodes()), query.OpName)
}

// WriteText describes the reduction as `onnxtool reduce` does.
func (r *Reduction) WriteText(w io.Writer) error {
	return console.Write(w, func(p *console.Printer) {
		p.Printf("%s on %s: reduced from %s to %s, in %s\n\n", console.Bold(r.Fault.title()), r.Target.Label(),
			console.Count(r.NodesBefore, "node"), console.Number(r.Nodes), console.Count(r.Loads, "load"))
		if r.Fault.Kind == FaultWrong {
			field(p, "Before", r.Original.Message+", with "+cmp.Or(r.Sample, "made-up inputs"))
		}
		field(p, "Fault", r.Fault.Message)
		field(p, "Nodes", listed(r.operators()))
		for _, cause := range r.Known {
			field(p, "Known", fmt.Sprintf("%s [%s]", cause.Message, cause.Code))
		}
		field(p, "Seen with", r.Target.Versions()+map[bool]string{true: ", on the emulator; a chip may differ"}[r.Emulated])
		if !r.Complete {
			field(p, "Stopped", "early; a smaller model may have the fault too")
		}
		p.Printf("\n%s\n", console.Bold("What it gives away"))
		field(p, "Graph", "the names, shapes and attributes of these nodes, and no metadata")
		field(p, "Weights", r.Holds.weightsText())
		field(p, "Inputs", map[InputOrigin]string{
			InputsMadeUp:   "nothing: they are random numbers",
			InputsComputed: "inner values that your model computed from random numbers",
			InputsSample:   "YOUR DATA: " + r.Sample + ", or inner values that your model computed from it",
		}[r.Holds.Inputs])
	})
}

func (f *Fault) title() string {
	when := map[bool]string{true: "load", false: "run"}[f.AtLoad]
	switch f.Kind {
	case FaultWrong:
		return "Wrong values"
	case FaultRefusal:
		return "A failed " + when
	}
	return fmt.Sprintf("A %s during the %s", f.Kind, when)
}

func (h Holdings) weightsText() string {
	text := "none of yours"
	if len(h.Constants) > 0 {
		text = fmt.Sprintf("%s of your model, %s in all: %s", console.Count(len(h.Constants), "constant"), console.Bytes(h.ConstantBytes), listed(h.Constants))
	}
	if h.MadeUpConstants > 0 {
		text += fmt.Sprintf("; random numbers of the same range, mean and spread stand in for %s", console.Count(h.MadeUpConstants, "tensor"))
	}
	return text
}
