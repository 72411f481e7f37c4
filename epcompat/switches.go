package epcompat

import (
	"fmt"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/pass/fixedcache"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// cacheRemedy is for a decoder, and is "" for any other model.
func (l *causeList) cacheRemedy() string {
	if l.adviser == nil || len(fixedcache.GrowingCaches(l.Model)) == 0 {
		return ""
	}
	return "this is a decoder whose cache grows: `onnxtool decoder --context N` gives it a fixed one"
}

// switchRemedy is for an If, which may be nil, whose branch one input chooses. It is "" for any other node.
func (l *causeList) switchRemedy(n *graph.Node) string {
	if !n.Is("If") || n.Input(0) == nil {
		return ""
	}
	sources, _ := query.Ancestry(n.Inputs()[:1], nil)
	var chooser *graph.Value
	for _, v := range query.RequiredInputs(l.Model) {
		if !sources[v] {
			continue
		} else if size, static := v.Type().Static(); chooser != nil || !static || len(size) > 1 || len(size) == 1 && size[0] != 1 {
			return ""
		}
		chooser = v
	}
	if chooser == nil {
		return ""
	}
	value := "=N"
	if chooser.Type().Elem == tensorvalue.Bool {
		value = "=true"
	}
	remedy := fmt.Sprintf("an input chooses the branch, so keep one with `onnxtool fit --set %s`", console.ShellWord(chooser.Name()+value))
	if cache := l.cacheRemedy(); cache != "" {
		return cache + ". Otherwise, " + remedy
	}
	return remedy
}
