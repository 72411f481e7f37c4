package prepare

import (
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
)

const maxSharedElements = 8

// shareConstants merges the main graph's small constants that are equal, so
// that nodes which read them can be merged in turn.
func (r *replay) shareConstants() {
	g := r.Model.Graph()
	first := map[string]*graph.Value{}
	var key []byte
	for v := range g.Initializers() {
		t := v.Constant()
		if t == nil || t.Len() == 0 || t.Len() > maxSharedElements || !isPlainNumber(t.Type()) ||
			len(v.Uses()) == 0 || v.IsOutput() || query.IsCaptured(v) {
			continue
		}
		value := r.Facts.Constant(v)
		if value == nil {
			continue
		}
		key = appendValue(key[:0], value)
		if shared, ok := first[string(key)]; ok {
			r.edits++
			v.ReplaceUses(shared) // no fact changes, so the editor need not know
		} else {
			first[string(key)] = v
		}
	}
}
