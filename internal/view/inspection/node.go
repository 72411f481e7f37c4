package inspection

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/internal/analysis/summary"
	"github.com/onnxtool/onnxtool/internal/base/console"
)

// Nodes writes a whole line for each node, for grep.
func Nodes(p *console.Printer, nodes []summary.Node) {
	p.Printf("\n%s\n", console.Bold("Nodes"))
	table := &console.Table{Indent: 2}
	for _, n := range nodes {
		var inputs, outputs []string
		for _, v := range n.Inputs {
			inputs = append(inputs, cmp.Or(v.Name, `""`))
		}
		for _, v := range n.Outputs {
			if v.Name != "" {
				outputs = append(outputs, v.Name+" "+v.Type.String())
			}
		}
		line := fmt.Sprintf("%s (%s) -> %s", n.Name, strings.Join(inputs, ", "), strings.Join(outputs, ", "))
		table.Row(n.ID, console.Bold(n.Label()), strings.TrimPrefix(line, " "))
	}
	p.Table(table)
}

// Node writes all about one node.
func Node(out *console.Printer, n *summary.NodeDetail) {
	p := printer{out}
	p.Printf("%s %s\n", n.ID, console.Bold(n.Label()))
	p.summaryLine("Name", n.Name)
	p.summaryLine("Opset", console.Number(n.Opset))
	p.summaryLine("About", n.Doc)
	p.summaryLine("Cost", nodeCostLine(n.NodeCost))
	p.printOperands("Inputs", n.Inputs, func(v summary.Value) string { return "from " + v.Source + " " + v.Preview })
	p.printOperands("Outputs", n.Outputs, func(v summary.Value) string {
		return "to " + cmp.Or(console.JoinUpTo(v.Readers, summaryPorts), "nothing")
	})
	p.printAttributes(n.Attributes)
	if len(n.Metadata) > 0 {
		p.Printf("\n%s\n", console.Bold("Metadata"))
	}
	for _, key := range slices.Sorted(maps.Keys(n.Metadata)) {
		p.Printf("  %s = %s\n", key, n.Metadata[key])
	}
}

func nodeCostLine(c summary.NodeCost) string {
	var parts []string
	add := func(amount summary.Amount, unit string) {
		if n, ok := amount.Int(); ok {
			parts = append(parts, console.Number(n)+unit)
		} else if amount.Known() {
			parts = append(parts, amount.String()+unit)
		}
	}
	add(c.MACs, " MACs")
	add(c.Parameters, " parameters")
	add(c.Bytes, " bytes moved")
	return strings.Join(parts, "; ")
}

func (p printer) printOperands(title string, values []summary.Value, link func(summary.Value) string) {
	if len(values) == 0 {
		return
	}
	p.Printf("\n%s\n", console.Bold(title))
	table := &console.Table{Indent: 2}
	for i, v := range values {
		if v.Name == "" {
			table.Row(i, console.Faint("omitted"))
		} else {
			table.Row(i, v.Name, v.Type, link(v))
		}
	}
	p.Table(table)
}

func (p printer) printAttributes(attributes []summary.Attribute) {
	const textLen = 200
	if len(attributes) == 0 {
		return
	}
	p.Printf("\n%s\n", console.Bold("Attributes"))
	table := &console.Table{Indent: 2}
	for _, attribute := range attributes {
		text := console.Shorten(attribute.Text, textLen)
		if attribute.Default {
			table.Row(attribute.Name, attribute.Kind, console.Faint(text+" (default)"))
		} else {
			table.Row(attribute.Name, attribute.Kind, text)
		}
	}
	p.Table(table)
}
