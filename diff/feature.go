package diff

// A feature is a way to recognise a node. Two nodes are proposed if each is the
// only one on its side with some key. A key of 0 means that the node lacks the feature.
type feature struct {
	key    func(x *vertex) uint64
	unique int // the rank of such a proposal
	shared int // the rank at which nodes that share a key are paired in order, or never
}

const never = -1

// readerFeatures tell apart the readers of one pair of values.
var readerFeatures = []feature{
	{wholeContext, byLikeness, byOrderNear},
	{func(x *vertex) uint64 { return mix(x.label, x.below[2]) }, byLikeness, never},
	{func(x *vertex) uint64 { return mix(x.label, x.below[0]) }, byLikeness, never},
	{func(x *vertex) uint64 { return x.label }, byLikeness, byOrder},
	{func(x *vertex) uint64 { return x.op }, byLikeness, byOrder},
}

// landmarks tell apart the nodes of a whole model.
var landmarks = []feature{
	{wholeContext, byLikeness, byOrder},
	{func(x *vertex) uint64 { return mix(x.label, x.above[whole]) }, byLikeness, never},
	{func(x *vertex) uint64 { return mix(x.label, x.above[3]) }, byLikeness, never},
	{func(x *vertex) uint64 { return mix(x.label, x.above[1]) }, byLikeness, never},
	{func(x *vertex) uint64 { return mix(x.label, x.above[0], x.below[0]) }, byLikeness, never},
	{learnedWeights, byLikeness, never},
	{func(x *vertex) uint64 { return named(x, x.node.Name()) }, byName, never},
	{func(x *vertex) uint64 { return named(x, x.node.Output(0).Name()) }, byName, never},
}

func wholeContext(x *vertex) uint64 { return mix(x.label, x.above[whole], x.below[whole]) }

// learnedWeights recognises a node by constants too large to recur by chance.
func learnedWeights(x *vertex) uint64 {
	const fewest = 9 // more than the pads of a rank of 4
	for _, o := range x.operands {
		if o.weight != nil && !o.weight.missing && o.weight.Len() >= fewest {
			return x.label
		}
	}
	return 0
}

func named(x *vertex, name string) uint64 {
	if name == "" {
		return 0
	}
	return mix(x.op, hashText(name))
}

func (m *matcher) proposeAmong(as, bs []reader, features []feature) {
	if len(as) == 0 || len(bs) == 0 {
		return
	}
	for _, f := range features {
		for _, g := range groupBy(f, as, bs) {
			rank := f.shared
			if len(g[0]) == 1 && len(g[1]) == 1 {
				rank = f.unique
			}
			for i := 0; rank != never && i < min(len(g[0]), len(g[1])); i++ {
				m.propose(g[0][i], g[1][i], rank)
			}
		}
	}
}

// groupBy returns the nodes of each side that have one key, in order of appearance.
func groupBy(f feature, as, bs []reader) (groups [][2][]*vertex) {
	places := map[uint64]int{}
	for side, list := range [][]reader{as, bs} {
		for _, r := range list {
			key := f.key(r.vertex)
			if key == 0 {
				continue
			}
			key = mix(key, uint64(r.slot), uint64(r.index))
			place, known := places[key]
			if !known {
				place, groups = len(groups), append(groups, [2][]*vertex{})
				places[key] = place
			}
			groups[place][side] = append(groups[place][side], r.vertex)
		}
	}
	return groups
}
