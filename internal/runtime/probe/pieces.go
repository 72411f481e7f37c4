package probe

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/edit/pattern"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/transform"
)

// ownModel is the template of the cases that come from a user's file.
const ownModel = "model"

// A model is cut into so many pieces at most, each of so many operators at least.
const maxPieces, minPiece = 5, 8

// Subjects returns a model as a subject and, if cut is set, its pieces too. One estimate for
// a whole model does not tell where a prediction is wrong; those for its pieces do.
func Subjects(name string, m *graph.Model, cut bool) ([]Subject, error) {
	digest := sha256.New() // so that a journal knows a file that has changed
	if _, err := m.WriteTo(digest); err != nil {
		return nil, err
	}
	whole := Case{Template: ownModel, Op: name, Opset: m.Opset(""), Form: fmt.Sprintf("%.4x", digest.Sum(nil))}
	subjects := []Subject{{whole, func() (*graph.Model, error) { return m, nil }}}
	if !cut {
		return subjects, nil
	}
	inputs, ends := query.Names(query.RequiredInputs(m)), waistsOf(m)
	for i := 0; i <= len(ends) && len(ends) > 0; i++ {
		piece, bounds := whole, transform.ExtractOptions{}
		if i > 0 {
			bounds.Inputs = slices.Concat(ends[i-1:i], inputs[1:])
		}
		if i < len(ends) {
			bounds.Outputs = ends[i : i+1]
		}
		if part, err := transform.Extract(m, bounds); err == nil { // a piece may need a shape from an earlier one
			piece.Form += fmt.Sprintf(", piece %d of %d", i+1, len(ends)+1)
			subjects = append(subjects, Subject{piece, func() (*graph.Model, error) { return part, nil }})
		}
	}
	return subjects, nil
}

// waistsOf names evenly spaced values, each the only one through which the first input reaches the rest of the model.
func waistsOf(m *graph.Model) (names []string) {
	table, err := facts.Infer(m, facts.Options{})
	inputs := query.RequiredInputs(m)
	if err != nil || len(inputs) == 0 {
		return nil
	}
	unread := map[*graph.Value]int{inputs[0]: len(inputs[0].Uses())}
	waists, done := map[int]*graph.Value{}, 0
	for n := range m.Graph().Nodes() {
		reached := false
		for _, v := range n.Inputs() {
			reached = reached || unread[v] > 0
			if unread[v]--; unread[v] <= 0 {
				delete(unread, v)
			}
		}
		if !reached || table.Of(n.Output(0)).IsConstant() {
			continue
		}
		for _, v := range n.Outputs() {
			if v != nil && len(v.Uses()) > 0 {
				unread[v] = len(v.Uses())
			}
		}
		if !ops.IsQuantizer(n) {
			done++
		}
		if v := n.Output(0); len(unread) == 1 && unread[v] > 0 && !ops.IsDequantize(n) && !ops.IsQuantize(pattern.Reader(v)) {
			waists[done] = v
		}
	}
	length := max(done/maxPieces, minPiece)
	for at := length; at <= done-length/2; at++ {
		if v := waists[at]; v != nil {
			names, at = append(names, v.Name()), at+length-1
		}
	}
	return names
}
