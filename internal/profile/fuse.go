package profile

import "github.com/onnxtool/onnxtool/internal/profile/unit"

func (p *profile) fusionsByOp() map[string][]*Fusion {
	byOp := map[string][]*Fusion{}
	for i := range p.Fusions {
		op := code().fusions[p.Fusions[i].Name].Op
		byOp[op] = append(byOp[op], &p.Fusions[i])
	}
	return byOp
}

// fuse tries the profile's fusions, and returns the decision on each unit that one of them matched.
func (j *judge) fuse() map[*unit.Unit]Decision {
	decisions := map[*unit.Unit]Decision{}
	for _, start := range j.Units {
		for _, f := range j.target.fusions[start.Node.Op()] {
			match := code().fusions[f.Name].Match
			if start.Fused() || match == nil {
				continue
			}
			parts, whole := match(&j.Graph, start)
			if whole == nil {
				continue
			}
			d := j.apply(whole, &f.Op)
			if d.Verdict == Accepted {
				d.Fusion, d.Start = f.Name, start.Node
				unit.Fuse(parts)
			}
			for _, part := range parts {
				d.Nodes, d.Main = part.Nodes, part.Node
				decisions[part] = d
			}
		}
	}
	return decisions
}
