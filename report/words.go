package report

import (
	"fmt"
	"strings"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/console"
)

// This file holds the phrases that the text and Markdown reports share.

// fallbackWords gives "CPU", or "dml or CPU".
func fallbackWords(t epcompat.Target) string {
	words := ""
	for _, next := range t.Then {
		words += next.EP + " or "
	}
	return words + "CPU"
}

func verdictWords(r *epcompat.Report) string {
	switch verdict := r.Verdict(); {
	case verdict == epcompat.Split && r.Partitions > 1:
		return fmt.Sprintf("split in %d", r.Partitions)
	case verdict == epcompat.Split:
		return "partly on CPU"
	case verdict == epcompat.Whole && r.HazardNodes() > 0:
		return "whole with hazards"
	case verdict == epcompat.AllOnCPU:
		return "all on CPU"
	default:
		return strings.ReplaceAll(string(verdict), "-", " ")
	}
}

func styledVerdict(r *epcompat.Report) console.Styled {
	switch r.Verdict() {
	case epcompat.Whole:
		if r.HazardNodes() == 0 {
			return console.Good(verdictWords(r))
		}
	case epcompat.WillNotLoad, epcompat.AllOnCPU:
		return console.Bad(verdictWords(r))
	}
	return console.Caution(verdictWords(r))
}

func macsWords(c epcompat.Coverage) string {
	if !c.MACsKnown {
		return "-"
	}
	return console.Percent(c.MACs)
}

func partitionWords(r *epcompat.Report) string {
	if !r.Compiles || r.Loads == epcompat.No {
		return "-"
	}
	return console.Number(r.Partitions)
}

// costWords gives "18 nodes, 12.5% of the MACs, 2 more partitions".
func costWords(r *epcompat.Report, c epcompat.Cause) string {
	var words []string
	if len(c.Nodes) > 0 {
		words = append(words, console.Count(len(c.Nodes), "node"))
	}
	if c.AddedNodes > 0 {
		words = append(words, console.Count(c.AddedNodes, "node")+" that the runtime adds")
	}
	if c.MACs > 0 && r.Coverage().MACsKnown {
		total := 0.0
		for _, n := range r.Nodes {
			total += float64(n.MACs)
		}
		words = append(words, console.Percent(float64(c.MACs)/total)+" of the MACs")
	}
	if c.PartitionsLost > 0 {
		words = append(words, console.Count(c.PartitionsLost, "more partition"))
	}
	return strings.Join(words, ", ")
}

// nodeWords gives "#12 /encoder/Add", or the op if the node has no name.
func nodeWords(n *graph.Node) string {
	if n.Name() == "" {
		return n.Path() + " " + n.Op()
	}
	return n.Path() + " " + console.Shorten(n.Name(), 60)
}

// whereWords names the root of a cause, or else its first node.
func whereWords(c epcompat.Cause) string {
	switch {
	case c.Origin != nil:
		return "starts at " + nodeWords(c.Origin)
	case len(c.Nodes) == 1:
		return "at " + nodeWords(c.Nodes[0])
	case len(c.Nodes) > 1:
		return "first at " + nodeWords(c.Nodes[0])
	}
	return ""
}

// crossingWords gives "4 tensors (1.2 MB)".
func crossingWords(boundaries []epcompat.Boundary) string {
	var bytes int64
	for _, b := range boundaries {
		if b.Bytes < 0 {
			return console.Count(len(boundaries), "tensor")
		}
		bytes += b.Bytes
	}
	return fmt.Sprintf("%s (%s)", console.Count(len(boundaries), "tensor"), console.Bytes(bytes))
}
