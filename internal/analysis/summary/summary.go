// Package summary gathers what the inspect command shows of a model. Its types
// are plain data, and their JSON is that command's output.
package summary

import (
	"fmt"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/model/query"
)

// An Inspector answers questions about one model. Only Tensor and Attribute
// read weights.
type Inspector struct {
	model   *graph.Model
	facts   *facts.Table
	resized bool // the caller gave sizes, which the declared shapes do not reflect
}

// New infers the model's shapes, at the given sizes if there are any.
func New(m *graph.Model, dims map[string]int64, shapes map[string][]int64) (*Inspector, error) {
	table, err := facts.Infer(m, facts.Options{Dims: dims, Shapes: shapes})
	if err != nil {
		return nil, err
	}
	return &Inspector{model: m, facts: table, resized: len(dims)+len(shapes) > 0}, nil
}

// Conflict describes the first node whose shapes do not fit together, as
// happens at sizes that the model does not take. It is "" if there is none.
func (in *Inspector) Conflict() string {
	for _, p := range in.facts.Problems() {
		if p.Kind == facts.BadShape && p.Node != nil {
			return fmt.Sprintf("%s node %s: %s", query.OpName(p.Node), p.Node.Path(), p.Message)
		}
	}
	return ""
}

// A Summary describes a whole model.
type Summary struct {
	IRVersion       int               `json:"ir_version"`
	Opsets          map[string]int    `json:"opsets"`
	Producer        string            `json:"producer"`
	ProducerVersion string            `json:"producer_version"`
	Name            string            `json:"graph_name"`
	Domain          string            `json:"domain,omitempty"`
	Version         int64             `json:"model_version,omitempty"`
	Doc             string            `json:"doc,omitempty"`
	Metadata        map[string]string `json:"metadata"`

	Inputs      []Value `json:"inputs"` // those that a caller must feed
	Overridable []Value `json:"overridable_inputs,omitempty"`
	Outputs     []Value `json:"outputs"`

	NodeCount       int            `json:"node_count"` // of the main graph, like OpCounts
	OpCounts        map[string]int `json:"op_counts"`
	NestedNodeCount int            `json:"nested_node_count"` // of subgraphs and functions, like NestedOpCounts
	NestedOpCounts  map[string]int `json:"nested_op_counts"`
	Subgraphs       int            `json:"subgraph_count"`
	Functions       []string       `json:"functions"`

	Weights      Weights        `json:"weights"`
	Compiled     []CompiledPart `json:"compiled_parts"`
	Precision    map[string]int `json:"precision"` // how many computed values have each floating-point type
	Quantization []Quantization `json:"quantization"`
	Cost
}

// Summary describes the model.
func (in *Inspector) Summary() *Summary {
	m := in.model
	s := &Summary{
		IRVersion: m.IRVersion(), Opsets: map[string]int{},
		Name: m.Graph().Name(), Domain: m.Domain(), Version: m.Version(), Doc: m.Doc(), Metadata: metadata(m.Metadata()),
		Weights: weigh(m), Compiled: compiledParts(m), Precision: in.precision(), Quantization: in.quantization(), Cost: in.cost(),
	}
	s.Producer, s.ProducerVersion = m.Producer()
	for _, o := range m.Opsets() {
		s.Opsets[o.Domain] = m.Opset(o.Domain)
	}
	in.addInterface(s)
	s.countNodes(m)
	return s
}

func (in *Inspector) addInterface(s *Summary) {
	s.Inputs, s.Outputs = []Value{}, []Value{}
	for _, v := range in.model.Graph().Inputs() {
		switch {
		case !query.HasInitializer(v):
			s.Inputs = append(s.Inputs, in.port(v))
		case v.Constant() == nil:
			s.Overridable = append(s.Overridable, in.port(v))
		}
	}
	for _, v := range in.model.Graph().Outputs() {
		s.Outputs = append(s.Outputs, in.port(v))
	}
}

func (s *Summary) countNodes(m *graph.Model) {
	s.OpCounts, s.NestedOpCounts, s.Functions = map[string]int{}, map[string]int{}, []string{}
	for g := range m.Graphs() {
		counts, total := s.NestedOpCounts, &s.NestedNodeCount
		if g == m.Graph() {
			counts, total = s.OpCounts, &s.NodeCount
		} else if g.Owner() != nil {
			s.Subgraphs++
		}
		*total += g.NumNodes()
		for n := range g.Nodes() {
			counts[query.OpName(n)]++
		}
	}
	for _, f := range m.Functions() {
		s.Functions = append(s.Functions, f.String())
	}
}

func metadata(properties []graph.Property) map[string]string {
	byKey := make(map[string]string, len(properties))
	for _, p := range properties {
		byKey[p.Key] = p.Value
	}
	return byKey
}
