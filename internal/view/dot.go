package view

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"sync"
)

type dotWriter struct {
	*bufio.Writer
	picture  *Picture
	overlay  *Overlay
	clusters int
}

// WriteDOT writes the picture with its first overlay for Graphviz, with a cluster for each group.
func (p *Picture) WriteDOT(w io.Writer) error {
	d := &dotWriter{Writer: bufio.NewWriter(w), picture: p, overlay: &p.Overlays[0]}
	fmt.Fprintf(d, "digraph model {\n\tgraph [label=%s, labelloc=t, fontname=Helvetica, style=rounded, color=gray70];\n", quote(label(p.heading(), longestText)))
	fmt.Fprint(d, "\tnode [shape=box, style=\"rounded,filled\", fontname=Helvetica, fontsize=11];\n")
	fmt.Fprint(d, "\tedge [color=gray55, fontname=Helvetica, fontsize=9, arrowsize=0.6];\n")
	d.items(p.tree(p.scopePaths()).children, "\t")
	for _, f := range p.flows {
		style := ""
		if d.overlay.Copies[f.value] {
			style = ", style=dashed, penwidth=2"
		}
		for _, to := range f.to {
			fmt.Fprintf(d, "\tn%d -> n%d [label=%s%s];\n", f.from.index, to.index, quote(" "+p.captionOf(f.value).text(d.overlay.Copies[f.value])), style)
		}
	}
	fmt.Fprint(d, "}\n")
	return d.Flush()
}

func (d *dotWriter) items(items []*item, indent string) {
	for _, it := range items {
		switch {
		case it.cell != nil:
			d.cell(it, indent)
		case it.kind == runGroup:
			d.items(it.children, indent)
		default:
			d.clusters++
			fmt.Fprintf(d, "%ssubgraph cluster_%d {\n%[1]s\tlabel=%[3]s; labeljust=l;\n", indent, d.clusters, quote(label(it.title, longestText)))
			d.items(it.children, indent+"\t")
			fmt.Fprintf(d, "%s}\n", indent)
		}
	}
}

func (d *dotWriter) cell(it *item, indent string) {
	c, f := it.cell, d.picture.faceOf(it)
	l := looks[d.overlay.classOf(c)]
	rest := "shape=ellipse"
	if c.node != nil {
		rest = "tooltip=" + quote(label(d.overlay.tip(c), longestText))
	}
	fmt.Fprintf(d, "%sn%d [label=%s, color=%q, fillcolor=%q, %s];\n", indent, c.index, quote(strings.TrimSpace(l.Sign+" "+f.Title+"\n"+f.Note)), l.hue, l.tint, rest)
}

// Graphviz reads entities and backslash codes even inside quotes.
var dotEscaper = sync.OnceValue(func() *strings.Replacer {
	return strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;", "\n", `\n`)
})

func quote(text string) string { return `"` + dotEscaper().Replace(text) + `"` }
