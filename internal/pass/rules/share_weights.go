package rules

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
)

// shareWeights returns the rule that merges equal initializers.
func shareWeights() *edit.Rule {
	pool := &weightPool{groups: map[weightKey]*weightGroup{}, placed: map[*graph.Value]*weightGroup{}}
	return &edit.Rule{
		Name: "share-weights",
		Doc:  "keep one of several equal initializers",
		Rewrite: func(s edit.Site) error {
			n := s.Node
			var pairs [][2]*graph.Value
			for _, v := range n.Inputs() {
				if v.Initializer() == nil || v.Constant() == nil || v.IsOutput() {
					continue
				}
				if first := pool.first(v); first != v {
					pairs = append(pairs, [2]*graph.Value{v, first})
				}
			}
			if pairs == nil {
				return nil
			}
			for _, pair := range pairs {
				s.Editor.ReplaceUses(pair[0], pair[1])
			}
			return nil
		},
	}
}

// A weightPool sorts tensors by ever dearer tests, each made only when a second
// tensor passes the one before: type and shape, the first bytes, all the bytes.
type weightPool struct {
	groups map[weightKey]*weightGroup
	placed map[*graph.Value]*weightGroup
}

type weightKey struct {
	within *weightGroup // nil at the first level
	graph  *graph.Graph
	digest [sha256.Size]byte
}

type weightGroup struct {
	member *graph.Value // nil once the group is divided by the next test
}

// The tests, in order.
const (
	byShape = iota
	byHead
	byAll
)

// first returns the earliest initializer of v's graph that equals v and is still there.
func (p *weightPool) first(v *graph.Value) *graph.Value {
	group, ok := p.placed[v]
	if !ok {
		group = p.place(v, nil, byShape)
	}
	if group == nil || group.member == nil {
		return v
	}
	if group.member.Constant() == nil {
		group.member = v
	}
	return group.member
}

// place returns v's group, or nil if v cannot be read.
func (p *weightPool) place(v *graph.Value, within *weightGroup, test int) *weightGroup {
	t := v.Initializer()
	if test == byHead && t.ByteSize() <= smallBytes {
		test = byAll
	}
	p.placed[v] = nil
	digest, err := digestOf(t, test)
	if err != nil {
		return nil
	}
	key := weightKey{within, v.Graph(), digest}
	group := p.groups[key]
	switch {
	case group == nil:
		group = &weightGroup{member: v}
		p.groups[key] = group
	case test < byAll:
		if other := group.member; other.Initializer() != nil {
			p.place(other, group, test+1)
		}
		group.member = nil
		return p.place(v, group, test+1)
	}
	p.placed[v] = group
	return group
}

func digestOf(t *graph.Tensor, test int) (digest [sha256.Size]byte, err error) {
	h := sha256.New()
	switch test {
	case byShape:
		err = binary.Write(h, binary.LittleEndian, append([]int64{int64(t.Type())}, t.Shape()...))
	case byHead:
		if _, err = t.WriteTo(headWriter{h}); errors.Is(err, errEnough) {
			err = nil
		}
	default:
		_, err = t.WriteTo(h)
	}
	h.Sum(digest[:0])
	return digest, err
}

// headWriter passes on the start of its first write, and ends the copy.
type headWriter struct{ io.Writer }

var errEnough = errors.New("enough was read")

func (w headWriter) Write(data []byte) (int, error) {
	const head = 1024
	written, _ := w.Writer.Write(data[:min(len(data), head)])
	return written, errEnough
}
