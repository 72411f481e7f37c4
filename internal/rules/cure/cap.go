package cure

import "github.com/onnxtool/onnxtool/internal/edit"

// MaxCap keeps the tables that a cap needs small.
const MaxCap = 1 << 20

// Cappable names the values whose length depends on the data, and could be capped.
func Cappable(e *edit.Editor) []string {
	var names []string
	for n := range e.Model.Graph().Nodes() {
		if n.Is("Range") && !e.Facts.Of(n.Output(0)).IsStatic() {
			names = append(names, n.Output(0).Name())
		}
	}
	return names
}
