package prepare

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/runtime/ort/release"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// maxPermutedChannels bounds the list of indices that a file could make the replay build.
const maxPermutedChannels = 1 << 20

// fuseSpaceToDepth replaces four Slices that each take every second row and
// column of an image, and their Concat along the channels.
func (r *replay) fuseSpaceToDepth(concat *graph.Node) {
	if !r.release.Has(release.FusesSpaceToDepth) || !concat.Is("Concat") || len(concat.Inputs()) != 4 {
		return
	}
	image, phases := r.matchPhases(concat)
	if axis, _ := ops.Axis(ops.Int(concat, "axis"), 4); axis != 1 || image == nil {
		return
	}
	count, known := r.Dims(image)[1].Int()
	inOrder := slices.IsSorted(phases)
	if !inOrder && (!known || count < 1 || count > maxPermutedChannels) {
		return
	}
	parts := []*graph.Node{parent(concat, 0), parent(concat, 1), parent(concat, 2), parent(concat, 3)}
	fused := r.add(concat, graph.NodeSpec{
		Op: "SpaceToDepth", Name: "SpaceToDepth", Inputs: []*graph.Value{image}, Attrs: []*graph.Attribute{graph.IntAttr("blocksize", 2)},
	})
	last := fused
	if !inOrder {
		var indices []int64
		for _, phase := range phases {
			for channel := range count {
				indices = append(indices, phase*count+channel)
			}
		}
		last = r.add(concat, graph.NodeSpec{
			Op: "Gather", Name: "Gather", Inputs: []*graph.Value{fused.Output(0), r.At(concat).Ints(indices...)},
			Attrs: []*graph.Attribute{graph.IntAttr("axis", 1)},
		})
	}
	r.fuseReader(last, concat)
	for _, slice := range parts {
		for slice != nil && !edit.Needed(slice) && slice.Output(0) != image {
			before := parent(slice, 0)
			r.fuse(fused, slice)
			slice = before
		}
	}
}

// matchPhases returns the image that concat's inputs are cut from, and for each
// the place of its pixel in a block. The image is nil if they do not match.
func (r *replay) matchPhases(concat *graph.Node) (image *graph.Value, phases []int64) {
	var ends [4]int64
	for i := range concat.Inputs() {
		slice := parent(concat, i)
		if !slice.Is("Slice") || child(slice) == nil {
			return nil, nil
		}
		s, ok := r.samplingOf(slice)
		if ok && s.steps != blockSteps && r.release.Has(release.FollowsSlices) {
			s, ok = r.withEarlierSlice(s)
		}
		row, column := s.starts[2], s.starts[3]
		phase := 2*row + column
		if !ok || s.steps != blockSteps || !ops.AllAre(s.starts[:2], 0) || (row|column)&^1 != 0 || slices.Contains(phases, phase) ||
			i > 0 && (s.image != image || s.ends != ends && !r.release.Has(release.FollowsSlices)) {
			return nil, nil
		}
		image, ends, phases = s.image, s.ends, append(phases, phase)
	}
	return image, phases
}

// A sampling takes elements of an image at even distances, up to the end of each axis.
type sampling struct {
	image               *graph.Value
	starts, ends, steps [4]int64
}

var blockSteps = [4]int64{1, 1, 2, 2}

func (r *replay) samplingOf(slice *graph.Node) (s sampling, ok bool) {
	image := slice.Input(0)
	if elem := r.Elem(image); r.Rank(image) != 4 || len(slice.Inputs()) < 5 || elem != tensorvalue.Float32 && elem != tensorvalue.Float64 {
		return s, false
	}
	cut, err := ops.SliceOf(slice, r.Facts, 4)
	if err != nil {
		return s, false
	}
	s = sampling{image: image, ends: [4]int64{math.MaxInt64, math.MaxInt64, math.MaxInt64, math.MaxInt64}, steps: [4]int64{1, 1, 1, 1}}
	for i, axis := range cut.Axes {
		s.starts[axis], s.ends[axis], s.steps[axis] = cut.Starts[i], cut.Ends[i], cut.Steps[i]
		if size, known := r.Dims(image)[axis].Int(); s.ends[axis] != math.MaxInt64 && (!known || size < 1 || s.ends[axis] < size) {
			return s, false
		}
	}
	return s, true
}

// withEarlierSlice returns what s takes of the input of the Slice that gives its image.
func (r *replay) withEarlierSlice(s sampling) (sampling, bool) {
	slice := s.image.Producer()
	if !slice.Is("Slice") {
		return s, false
	}
	both, ok := r.samplingOf(slice)
	for axis := range both.steps {
		ok = ok && min(both.starts[axis], s.starts[axis], both.steps[axis], s.steps[axis]) >= 0
		both.starts[axis] += both.steps[axis] * s.starts[axis]
		both.steps[axis] *= s.steps[axis]
	}
	return both, ok
}
