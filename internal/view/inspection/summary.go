// Package inspection writes the text of `onnxtool inspect`.
package inspection

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"

	"github.com/onnxtool/onnxtool/internal/analysis/summary"
	"github.com/onnxtool/onnxtool/internal/base/console"
)

// Limits that keep the summary to about a screen. JSON has everything.
const (
	summaryOps     = 20
	summaryItems   = 4
	summaryPorts   = 8
	summaryLoads   = 3
	summaryTextLen = 84
)

type printer struct{ *console.Printer }

// A File is what a summary says of the model's file.
type File struct {
	Name        string
	Bytes       int64
	CompiledFor *epcompat.CompiledFor
}

// FileOf describes the file at path, which holds m. One that cannot be found has no bytes.
func FileOf(path string, m *graph.Model, s *summary.Summary) File {
	f := File{Name: path}
	if len(s.Compiled) > 0 {
		f.CompiledFor = epcompat.CompiledTarget(m)
	}
	if info, err := os.Stat(path); err == nil {
		f.Bytes = info.Size()
	}
	return f
}

// Summary writes about a screen on a model, and more of its heaviest parts with allCosts.
func Summary(out *console.Printer, f File, s *summary.Summary, allCosts bool) {
	p := printer{out}
	p.Printf("%s  %s\n", console.Bold(f.Name), console.Bytes(f.Bytes))
	p.summaryLine("Format", formatLine(s))
	p.summaryLine("Producer", s.Producer+" "+s.ProducerVersion)
	p.summaryLine("About", console.Shorten(strings.Join(strings.Fields(s.Doc), " "), summaryTextLen))
	p.summaryLine("Metadata", metadataLine(s.Metadata))
	p.summaryLine("Graph", graphLine(s))
	p.summaryLine("Operators", operatorsLine(s))
	p.summaryLine("Weights", weightsLine(s))
	p.summaryLine("Stored", storageLine(s.Weights))
	p.summaryLine("Compiled", compiledLine(s.Compiled))
	if f.CompiledFor != nil {
		p.summaryLine("Made for", f.CompiledFor.String())
	}
	p.summaryLine("Precision", precisionLine(s))
	for _, q := range s.Quantization {
		p.summaryLine("Quantized", quantizationLine(q))
	}
	p.printCostLines(s.Cost)
	p.printPorts("Inputs", s.Inputs)
	if n := len(s.Overridable); n > 0 {
		p.Printf("  and %s that a caller may override\n", console.Count(n, "initializer"))
	}
	p.printPorts("Outputs", s.Outputs)
	p.printLoads("Heaviest modules", s.HeaviestScopes, allCosts)
	p.printLoads("Heaviest nodes", s.HeaviestNodes, allCosts)
}

func (p printer) summaryLine(label, text string) {
	if strings.TrimSpace(text) != "" {
		p.Paragraph(fmt.Sprintf("  %-11s", label), text)
	}
}

func formatLine(s *summary.Summary) string {
	parts := []string{fmt.Sprintf("IR %d", s.IRVersion)}
	for _, domain := range slices.Sorted(maps.Keys(s.Opsets)) {
		parts = append(parts, fmt.Sprintf("%s %d", cmp.Or(domain, "opset"), s.Opsets[domain]))
	}
	return console.JoinUpTo(parts, summaryItems)
}

func metadataLine(metadata map[string]string) string {
	const valueLen = 24
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		parts = append(parts, key+"="+console.Shorten(metadata[key], valueLen))
	}
	return console.JoinUpTo(parts, summaryItems)
}

func graphLine(s *summary.Summary) string {
	line := console.Count(s.NodeCount, "node")
	var places []string
	if s.Subgraphs > 0 {
		places = append(places, console.Count(s.Subgraphs, "subgraph"))
	}
	if len(s.Functions) > 0 {
		places = append(places, console.Count(len(s.Functions), "function"))
	}
	if len(places) > 0 {
		line += fmt.Sprintf(", and %s more in %s", console.Number(s.NestedNodeCount), strings.Join(places, " and "))
	}
	return line
}

func operatorsLine(s *summary.Summary) string {
	counts := maps.Clone(s.OpCounts)
	for op, n := range s.NestedOpCounts {
		counts[op] += n
	}
	var parts []string
	for _, op := range summary.Commonest(counts) {
		parts = append(parts, op+"×"+strconv.Itoa(counts[op]))
	}
	return console.JoinUpTo(parts, summaryOps)
}

func weightsLine(s *summary.Summary) string {
	w := s.Weights
	if w.Tensors == 0 && len(s.Compiled) > 0 {
		return "none outside the compiled part"
	} else if w.Tensors == 0 {
		return "none"
	}
	var types []string
	for _, t := range w.Types {
		types = append(types, t.Type+" "+console.Bytes(t.Bytes))
	}
	return fmt.Sprintf("%s parameters in %s: %s",
		console.Magnitude(s.Parameters), console.Count(w.Tensors, "tensor"), console.JoinUpTo(types, summaryItems))
}

func storageLine(w summary.Weights) string {
	if w.Tensors == 0 {
		return ""
	}
	if len(w.Files) == 0 {
		return "in the model file"
	}
	var files []string
	for _, file := range w.Files {
		text := console.Bytes(file.Bytes) + " in " + file.Location
		if file.Problem != "" {
			text += " (cannot be read)"
		}
		files = append(files, text)
	}
	return console.JoinUpTo(files, summaryItems) + "; " + console.Bytes(w.InlineBytes) + " in the model file"
}

func compiledLine(parts []summary.CompiledPart) string {
	if len(parts) == 0 {
		return ""
	}
	var texts []string
	for _, p := range parts {
		text := console.Bytes(p.Bytes) + " in " + cmp.Or(p.Location, "the model file")
		if p.Problem != "" {
			text = p.Location + " (cannot be read)"
		}
		if p.Source != "" {
			text += " for " + p.Source
		}
		texts = append(texts, text)
	}
	return console.JoinUpTo(texts, summaryItems) + "; no other figure here counts what is compiled"
}

func precisionLine(s *summary.Summary) string {
	types := summary.Commonest(s.Precision)
	if len(types) > 1 {
		for i, name := range types {
			types[i] = fmt.Sprintf("%s (%s)", name, console.Count(s.Precision[name], "value"))
		}
	}
	if len(types) > 0 && len(s.Quantization) == 0 {
		types = append(types, "not quantized")
	}
	return strings.Join(types, ", ")
}

func quantizationLine(q summary.Quantization) string {
	parts := []string{fmt.Sprintf("%s (%s)", q.Title(), console.Count(q.Nodes, "node"))}
	if len(q.Activations) > 0 {
		parts = append(parts, "activations "+strings.Join(q.Activations, ", "))
	}
	if len(q.Weights) > 0 {
		parts = append(parts, "weights "+strings.Join(q.Weights, ", "))
	}
	return strings.Join(parts, "; ")
}

func (p printer) printPorts(title string, ports []summary.Value) {
	p.Printf("\n%s\n", console.Bold(title))
	if len(ports) == 0 {
		p.Printf("  none\n")
	}
	table := &console.Table{Indent: 2}
	for _, group := range summary.GroupRepeats(ports, summaryPorts) {
		name, note := group.Name, ""
		if group.Count > 1 {
			name += fmt.Sprintf(" (×%d)", group.Count)
		}
		if group.Inferred != nil {
			note = "inferred " + console.Shorten(group.Inferred.String(), summaryTextLen)
		}
		table.Row(name, group.Type, console.Faint(note))
	}
	p.Table(table)
}
