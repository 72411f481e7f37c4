package cure

import (
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/schema"
)

// Tidy follows a cure. It folds the constant parts of the nodes from id firstNew
// on, drops the declarations and imports that are out of date, and may store shapes.
func Tidy(e *edit.Editor, firstNew int, store bool) error {
	if e.Model.NodeIDs() > firstNew {
		isNew := func(n *graph.Node) bool { return n.ID() >= firstNew }
		if _, err := e.Run(foldingRules(e), edit.RunOptions{Only: isNew}); err != nil {
			return err
		}
	}
	e.RefreshTypes()
	if store {
		storeShapes(e)
	}
	dropUnusedImport(e.Model, schema.Microsoft)
	return nil
}

func dropUnusedImport(m *graph.Model, domain string) {
	for g := range m.Graphs() {
		for n := range g.Nodes() {
			if n.Domain() == domain {
				return
			}
		}
	}
	m.SetOpset(domain, 0)
}
