package eval

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// ordering returns the numbers below n, sorted by compare and then by value.
func ordering(n int64, compare func(a, b int64) int) []int64 {
	order := make([]int64, n)
	for i := range order {
		order[i] = int64(i)
	}
	slices.SortFunc(order, func(a, b int64) int { return cmp.Or(compare(a, b), cmp.Compare(a, b)) })
	return order
}

func topK[T number](c *call) error {
	axis, err := c.axis()
	if err != nil {
		return err
	}
	k, err := scalar(c, 1, c.int("k"))
	x, l := values[T](c.in[0]), lanesAlong(c.shape(), axis)
	switch {
	case err != nil || k < 0 || k > l.size:
		return fmt.Errorf("k must be one number from 0 to %d", l.size)
	case slices.ContainsFunc(x, isNaN[T]):
		return declinef("NaN has no place in the order")
	case k > 1 && ops.Has(c.node, "sorted") && !c.flag("sorted"):
		return declinef("without sorted the order is up to the runtime")
	}
	direction := -1
	if ops.Has(c.node, "largest") && !c.flag("largest") {
		direction = 1
	}
	shape := lists.With(c.shape(), axis, k)
	y, err := result[T](c, shape)
	if err != nil {
		return err
	}
	indices, err := resultAs[int64](c, tensorvalue.Int64, shape)
	mapLanes(indices, x, l, func(out []int64, in []T) {
		copy(out, ordering(l.size, func(a, b int64) int { return direction * cmp.Compare(in[a], in[b]) }))
	})
	for i, index := range indices {
		y[i] = x[(int64(i)/(k*l.inner)*l.size+index)*l.inner+int64(i)%l.inner]
	}
	return err
}

func unique(c *call) error {
	if c.elem == tensorvalue.String {
		return uniqueOf[string](c)
	}
	return byComputeType(c, uniqueOf[float32], uniqueOf[float64], uniqueOf[int32], uniqueOf[int64], uniqueOf[uint64])
}

func uniqueOf[T number | string](c *call) error {
	x, axis, err := optionalAxis(c)
	if err != nil {
		return err
	}
	data, l := values[T](x), lanesAlong(x.Shape(), axis)
	if slices.ContainsFunc(data, func(x T) bool { return !same(x, x) }) {
		return declinef("NaN has no place in the order")
	}
	groups := equalGroups(l.size, func(a, b int64) (order int) {
		for o := int64(0); o < l.outer && order == 0; o++ {
			order = slices.Compare(data[(o*l.size+a)*l.inner:][:l.inner], data[(o*l.size+b)*l.inner:][:l.inner])
		}
		return order
	})
	if !c.flag("sorted") {
		slices.SortFunc(groups, func(a, b []int64) int { return cmp.Compare(a[0], b[0]) })
	}
	firsts, counts, inverse := make([]int64, len(groups)), make([]int64, len(groups)), make([]int64, l.size)
	for g, members := range groups {
		firsts[g], counts[g] = members[0], length(members)
		for _, member := range members {
			inverse[member] = int64(g)
		}
	}
	err = c.emit(c.take(x, axis, firsts, nil))
	c.emitEach(tensorvalue.Vector(firsts...), tensorvalue.Vector(inverse...), tensorvalue.Vector(counts...))
	return err
}

// equalGroups sorts the numbers below n, and gathers those that compare equal.
func equalGroups(n int64, compare func(a, b int64) int) (groups [][]int64) {
	for _, i := range ordering(n, compare) {
		if last := len(groups) - 1; last >= 0 && compare(groups[last][0], i) == 0 {
			groups[last] = append(groups[last], i)
		} else {
			groups = append(groups, []int64{i})
		}
	}
	return groups
}
