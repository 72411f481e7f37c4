package decoder

import (
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/pass/fixedcache"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// MaskName is the array of a sample that is 0 where its tokens are padding.
const MaskName = "attention_mask"

// OpenSamples finds sequences in files, as live.OpenSamples does. A sample has input_ids, of any length and with one row or more,
// and the manifest's Inputs. It may have what else a tokenizer gives.
func (m *Manifest) OpenSamples(sources ...string) (live.Samples, error) {
	host := graph.New("host", fixedcache.LeastOpset)
	g, integers := host.Graph(), graph.Type{Kind: graph.TensorKind, Elem: tensorvalue.Int64}
	g.AddInput(fixedcache.TokensName, integers)
	for _, input := range m.Inputs {
		g.AddInput(input.Name, graph.TensorType(elemOf(input.Type), graph.Dims(input.Shape...)...))
	}
	for _, name := range []string{MaskName, "token_type_ids", "position_ids"} {
		if g.Value(name) == nil {
			g.AddInput(name, integers).SetInitializer(graph.NewTensor(tensorvalue.Vector[int64]()))
		}
	}
	return live.OpenSamples(host, sources...)
}
