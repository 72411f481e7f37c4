package cure

import (
	"errors"
	"math"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func regionCures() []*Cure {
	codes := lacking(reason.Attribute, reason.Type, reason.Quantization)
	averagesOrIsFinite := func(s site) error {
		if s.Text("mode") == "avg" {
			return nil
		}
		return finite(0)(s)
	}
	byGather := operator("roi-align-as-gather", "compute a RoiAlign from the gathered pixels around each sample", "RoiAlign", roiAlignAsGather, codes...)
	return append(byGather.provided(averagesOrIsFinite, "the same for finite inputs; a NaN may be passed over, or not"),
		operator("roi-align-as-products", "write a RoiAlign whose samples follow the size of each box as a product for each axis", "RoiAlign", roiAlignAsProducts, codes...).
			within("the same for finite inputs, and boxes that are at most a pixel larger than the feature map on each side"),
	)
}

// A regionAxis is the height or the width of a RoiAlign's boxes.
type regionAxis struct {
	site
	size, bins int64
	// start and bin are in pixels of the feature map, and of shape [boxes, 1].
	start, bin *graph.Value
}

// regionAxes returns the rows and then the columns.
func (s site) regionAxes() (axes [2]regionAxis, err error) {
	sizes, fixed := s.Sizes(s.In(0), 1)
	if !fixed || len(sizes) != 3 {
		return axes, ErrNotFixed
	} else if s.Elem().Bits() < 32 {
		return axes, errors.New("16 bits do not hold its coordinates")
	}
	corners, centred := s.By("Mul", s.In(1), s.Float("spatial_scale")), s.Text("coordinate_transformation_mode") == "half_pixel"
	if centred {
		corners = s.By("Sub", corners, 0.5)
	}
	for i, name := range []string{"output_height", "output_width"} {
		at := int64(1 - i) // a box is x, y, x, y
		start := s.Cut(corners, 1, at, at+1)
		extent := s.Op("Sub", s.Cut(corners, 1, at+2, at+3), start)
		if !centred {
			extent = s.By("Max", extent, 1)
		}
		axes[i] = regionAxis{s, sizes[1+i], s.Int(name), start, s.By("Div", extent, float64(s.Int(name)))}
	}
	return axes, nil
}

// within numbers the samples of each bin from 0, for all bins in a row.
func (a regionAxis) within(perBin int64, offset float64) *graph.Value {
	return a.Table(a.Elem(), []int64{a.bins * perBin}, func(i int64) float64 { return float64(i%perBin) + offset })
}

// samples gives, as [boxes, bins × perBin], the coordinates moved into the map, and 1 for each that lies near enough to count.
// Parts is the number of samples that a bin really has.
func (a regionAxis) samples(perBin int64, parts *graph.Value) (at, counts *graph.Value) {
	bins := a.Table(a.Elem(), []int64{a.bins * perBin}, func(i int64) float64 { return float64(i / perBin) })
	at = a.Op("Add", a.Op("Add", a.start, a.Op("Mul", bins, a.bin)), a.Op("Div", a.Op("Mul", a.within(perBin, 0.5), a.bin), parts))
	near := a.Op("Equal", at, a.Clip(at, -1, float64(a.size))) // which a NaN is not, so it gives no index
	return a.Clip(at, 0, float64(a.size-1)), a.Cast(near, a.Elem())
}

// A tap is one of the two pixels around each sample of an axis. Its values broadcast to [boxes, rows, columns].
type tap struct{ offset, weight, counts *graph.Value }

func (a regionAxis) taps(perBin, stride int64, otherAxis int) [2]tap {
	at, counts := a.samples(perBin, a.Number(a.bin, float64(perBin)))
	at, counts = a.Unsqueeze(at, otherAxis), a.Unsqueeze(counts, otherAxis)
	low := a.Op("Floor", at)
	past, counted := a.Op("Sub", at, low), a.Cast(counts, tensorvalue.Int32)
	tapAt := func(pixel, weight *graph.Value) tap {
		return tap{a.By("Mul", a.Cast(pixel, tensorvalue.Int32), float64(stride)), a.Op("Mul", weight, counts), counted}
	}
	return [2]tap{tapAt(low, a.Op("Sub", a.Number(at, 1), past)), tapAt(a.Clip(a.By("Add", low, 1), 0, float64(a.size-1)), past)}
}

// roiAlignAsGather reads the first pixel with no weight for a sample outside the map, as ONNX Runtime does.
// In the mode max, a sample is the greatest of its four weighted pixels, and not their sum.
func roiAlignAsGather(s site) error {
	perBin := s.Int("sampling_ratio")
	if perBin < 1 {
		return errors.New("the number of its samples follows the size of each box")
	}
	axes, err := s.regionAxes()
	if err != nil {
		return err
	}
	rows, columns := axes[0], axes[1]
	if float64(perBin)*float64(max(rows.bins, columns.bins)) > maxTable {
		return errTooLarge
	}
	channels, _ := s.Size(s.In(0), 1)
	pixels := s.Reshape(s.Transpose(s.In(0), 0, 2, 3, 1), -1, channels)
	image := s.imageOffsets(rows.size * columns.size)
	merge, pool := "Add", "AveragePool"
	if s.Text("mode") == "max" {
		merge, pool = "Max", "MaxPool"
	}
	var samples *graph.Value
	across := columns.taps(perBin, 1, 1)
	for _, row := range rows.taps(perBin, columns.size, 2) {
		for _, column := range across {
			at := s.Chain("Add", image, s.Chain("Mul", s.Op("Add", row.offset, column.offset), row.counts, column.counts))
			samples = s.Chain(merge, samples, s.Op("Mul", s.Op("Gather", pixels, at), s.Unsqueeze(s.Op("Mul", row.weight, column.weight), 3)))
		}
	}
	samples = s.Transpose(samples, 0, 3, 1, 2)
	if perBin == 1 {
		return s.Replace(samples)
	}
	return s.Replace(s.With(graph.IntsAttr("kernel_shape", perBin, perBin), graph.IntsAttr("strides", perBin, perBin)).Op(pool, samples))
}

// imageOffsets gives, as [boxes, 1, 1], the first pixel of each box's image, or nil if there is one image.
func (s site) imageOffsets(area int64) *graph.Value {
	switch images, fixed := s.Size(s.In(0), 0); {
	case !fixed || images > maxTable:
		return s.By("Mul", s.Unsqueeze(s.converted(s.In(2), tensorvalue.Int32), 1, 2), float64(area))
	case images > 1: // some targets only gather with int64
		return s.Op("Gather", s.Table(tensorvalue.Int32, column(images, 2), func(i int64) float64 { return float64(i * area) }), s.In(2))
	}
	return nil
}

// weights gives [boxes, bins, size]: how much each pixel of the axis adds to the mean of each bin.
func (a regionAxis) weights(boxes int64) *graph.Value {
	most := int64(math.Ceil(float64(a.size+2) / float64(a.bins)))
	parts := a.Op("Ceil", a.bin)
	divisor := a.By("Max", parts, 1)
	at, counts := a.samples(most, divisor)
	share := a.Op("Div", a.Op("Mul", counts, a.Cast(a.Op("Less", a.within(most, 0), parts), a.Elem())), divisor)
	distance := a.Op("Abs", a.Op("Sub", a.Reshape(at, boxes, a.bins, most, 1), a.counting(a.Elem(), a.size, 0)))
	nearness := a.Op("Relu", a.Op("Sub", a.Number(at, 1), distance))
	return a.Reshape(a.Op("MatMul", a.Reshape(share, boxes, a.bins, 1, most), nearness), boxes, a.bins, a.size)
}

// roiAlignAsProducts stacks the images of the batch, so that choosing one is part of the product along the rows.
func roiAlignAsProducts(s site) error {
	const mostElements = 1 << 27
	if s.Int("sampling_ratio") > 0 || s.Text("mode") != "avg" {
		return nil
	}
	axes, err := s.regionAxes()
	boxes, fixedBoxes := s.Size(s.In(1), 0)
	images, fixedImages := s.Size(s.In(0), 0)
	if err != nil {
		return err
	} else if !fixedBoxes || !fixedImages {
		return ErrNotFixed
	}
	rows, columns := axes[0], axes[1]
	channels, _ := s.Size(s.In(0), 1)
	side, bins := float64(max(rows.size*images, columns.size)), float64(max(rows.bins, columns.bins))
	if float64(boxes)*side*max(bins*float64(channels), side+bins) > mostElements {
		return errTooLarge
	}
	down := rows.weights(boxes)
	if images > 1 {
		chosen := s.Op("Equal", s.Unsqueeze(s.imageOffsets(1), 3), s.counting(tensorvalue.Int32, images, 1))
		down = s.Op("Mul", s.Unsqueeze(down, 2), s.Cast(chosen, s.Elem()))
	}
	strips := s.Op("MatMul", s.Reshape(down, boxes*rows.bins, -1), s.Reshape(s.Transpose(s.In(0), 0, 2, 1, 3), images*rows.size, -1))
	y := s.Op("MatMul", s.Reshape(strips, boxes, -1, columns.size), s.Transpose(columns.weights(boxes), 0, 2, 1))
	return s.Replace(s.Transpose(s.Reshape(y, boxes, rows.bins, channels, columns.bins), 0, 2, 1, 3))
}
