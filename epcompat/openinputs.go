package epcompat

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
)

// openInputs names the dims of the inputs that are not fixed, and the flags that fix them.
func (l *causeList) openInputs() Cause {
	var names, flags []string
	added := map[string]bool{}
	add := func(name, flag string) {
		if !added[flag] {
			added[flag] = true
			names, flags = append(names, name), append(flags, flag)
		}
	}
	for _, v := range l.Model.Graph().Inputs() {
		t := l.Facts.TypeOf(v)
		switch {
		case t.Kind != graph.TensorKind:
		case !t.Ranked:
			add("the shape of "+v.Name(), "--shape "+console.ShellWord(v.Name()+"=N,N,..."))
		case slices.ContainsFunc(t.Shape, query.IsNameless):
			sizes := make([]string, len(t.Shape))
			for i, d := range t.Shape {
				sizes[i] = "N"
				if size, fixed := d.Size(); fixed {
					sizes[i] = strconv.FormatInt(size, 10)
				}
			}
			add("the shape of "+v.Name(), "--shape "+console.ShellWord(v.Name()+"="+strings.Join(sizes, ",")))
		default:
			for _, d := range t.Shape {
				if d.Name() != "" {
					add(d.Name(), "--dim "+console.ShellWord(d.Name()+"=N"))
				}
			}
		}
	}
	const maxNamed = 6
	if len(names) > maxNamed {
		names = append(names[:maxNamed], fmt.Sprintf("%d more", len(names)-maxNamed))
	}
	remedy := "give each a size: " + strings.Join(flags, " ")
	if cache := l.cacheRemedy(); cache != "" {
		remedy = cache + ". For one length only, " + remedy
	}
	return Cause{
		Code:    reason.DynamicShape,
		Message: "the provider needs fixed shapes here, and the inputs have dynamic dims: " + strings.Join(names, ", "),
		Advice:  Advice{ByHand: remedy},
	}
}
