package view

import (
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/cost"
	"github.com/onnxtool/onnxtool/internal/analysis/summary"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/internal/model/query"
)

// A face is what a closed box shows, and its size in pixels.
type face struct {
	Kind   string `json:"kind"`
	Title  string `json:"title"`
	Note   string `json:"note,omitempty"`
	Width  int    `json:"width"`
	Height int    `json:"height"`
}

// Text is not measured, so these allow for a wide font.
const (
	titleCharWidth = 8.2
	noteCharWidth  = 6.2
	mostChars      = 34
)

func newFace(kind, title, note string) face {
	const margins, narrowest, oneLine, twoLines = 44, 112, 30, 44
	f := face{Kind: kind, Title: label(title, mostChars), Note: label(note, mostChars), Height: oneLine}
	text := max(titleCharWidth*columns(f.Title), noteCharWidth*columns(f.Note))
	f.Width = max(narrowest, (int(text)+margins)&^1)
	if note != "" {
		f.Height = twoLines
	}
	return f
}

// label makes text from a model short, and shows what would be invisible in it.
func label(text string, limit int) string { return console.Shorten(console.Safe(text), limit) }

// columns counts the characters of East Asian scripts twice.
func columns(text string) (count float64) {
	const firstWide = 0x2e80
	for _, r := range text {
		if count++; r >= firstWide {
			count++
		}
	}
	return count
}

func (p *Picture) faceOf(it *item) face {
	if it.cell == nil {
		return p.groupFace(it)
	}
	if it.cell.face.Kind == "" {
		it.cell.face = p.cellFace(it.cell)
	}
	return it.cell.face
}

func (p *Picture) cellFace(c *cell) face {
	switch c.kind {
	case nodeCell:
		return newFace(c.kind, c.node.Op(), p.constantsOf(c))
	case cutCell:
		return newFace(c.kind, "… "+c.value.Name(), "")
	default:
		return newFace(c.kind, c.value.Name(), p.known(c.value).Type().String())
	}
}

func (p *Picture) groupFace(it *item) face {
	const barHeight, countWidth = 8, 36
	nodes, macs, fixed := 0, int64(0), true
	for c := range it.cells {
		if c.node == nil {
			continue
		}
		nodes++
		if !query.InFunction(c.node) {
			count, ok := cost.MACs(c.node, p.facts).Int()
			macs, fixed = macs+count, fixed && ok
		}
	}
	note := console.Count(nodes, "node")
	if fixed && macs > 0 {
		note += " · " + console.Magnitude(macs) + " MACs"
	}
	f := newFace(it.kind, it.title, note)
	f.Width = max(f.Width, newFace(it.kind, it.title, "").Width+countWidth)
	f.Height += barHeight
	return f
}

// withInfinities shortens the limits of int64, by which a Slice says "to the end".
func withInfinities(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "9223372036854775807", "∞"), "9223372036854775808", "∞")
}

// constantsOf lists a node's constant inputs: a small one by value, a weight by shape.
func (p *Picture) constantsOf(c *cell) string {
	var words []string
	for _, v := range c.node.Inputs() {
		if v == nil || !p.isConstant(v) && !c.takesWeight(v) {
			continue
		}
		if text := withInfinities(p.preview(v)); text != "" && len(text) <= mostChars*2/3 {
			words = append(words, text)
		} else {
			words = append(words, "‹"+p.shapeText(v)+"›")
		}
	}
	return strings.Join(words, " ")
}

// takesWeight reports whether v is an input of a function that this call gives a constant.
func (c *cell) takesWeight(v *graph.Value) bool {
	if !v.IsInput() || !query.InFunction(c.node) || len(bodies(c.node)) > 0 { // whose inputs flow to its bodies
		return false
	}
	return !slices.ContainsFunc(c.inputs, func(f *flow) bool { return f.value == v })
}

// preview returns the elements of a small constant, or "".
func (p *Picture) preview(v *graph.Value) string {
	const small = 8
	if count, ok := p.known(v).Count().Int(); !ok || count > small {
		return ""
	}
	value := p.known(v).Value()
	if value == nil {
		return ""
	}
	text := summary.Values{Value: value}.Join(0, value.Len())
	if value.Rank() > 0 {
		return "[" + text + "]"
	}
	return text
}

// shapeText gives "1×3×224×224".
func (p *Picture) shapeText(v *graph.Value) string {
	const longestDim = 12
	t := p.known(v).Type()
	switch {
	case t.Kind != graph.TensorKind && t.Kind != graph.UnknownKind:
		return t.String()
	case !t.Ranked:
		return "?"
	case len(t.Shape) == 0:
		return "scalar"
	}
	dims := make([]string, len(t.Shape))
	for i, d := range t.Shape {
		if dims[i] = d.String(); strings.Contains(dims[i], " ") {
			dims[i] = "(" + strings.ReplaceAll(dims[i], " ", "") + ")"
		}
		dims[i] = console.Shorten(dims[i], longestDim)
	}
	return strings.Join(dims, "×")
}

// A caption is the text beside a line.
type caption struct {
	Shape string `json:"shape"`
	Bytes string `json:"bytes,omitempty"` // if the shape is fixed
}

func (p *Picture) captionOf(v *graph.Value) caption {
	const longest = 24
	c := caption{Shape: label(p.shapeText(v), longest)}
	if size, ok := cost.Size(p.known(v)).Int(); ok {
		c.Bytes = console.Bytes(size)
	}
	return c
}

// text gives the shape, and for a copy between devices its size too.
func (c caption) text(copied bool) string {
	if copied {
		return strings.TrimSpace(c.Shape + " ⇄ " + c.Bytes)
	}
	return c.Shape
}
