package profile

import (
	"fmt"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/quant"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// Types is a set of types, written as "float32|quint8|qint8/channel|qint4/block|sequence", or "*" for all.
// The zero value means no condition.
type Types struct {
	elems [quant.PerBlock + 1]schema.Elems // by layout
	kinds uint8                            // bits by graph.Kind, for all but tensors
}

var (
	layoutSuffixes = [...]string{quant.PerChannel: "/channel", quant.PerBlock: "/block"}
	kindNames      = [...]string{
		graph.SequenceKind: "sequence", graph.MapKind: "map", graph.OptionalKind: "optional",
		graph.SparseTensorKind: "sparse", graph.OpaqueKind: "opaque",
	}
)

// TypeOf returns the set that holds just the operand's type, or the zero value if that is not known.
func TypeOf(o unit.Operand) Types {
	var t Types
	switch {
	case o.Kind > graph.TensorKind:
		t.kinds = 1 << o.Kind
	case o.Elem.Valid():
		t.elems[o.Layout] = 1 << o.Elem
	}
	return t
}

// IsZero reports whether the set is no condition.
func (t Types) IsZero() bool { return t == Types{} }

// Has reports whether the set holds all of other, or is no condition.
func (t Types) Has(other Types) bool { return t.IsZero() || t.Union(other) == t }

// Union returns the types of both sets.
func (t Types) Union(other Types) Types {
	for layout := range t.elems {
		t.elems[layout] |= other.elems[layout]
	}
	t.kinds |= other.kinds
	return t
}

func (t Types) names() []string {
	names := make([]string, 0, 16)
	for layout, elems := range t.elems {
		for _, elem := range elems.List() {
			if quant.Layout(layout) == quant.Plain {
				names = append(names, elem.String())
			} else {
				names = append(names, "q"+elem.String()+layoutSuffixes[layout])
			}
		}
	}
	for kind, name := range kindNames {
		if t.kinds>>kind&1 != 0 {
			names = append(names, name)
		}
	}
	return names
}

func (t Types) String() string {
	if t.IsZero() {
		return "*"
	}
	return strings.Join(t.names(), "|")
}

// MarshalText implements [encoding.TextMarshaler].
func (t Types) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (t *Types) UnmarshalText(text []byte) error {
	*t = Types{}
	if string(text) == "*" {
		return nil
	}
	for name := range strings.SplitSeq(strings.ToLower(string(text)), "|") {
		if err := t.add(strings.TrimSpace(name)); err != nil {
			return err
		}
	}
	return nil
}

func (t *Types) add(name string) error {
	for kind, kindName := range kindNames {
		if name == kindName && name != "" {
			t.kinds |= 1 << kind
			return nil
		}
	}
	layout := quant.Plain
	rest, quantized := strings.CutPrefix(name, "q")
	if quantized {
		layout = quant.PerTensor
		for l := quant.PerChannel; l <= quant.PerBlock; l++ {
			if bare, ok := strings.CutSuffix(rest, layoutSuffixes[l]); ok {
				rest, layout = bare, l
			}
		}
	}
	elem, err := tensorvalue.ParseType(rest)
	if err != nil || !elem.Valid() {
		return fmt.Errorf(`%q is no type; write types as in "float32|int64|quint8|qint8/channel"`, name)
	}
	t.elems[layout] |= 1 << elem
	return nil
}

// A Signature gives the types of inputs and outputs that go together, as in "quint16 quint8|qint8 qint32 -> quint16".
// Positions beyond the last are free.
type Signature struct{ Inputs, Outputs []Types }

func (s Signature) String() string {
	var words []string
	for _, t := range s.Inputs {
		words = append(words, t.String())
	}
	if len(s.Outputs) > 0 {
		words = append(words, "->")
	}
	for _, t := range s.Outputs {
		words = append(words, t.String())
	}
	return strings.Join(words, " ")
}

// MarshalText implements [encoding.TextMarshaler].
func (s Signature) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Signature) UnmarshalText(text []byte) error {
	*s = Signature{}
	side := &s.Inputs
	for word := range strings.FieldsSeq(string(text)) {
		if word == "->" && side == &s.Inputs {
			side = &s.Outputs
			continue
		}
		var t Types
		if err := t.UnmarshalText([]byte(word)); err != nil {
			return err
		}
		*side = append(*side, t)
	}
	return nil
}
