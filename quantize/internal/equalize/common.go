package equalize

import (
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/quantize/internal/twin"
)

// findCommon returns, for each graph and in one order, the strands that change the same constants in all.
func findCommon(editors []*edit.Editor, addNodes bool) ([][]*strand, error) {
	if len(editors) == 1 {
		return [][]*strand{find(editors[0], addNodes)}, nil
	}
	var marks twin.Marks
	var order []string
	found := map[string][]*strand{}
	for k, e := range editors {
		seen := map[string]int{}
		for _, s := range find(e, addNodes) {
			key := s.key(&marks)
			seen[key]++
			key += fmt.Sprint(seen[key])
			if found[key] = append(found[key], s); k == 0 {
				order = append(order, key)
			}
		}
	}
	common := make([][]*strand, len(editors))
	for _, key := range order {
		for k := 0; len(found[key]) == len(editors) && k < len(editors); k++ {
			common[k] = append(common[k], found[key][k])
		}
	}
	return common, marks.Err
}

func (s *strand) key(marks *twin.Marks) string {
	var changed []string
	for _, n := range s.sources {
		changed = append(changed, "from "+marks.OfProduct(n))
	}
	for _, n := range s.sinks {
		changed = append(changed, "to "+marks.OfProduct(n))
	}
	for _, c := range s.constants {
		changed = append(changed, fmt.Sprint(c.multiply, marks.Of(c.Node.Input(c.Index))))
	}
	slices.Sort(changed)
	return fmt.Sprint(s.channels, s.entry != nil, s.exit != nil, changed)
}
