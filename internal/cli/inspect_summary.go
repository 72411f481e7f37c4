package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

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

func (a *app) printSummary(d inspectDocument, allCosts bool) {
	s := d.Summary
	a.out.Printf("%s  %s\n", console.Bold(d.Model), console.Bytes(d.FileBytes))
	a.summaryLine("Format", formatLine(s))
	a.summaryLine("Producer", s.Producer+" "+s.ProducerVersion)
	a.summaryLine("About", console.Shorten(strings.Join(strings.Fields(s.Doc), " "), summaryTextLen))
	a.summaryLine("Metadata", metadataLine(s.Metadata))
	a.summaryLine("Graph", graphLine(s))
	a.summaryLine("Operators", operatorsLine(s))
	a.summaryLine("Weights", weightsLine(s))
	a.summaryLine("Stored", storageLine(s.Weights))
	a.summaryLine("Compiled", compiledLine(s.Compiled))
	if d.CompiledFor != nil {
		a.summaryLine("Made for", d.CompiledFor.String())
	}
	a.summaryLine("Precision", precisionLine(s))
	for _, q := range s.Quantization {
		a.summaryLine("Quantized", quantizationLine(q))
	}
	a.printCostLines(s.Cost)
	a.printPorts("Inputs", s.Inputs)
	if n := len(s.Overridable); n > 0 {
		a.out.Printf("  and %s that a caller may override\n", console.Count(n, "initializer"))
	}
	a.printPorts("Outputs", s.Outputs)
	a.printLoads("Heaviest modules", s.HeaviestScopes, allCosts)
	a.printLoads("Heaviest nodes", s.HeaviestNodes, allCosts)
}

func (a *app) summaryLine(label, text string) {
	if strings.TrimSpace(text) != "" {
		a.out.Paragraph(fmt.Sprintf("  %-11s", label), text)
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

func (a *app) printPorts(title string, ports []summary.Value) {
	a.out.Printf("\n%s\n", console.Bold(title))
	if len(ports) == 0 {
		a.out.Printf("  none\n")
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
	a.out.Table(table)
}
