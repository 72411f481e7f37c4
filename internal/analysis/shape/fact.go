// Package shape gives the types and symbolic shapes of one node's outputs from
// those of its inputs. Package facts runs it over a model.
package shape

import (
	"slices"
	"strings"
	"sync/atomic"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// Unnamed begins the name of a symbol that stands for a dim about which nothing
// is known. Such a symbol shows that two dims are equal, but is never printed.
const Unnamed = "?"

// maxReadable is the size of the largest constant that inference reads.
const maxReadable = 1024

// A Fact is what holds for a value in every run. The zero Fact says nothing.
// Facts are shared: neither one nor its slices may change once it is made.
type Fact struct {
	Kind   graph.Kind
	Ranked bool             // whether Dims has the right length
	signed bool             // see numbers
	Elem   tensorvalue.Type // of a tensor's elements, or a map's keys
	Dims   []sym.Expr
	// Elements holds, in row-major order, those of an int64, int32 or bool
	// tensor of at most MaxElements. It is nil if none is known; any may be unknown.
	Elements []sym.Expr
	// Contents is set for a sequence, an optional and a map.
	*Contents

	fractions *numbers
	data      *data
	hint      *hint
}

// Contents describes what a container holds.
type Contents struct {
	Item   *Fact    // what holds for every item; never nil
	Items  []*Fact  // each item, if their number is known
	Length sym.Expr // of a sequence; 0 or 1 for an optional
}

// data is a constant's value, which is read at most once if it is small.
type data struct {
	tensor *graph.Tensor // nil if the value was computed
	value  atomic.Pointer[tensorvalue.Value]
}

// Unknown is the Fact that says nothing.
var Unknown = &Fact{}

// Tensor returns the Fact for a tensor of known rank.
func Tensor(elem tensorvalue.Type, dims ...sym.Expr) *Fact {
	return &Fact{Kind: graph.TensorKind, Elem: elem, Ranked: true, Dims: dims}
}

// Stored returns the Fact for a constant, which may be nil. It reads only a small integer tensor.
func Stored(t *graph.Tensor) *Fact {
	if t == nil {
		return Unknown
	}
	both := &struct {
		Fact
		data
	}{}
	f := &both.Fact
	both.tensor = t
	*f = Fact{Kind: graph.TensorKind, Elem: t.Type(), Ranked: true, Dims: sym.Ints(t.Shape()), data: &both.data}
	for i, d := range f.Dims {
		if !d.NonNegative() {
			f.Dims[i], f.data = sym.Expr{}, nil
		}
	}
	f.readElements()
	return f
}

// Computed returns the Fact for a tensor that holds v.
func Computed(v *tensorvalue.Value) *Fact {
	f := Tensor(v.Type(), sym.Ints(v.Shape())...)
	f.data = &data{}
	f.data.value.Store(v)
	f.readElements()
	return f
}

func (f *Fact) readElements() {
	if _, small := f.smallCount(MaxElements); !small || !isIndexType(f.Elem) {
		return
	}
	if value := f.Value(); value != nil {
		if ints, err := value.Int64s(); err == nil {
			f.Elements = sym.Ints(ints)
		}
	}
}

// Declared returns the Fact that a type states. Dim gives the expression for a named dim.
func Declared(t graph.Type, dim func(name string) sym.Expr) *Fact {
	if t.Kind == graph.UnknownKind {
		return Unknown
	}
	f := &Fact{Kind: t.Kind, Elem: t.Elem, Ranked: t.Ranked, Dims: make([]sym.Expr, len(t.Shape))}
	for i, d := range t.Shape {
		if n, ok := d.Size(); ok {
			f.Dims[i] = sym.Int(n)
		} else if d.Name() != "" {
			f.Dims[i] = dim(d.Name())
		}
	}
	if t.Item != nil {
		f.Contents = &Contents{Item: Declared(*t.Item, dim)}
	}
	return f
}

// Rank returns the number of dims, or -1 if it is not known.
func (f *Fact) Rank() int {
	if !f.Ranked {
		return -1
	}
	return len(f.Dims)
}

// Dim returns dim i, counted from the end if negative. It is unknown if there is none.
func (f *Fact) Dim(i int) sym.Expr {
	if i < 0 {
		i += len(f.Dims)
	}
	if i < 0 || i >= len(f.Dims) {
		return sym.Expr{}
	}
	return f.Dims[i]
}

// IsStatic reports whether the rank is known and every dim is an integer.
func (f *Fact) IsStatic() bool {
	return f.Ranked && !slices.ContainsFunc(f.Dims, func(d sym.Expr) bool { return !d.IsInt() })
}

// Static returns the dims if IsStatic holds.
func (f *Fact) Static() ([]int64, bool) {
	if !f.Ranked {
		return nil, false
	}
	return sym.Static(f.Dims)
}

// Count returns the number of elements.
func (f *Fact) Count() sym.Expr {
	if !f.Ranked {
		return sym.Expr{}
	}
	return sym.Product(f.Dims...)
}

// SameShape reports whether both provably have the same shape.
func (f *Fact) SameShape(g *Fact) bool {
	return f.Ranked && g.Ranked && slices.Equal(f.Dims, g.Dims) && !slices.Contains(f.Dims, sym.Expr{})
}

// Source returns the initializer or Constant attribute that the value equals, or nil.
func (f *Fact) Source() *graph.Tensor {
	if f.data == nil {
		return nil
	}
	return f.data.tensor
}

// IsConstant reports, without reading it, whether the value is the same in every run.
func (f *Fact) IsConstant() bool {
	return f.data != nil || (f.Elements != nil && !slices.ContainsFunc(f.Elements, func(e sym.Expr) bool { return !e.IsInt() }))
}

// Value returns the tensor that the value holds in every run, reading it if
// need be, or nil. The caller must not change it.
func (f *Fact) Value() *tensorvalue.Value {
	if f.data == nil {
		return f.valueOfElements()
	}
	if v := f.data.value.Load(); v != nil {
		return v
	}
	v, err := f.data.tensor.Value()
	if err != nil {
		return nil
	}
	if v.Len() <= maxReadable {
		f.data.value.Store(v)
	}
	return v
}

func (f *Fact) valueOfElements() *tensorvalue.Value {
	if !f.IsConstant() {
		return nil
	}
	ints, _ := sym.Static(f.Elements)
	dims, _ := f.Static()
	v, err := tensorvalue.New(dims, ints)
	if err == nil && f.Elem != tensorvalue.Int64 {
		v, err = v.Convert(f.Elem)
	}
	if err != nil {
		return nil
	}
	return v
}

// Ints returns the elements of a constant of an integer type.
func (f *Fact) Ints() ([]int64, bool) {
	if f.Elements != nil {
		return sym.Static(f.Elements)
	}
	if !f.Elem.IsInteger() && f.Elem != tensorvalue.Bool {
		return nil, false
	}
	v := f.Value()
	if v == nil {
		return nil, false
	}
	ints, err := v.Int64s()
	return ints, err == nil
}

// Type returns what a file can declare of f.
func (f *Fact) Type() graph.Type {
	t := graph.Type{Kind: f.Kind, Elem: f.Elem, Ranked: f.Ranked}
	if len(f.Dims) > 0 {
		t.Shape = make([]graph.Dim, len(f.Dims))
	}
	for i, d := range f.Dims {
		t.Shape[i] = DimOf(d)
	}
	if f.Contents != nil {
		item := f.Item.Type()
		t.Item = &item
	}
	return t
}

// DimOf returns what a file can declare of e: nothing if it involves an unnamed symbol.
func DimOf(e sym.Expr) graph.Dim {
	if n, ok := e.Int(); ok {
		return graph.Fixed(n)
	}
	if text := e.String(); !strings.Contains(text, Unnamed) {
		return graph.Named(text)
	}
	return graph.Dim{}
}

// String returns a form such as "float32[batch,3]".
func (f *Fact) String() string { return f.Type().String() }

func formatDims(dims []sym.Expr) string {
	texts := make([]string, len(dims))
	for i, d := range dims {
		if texts[i] = d.String(); strings.Contains(texts[i], Unnamed) {
			texts[i] = "?"
		}
	}
	return "[" + strings.Join(texts, ",") + "]"
}
