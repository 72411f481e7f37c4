package summary

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
)

// Scope returns the modules of the source program that n came from, outermost first.
func Scope(n *graph.Node) []string {
	if module := torchModule(n); module != "" {
		return strings.Split(module, ".")
	}
	name := n.Name()
	if !strings.Contains(name, "/") {
		name = n.Output(0).Name()
	}
	parts := strings.FieldsFunc(name, func(r rune) bool { return r == '/' })
	return parts[:max(len(parts)-1, 0)]
}

// mergedScope is Scope with one name for repeated blocks, as in "layer.*".
func mergedScope(n *graph.Node) []string { return mergeRepeats(Scope(n)) }

// torchModule reads the record that PyTorch's newer exporter keeps in place of
// path-like names: a Python list of ever longer module names, then the node's.
func torchModule(n *graph.Node) string {
	for _, p := range n.Metadata() {
		if scopes := strings.Split(p.Value, ","); p.Key == "pkg.torch.onnx.name_scopes" && len(scopes) > 1 {
			return strings.Trim(scopes[len(scopes)-2], `[ '"`)
		}
	}
	return ""
}

func mergeRepeats(parts []string) (merged []string) {
	for _, part := range parts {
		stem := strings.TrimRight(part, "0123456789")
		switch {
		case stem == "" && len(merged) > 0:
			merged[len(merged)-1] += ".*"
		case stem != part && (strings.HasSuffix(stem, ".") || strings.HasSuffix(stem, "_")):
			merged = append(merged, stem+"*")
		default:
			merged = append(merged, part)
		}
	}
	return merged
}

// A scopeTree adds up loads by module.
type scopeTree struct {
	Load
	children []*scopeTree
	byName   map[string]*scopeTree
}

func (t *scopeTree) add(scope []string, load Load) {
	for _, name := range scope {
		child := t.byName[name]
		if child == nil {
			child = &scopeTree{Load: Load{Name: strings.TrimPrefix(t.Name+"/"+name, "/")}}
			if t.byName == nil {
				t.byName = make(map[string]*scopeTree)
			}
			t.byName[name] = child
			t.children = append(t.children, child)
		}
		child.Share += load.Share
		child.MACs += load.MACs
		child.Parameters += load.Parameters
		child.Nodes = append(child.Nodes, load.Nodes...)
		t = child
	}
}

// HeaviestScopes adds up the nodes' shares of something, and returns the few modules that have most.
func HeaviestScopes(shares iter.Seq2[*graph.Node, float64]) []Load {
	var modules scopeTree
	for n, share := range shares {
		modules.add(mergedScope(n), Load{Share: share, Nodes: []*graph.Node{n}})
	}
	return modules.heaviest()
}

// heaviest returns scopes that do not overlap. One that holds most of the model
// says little, so it gives way to its parts if they account for most of it.
func (t *scopeTree) heaviest() []Load {
	const most = 0.5
	var loads []Load
	for open := slices.Clone(t.children); len(open) > 0; open = open[1:] {
		scope, inParts := open[0], 0.0
		for _, child := range scope.children {
			inParts += child.Share
		}
		if scope.Share > most && inParts > most*scope.Share {
			open = append(open, scope.children...)
		} else {
			loads = append(loads, scope.Load)
		}
	}
	return heaviest(loads)
}

// heaviest returns the few loads with the largest shares.
func heaviest(loads []Load) []Load {
	const few = 10
	loads = slices.DeleteFunc(loads, func(l Load) bool { return l.Share == 0 })
	slices.SortStableFunc(loads, func(a, b Load) int { return cmp.Compare(b.Share, a.Share) })
	return append([]Load{}, loads[:min(len(loads), few)]...)
}
