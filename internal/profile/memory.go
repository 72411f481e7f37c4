package profile

import (
	"encoding/binary"
	"hash/maphash"
	"slices"

	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
)

// Remembering returns a target like t that applies its rules once to all the units that they cannot tell apart.
// It serves one goroutine at a time.
func (t *Target) Remembering() *Target {
	copied := *t
	copied.memory = &memory{precedents: map[string]*precedent{}}
	return &copied
}

type memory struct {
	precedents map[string]*precedent // by the key of a unit
	key        []byte
	hash       maphash.Hash
}

// A precedent is a decision. Predicates may look at anything, so it holds only where they answer as they did.
type precedent struct {
	decision Decision // without its nodes and values
	operand  int      // at fault, among the inputs and then the outputs; or -1
	answers  []answer
}

type answer struct {
	predicate unit.Predicate
	why       *Reason
}

// A hearing notes what a decision has depended on beyond the key of its unit.
type hearing struct {
	answers []answer
	used    int  // of the answers; the others were had before the rules asked for them
	heard   bool // it is under way
	unique  bool // a rule has read a value, or looked at other nodes
}

func (j *judge) decide(u *unit.Unit) Decision {
	m := j.target.memory
	if m == nil || len(u.Node.Subgraphs()) > 0 {
		return j.decideAnew(u)
	}
	j.hearing = hearing{answers: j.answers[:0]}
	key := m.keyOf(u)
	if p := m.precedents[string(key)]; p != nil && j.answersAsIn(p, u) {
		d := p.decision
		if d.Nodes, d.Main = u.Nodes, u.Node; p.operand >= len(u.Inputs) {
			d.Reason.Value = u.Outputs[p.operand-len(u.Inputs)].Value
		} else if p.operand >= 0 {
			d.Reason.Value = u.Inputs[p.operand].Value
		}
		return d
	}
	j.heard = true
	d := j.decideAnew(u)
	j.heard = false
	if p := j.precedentOf(d, u); p != nil {
		m.precedents[string(key)] = p
	}
	return d
}

func (j *judge) answersAsIn(p *precedent, u *unit.Unit) bool {
	for _, then := range p.answers {
		why := then.predicate.Check(&j.Graph, u)
		if j.answers = append(j.answers, answer{then.predicate, why}); why != then.why && (why == nil || then.why == nil || *why != *then.why) {
			return false
		}
	}
	return true
}

// ask puts a predicate to a unit. As one may keep notes, it is not asked twice in place of once.
func (j *judge) ask(p unit.Predicate, u *unit.Unit) *Reason {
	if !j.heard {
		return p.Check(&j.Graph, u)
	}
	if j.used == len(j.answers) {
		j.answers = append(j.answers, answer{p, p.Check(&j.Graph, u)})
	}
	if j.used++; j.answers[j.used-1].why == nil {
		return nil
	}
	return new(*j.answers[j.used-1].why) // the rules add a remedy
}

// precedentOf returns nil for a decision that holds for its own unit alone.
func (j *judge) precedentOf(d Decision, u *unit.Unit) *precedent {
	if j.unique || d.Fatal != nil || slices.ContainsFunc(j.answers, func(a answer) bool { return a.why != nil && a.why.Value != nil }) {
		return nil
	}
	p := &precedent{decision: d, operand: -1, answers: slices.Clone(j.answers)}
	p.decision.Nodes, p.decision.Main, p.decision.Reason.Value, p.decision.Hazards = nil, nil, nil, slices.Clip(d.Hazards)
	for i, o := range slices.Concat(u.Inputs, u.Outputs) {
		if o.Value == nil || o.Value != d.Reason.Value {
			continue
		} else if p.operand >= 0 {
			return nil
		}
		p.operand = i
	}
	return p
}

// keyOf has all that the rules see of a unit, unless they set hearing.unique or name a predicate.
func (m *memory) keyOf(u *unit.Unit) []byte {
	n := u.Node
	key := append(append(append(m.key[:0], n.Domain()...), ':'), n.Op()...)
	key = binary.AppendUvarint(append(key, 0, flags(u.Quantized())), uint64(n.Opset()))
	key = binary.AppendUvarint(key, uint64(len(u.Inputs)))
	for _, operands := range [...][]unit.Operand{u.Inputs, u.Outputs} {
		for _, o := range operands {
			is := flags(o.Value == nil, o.Constant(), o.Value.IsInput(), o.Value.IsOutput(), o.IsStatic(), slices.Contains(o.Dims, sym.Int(0)))
			key = binary.AppendVarint(append(key, is, byte(o.Kind), byte(o.Elem), byte(o.Layout)), int64(o.Rank()))
		}
	}
	m.hash.Reset()
	for _, a := range n.Attrs() {
		query.HashAttribute(&m.hash, a)
	}
	m.key = binary.LittleEndian.AppendUint64(key, m.hash.Sum64())
	return m.key
}

func flags(list ...bool) (bits byte) {
	for _, set := range list {
		if bits <<= 1; set {
			bits |= 1
		}
	}
	return bits
}
