package prepare

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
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
	r.fuse(fused, parts...)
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
		phase, sliceEnds, ok := r.phaseOf(slice)
		if !ok || slices.Contains(phases, phase) || i > 0 && (slice.Input(0) != image || sliceEnds != ends && !r.release.Has(release.GuardsFusions)) {
			return nil, nil
		}
		image, ends, phases = slice.Input(0), sliceEnds, append(phases, phase)
	}
	return image, phases
}

func (r *replay) phaseOf(slice *graph.Node) (phase int64, ends [4]int64, ok bool) {
	image := slice.Input(0)
	if elem := r.Elem(image); r.Rank(image) != 4 || len(slice.Inputs()) < 5 || elem != tensorvalue.Float32 && elem != tensorvalue.Float64 {
		return 0, ends, false
	}
	s, err := ops.SliceOf(slice, r.Facts, 4)
	if err != nil {
		return 0, ends, false
	}
	starts, steps := [4]int64{}, [4]int64{1, 1, 1, 1}
	ends = [4]int64{math.MaxInt64, math.MaxInt64, math.MaxInt64, math.MaxInt64}
	for i, axis := range s.Axes {
		starts[axis], ends[axis], steps[axis] = s.Starts[i], s.Ends[i], s.Steps[i]
		if size, known := r.Dims(image)[axis].Int(); ends[axis] != math.MaxInt64 && (!known || size < 1 || ends[axis] < size) {
			return 0, ends, false
		}
	}
	row, column := starts[2], starts[3]
	return 2*row + column, ends, steps == [4]int64{1, 1, 2, 2} && ops.AllAre(starts[:2], 0) && (row|column)&^1 == 0
}
