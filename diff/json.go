package diff

import (
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/jsonfile/document"
	"github.com/onnxtool/onnxtool/internal/base/lists"
)

type resultJSON struct {
	Equal         bool     `json:"equal"`
	Changes       []Change `json:"changes"`
	UnreadWeights int      `json:"unread_weights"`
}

// MarshalJSON gives what `onnxtool diff` prints of the result.
func (r Result) MarshalJSON() ([]byte, error) { return document.Marshal(r.document()) }

func (r Result) document() resultJSON {
	return resultJSON{r.Equal(), document.List(r.Changes), r.UnreadWeights}
}

type changeJSON struct {
	Kind     Kind      `json:"kind"`
	Where    string    `json:"where"`
	Message  string    `json:"message"`
	NodesA   []string  `json:"nodes_a"`
	NodesB   []string  `json:"nodes_b"`
	Distance *Distance `json:"distance,omitempty"`
}

// MarshalJSON names the nodes by their paths.
func (c Change) MarshalJSON() ([]byte, error) { return document.Marshal(c.document()) }

func (c Change) document() changeJSON {
	return changeJSON{c.Kind, c.Where, c.Message, lists.Map(c.A, (*graph.Node).Path), lists.Map(c.B, (*graph.Node).Path), c.Distance}
}

type distanceJSON struct {
	Elements  int64            `json:"elements"`
	Differing int64            `json:"differing"`
	MaxError  document.Measure `json:"max_error"`
	Cosine    document.Measure `json:"cosine"`
}

// MarshalJSON gives "Infinity" for an error that is not finite.
func (d Distance) MarshalJSON() ([]byte, error) { return document.Marshal(d.document()) }

func (d Distance) document() distanceJSON {
	return distanceJSON{d.Elements, d.Differing, document.Measure(d.MaxError), document.Measure(d.Cosine)}
}
