package view

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/internal/base/console"
)

// Distances in an SVG file, in pixels.
const (
	svgMargin = 24
	svgHeader = 64
	rowGap    = 38
)

// An svgWriter draws one plan, which has no ports.
type svgWriter struct {
	*bufio.Writer
	*plan
	picture *Picture
	overlay *Overlay
	tops    []int // of each row, and of one more
}

// WriteSVG draws the picture with its first overlay. A large model is drawn as
// the page opens, with its modules closed, unless expand is set.
func (p *Picture) WriteSVG(w io.Writer, expand bool) error {
	const mostCells, captionRoom, narrowest = 300, 170, 520
	flat := &item{}
	if expand || len(p.cells) <= mostCells {
		for _, c := range p.cells {
			flat.children = append(flat.children, &item{cell: c})
		}
	} else {
		flat.children = p.tree(p.scopePaths()).visible()
	}
	s := &svgWriter{Writer: bufio.NewWriter(w), plan: p.arrange(flat)[0], picture: p, overlay: &p.Overlays[0]}
	s.stackRows()
	heading := label(p.heading(), longestText)
	width := max(s.Width+2*captionRoom, narrowest, int(titleCharWidth*columns(heading))+2*svgMargin)
	height := svgMargin + svgHeader + s.tops[len(s.tops)-1]
	fmt.Fprintf(s, `<svg xmlns="http://www.w3.org/2000/svg" class="picture" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d">`+"\n", width, height)
	fmt.Fprintf(s, "<title>%s</title>\n<style>\n%s</style>\n", markup(heading), pictureStyle())
	fmt.Fprintf(s, `<rect class="paper" width="%d" height="%d"/>`+"\n", width, height)
	s.header(heading)
	fmt.Fprintf(s, `<g transform="translate(%d %d)">`+"\n", (width-s.Width)/2, svgMargin+svgHeader)
	s.lines()
	for i := range s.children {
		s.box(i)
	}
	fmt.Fprint(s, "</g>\n</svg>\n")
	return s.Flush()
}

// heading gives "model.onnx on qnn:npu v73: split in 2".
func (p *Picture) heading() string {
	if o := p.Overlays[0]; o.Verdict != "" {
		return p.Title + " on " + o.Name + ": " + o.Verdict
	}
	return p.Title
}

func (s *svgWriter) stackRows() {
	heights := map[int]int{}
	rows := 0
	for i, f := range s.faces {
		row := s.Points[i].Row
		heights[row], rows = max(heights[row], f.Height), max(rows, row+1)
	}
	s.tops = make([]int, rows+1)
	for row := range rows {
		s.tops[row+1] = s.tops[row] + heights[row] + rowGap
	}
}

func (s *svgWriter) header(heading string) {
	fmt.Fprintf(s, `<text class="title" x="%d" y="%d">%s</text>`+"\n", svgMargin, svgMargin+8, markup(heading))
	shown := map[Class]bool{}
	for _, c := range s.picture.cells {
		shown[s.overlay.classOf(c)] = true
	}
	fmt.Fprintf(s, `<text class="note" x="%d" y="%d">`, svgMargin, svgMargin+30)
	for _, class := range slices.Backward(slices.Sorted(maps.Keys(s.overlay.Legend))) {
		if shown[class] {
			fmt.Fprintf(s, `<tspan class="sign %s">%s</tspan> %s&#160;&#160; `, looks[class].Name, looks[class].Sign, markup(console.Safe(s.overlay.Legend[class])))
		}
	}
	fmt.Fprint(s, "</text>\n")
}

// size returns that of a box, or nothing for a passing point.
func (s *svgWriter) size(point int) face {
	if point < len(s.faces) {
		return s.faces[point]
	}
	return face{}
}

// attach returns the x at which a line meets a box, leaning toward its other end.
func (s *svgWriter) attach(point, other int) int {
	reach := max(s.size(point).Width/2-16, 0)
	return s.Points[point].X + max(-reach, min(reach, (s.Points[other].X-s.Points[point].X)/4))
}

func (s *svgWriter) lines() {
	var captions strings.Builder
	captioned := map[int]bool{}
	for _, segment := range s.Segments {
		f, from, to := s.routes[segment.Net].flow, s.Points[segment.From], s.Points[segment.To]
		x1, x2 := s.attach(segment.From, segment.To), s.attach(segment.To, segment.From)
		y1, bend, y2 := s.tops[from.Row]+s.size(segment.From).Height, s.tops[from.Row+1]-rowGap, s.tops[to.Row]
		class := ""
		if s.overlay.Copies[f.value] {
			class = " copy"
		}
		fmt.Fprintf(s, `<path class="line%s" d="M%d %dV%dC%d %d %d %d %d %d"/>`+"\n", class, x1, y1, bend, x1, bend+rowGap/2, x2, y2-rowGap*2/3, x2, y2)
		if segment.To < len(s.faces) {
			fmt.Fprintf(s, `<path class="arrow%s" d="M%d %dl-3.5 -6h7z"/>`+"\n", class, x2, y2)
		}
		if segment.From < len(s.faces) && s.faces[segment.From].Kind != inputCell && !captioned[segment.From] {
			captioned[segment.From] = true
			text := s.picture.captionOf(f.value).text(s.overlay.Copies[f.value])
			fmt.Fprintf(&captions, `<text class="caption%s" x="%d" y="%d">%s</text>`+"\n", class, from.X+7, y1+15, markup(text))
		}
	}
	fmt.Fprint(s, captions.String())
}

func (s *svgWriter) box(child int) {
	it, f, at := s.children[child], s.faces[child], s.Points[child]
	class, radius, tip := Plain, 7, it.title
	for c := range it.cells {
		class = max(class, s.overlay.classOf(c))
	}
	if c := it.cell; c != nil && c.node != nil {
		tip = s.overlay.tip(c)
	} else if c != nil {
		radius, tip = f.Height/2, c.value.Name()
	}
	fmt.Fprintf(s, `<g class="box %s %s" transform="translate(%d %d)">`, f.Kind, looks[class].Name, at.X-f.Width/2, s.tops[at.Row])
	fmt.Fprintf(s, `<title>%s</title><rect class="body" width="%d" height="%d" rx="%d"/>`, markup(label(tip, longestText)), f.Width, f.Height, radius)
	indent := 18
	if sign := looks[class].Sign; sign != "" {
		indent = 28
		fmt.Fprintf(s, `<text class="sign" x="11" y="19">%s</text>`, sign)
	}
	fmt.Fprintf(s, `<text class="title" x="%d" y="20">%s</text><text class="note" x="%[1]d" y="35">%[3]s</text></g>`+"\n", indent, markup(f.Title), markup(f.Note))
}

// tip gives "#12 /encoder/Erf; cpu; no builder".
func (o *Overlay) tip(c *cell) string {
	mark := o.Marks[c.marked]
	words := []string{strings.TrimSpace(c.node.Path() + " " + c.node.Name()), mark.Text, mark.Reason}
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), "; ")
}
