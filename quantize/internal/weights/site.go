package weights

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/quantize/internal/matrix"
	"github.com/onnxtool/onnxtool/quantize/internal/score"
	"github.com/onnxtool/onnxtool/quantize/internal/scratch"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// batchElements bounds the rows of one product.
const batchElements = 1 << 20

// budget returns the most terms in a part, and the most rows to record. A wide kernel has many terms
// for its weights, and finds most of the help that it needs among its own taps.
func budget(p *job) (terms, rows int) {
	if p.Window != nil && ops.Product(p.Window.Kernel) > 1 {
		return 576, 1280
	}
	return 1024, 2048
}

// A site is the products that multiply the same rows, as query, key and value do, and a record of some of those rows.
type site struct {
	layers []*job
	parts  []part

	segments []segment
	rows     int
	// Sums over the recorded rows, each of which counts by its importance.
	total         float64
	sums, squares []float64 // by group and term
}

// A part is some terms of one group, among which errors are passed on.
type part struct{ group, first, end int }

// A segment is the rows of one sample in the scratch file: those of the first part, then those of the second, and so on.
type segment struct {
	offset     int64
	importance []float32 // of each row
}

func sitesOf(requests []Request, results []Rounded) (sites []*site, err error) {
	type reading struct {
		input *graph.Value
		how   string
	}
	known := map[reading]*site{}
	for i, q := range requests {
		p, err := jobOf(q, &results[i])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", q.Node.Path(), err)
		}
		key := reading{q.Node.Input(0), fmt.Sprint(q.Node.Op(), p.Groups, p.Depth, p.Window, p.Batched, p.Bits > 8)}
		if known[key] == nil {
			known[key] = &site{parts: partsOf(p)}
			sites = append(sites, known[key])
		}
		known[key].layers = append(known[key].layers, p)
	}
	return sites, nil
}

// partsOf cuts long sums into equal parts, since the work grows with the cube of their length.
func partsOf(p *job) (parts []part) {
	longest, _ := budget(p)
	count := (p.Depth + longest - 1) / longest
	for group := range p.Groups {
		for i := range count {
			parts = append(parts, part{group, i * p.Depth / count, (i + 1) * p.Depth / count})
		}
	}
	return parts
}

// bytes estimates the memory that rounding takes.
func (s *site) bytes() (total int64) {
	for _, p := range s.layers {
		total += 6 * int64(p.Groups*p.Depth*p.Columns)
	}
	length := int64(s.parts[0].end - s.parts[0].first)
	return total + 4*length*(3*length+3*panelColumns)
}

// record runs the model, and writes some rows of each site to the file.
func (d *Data) record(ctx context.Context, m *graph.Model, sites []*site, file *scratch.File) error {
	sites = slices.DeleteFunc(slices.Clone(sites), func(s *site) bool {
		p := s.layers[0]
		return p.Batched || p.Bits > 8 || p.Node.Graph() != m.Graph() || p.Node.Input(0).Constant() != nil
	})
	var inputs []*graph.Value
	for _, s := range sites {
		inputs = append(inputs, s.layers[0].Node.Input(0))
	}
	return d.Observe(ctx, "measuring what the weights multiply", m, inputs, func(sample int, seen live.Tensors) error {
		for i, s := range sites {
			source, err := rowsOf(s.layers[0], seen[inputs[i].Name()])
			if err != nil {
				return err
			}
			// Padding would draw the weights to rows whose results nobody reads.
			if kept := score.Unpadded(source.count, seen); kept != nil && s.layers[0].Node.Is("MatMul", "Gemm") {
				source = source.only(kept)
			}
			// The rows still wanted are spread over the samples that are left.
			wanted, left := s.rowsWanted()-s.rows, d.Samples.Len()-sample
			if err := s.take(source, (wanted+left/2)/left, file); err != nil {
				return err
			}
		}
		return nil
	})
}

// rowsWanted bounds the record, however many samples there are.
func (s *site) rowsWanted() int {
	_, most := budget(s.layers[0])
	return min(max(16*s.layers[0].Depth, 512), most)
}

// take records up to so many rows of one sample's input.
func (s *site) take(source rowSource, count int, file *scratch.File) error {
	p := s.layers[0]
	picked := spread(source.count, count, uint64(len(s.segments)))
	if len(picked) == 0 {
		return nil
	}
	width := p.Groups * p.Depth
	if s.sums == nil {
		s.sums, s.squares = make([]float64, width), make([]float64, width)
	}
	stored, data := floats(len(picked), width)
	// pieces visits where each part of a row lies in the segment, and in the row.
	pieces := func(i int, visit func(piece []float32, start int)) {
		for _, part := range s.parts {
			start, length := part.group*p.Depth+part.first, part.end-part.first
			visit(data[start*len(picked)+i*length:][:length], start)
		}
	}
	row, energies := make([]float32, width), make([]float32, len(picked))
	for i, index := range picked {
		source.read(index, row)
		for _, element := range row {
			energies[i] += element * element
		}
		pieces(i, func(piece []float32, start int) { copy(piece, row[start:]) })
	}
	importance := importances(energies)
	for i, share := range importance {
		s.total += float64(share)
		pieces(i, func(piece []float32, start int) {
			sums, squares := s.sums[start:][:len(piece)], s.squares[start:][:len(piece)]
			for j, element := range piece {
				sums[j] += float64(share * element)
				squares[j] += float64(share * element * element)
			}
		})
	}
	offset, err := file.Add(stored)
	s.segments, s.rows = append(s.segments, segment{offset, importance}), s.rows+len(picked)
	return err
}

// importances keeps a few huge rows, such as a transformer has for its first or last token, from drowning the others.
func importances(energies []float32) []float32 {
	limit := 2 * slices.Sorted(slices.Values(energies))[len(energies)/2]
	shares := slices.Repeat([]float32{1}, len(energies))
	for i, energy := range energies {
		if limit > 0 && energy > limit {
			shares[i] = limit / energy
		}
	}
	return shares
}

// spread picks count of total indices, one from each stretch. An even step could fall in with the width of a picture.
func spread(total, count int, seed uint64) (picked []int) {
	count = min(count, total)
	random := rand.NewPCG(seed, 0)
	for i := range count {
		first, end := i*total/count, (i+1)*total/count
		picked = append(picked, first+int(random.Uint64()%uint64(end-first)))
	}
	return picked
}

// measured reports whether the site has rows, all of them finite.
func (s *site) measured() bool { return s.rows > 0 && AllFinite(s.squares) }

// AllFinite reports whether each sum is a number below the end of float32.
func AllFinite(sums []float64) bool {
	return !slices.ContainsFunc(sums, func(sum float64) bool { return !(sum < math.MaxFloat32) })
}

// averages divides sums over the recorded rows by their number.
func (s *site) averages(sums []float64) []float32 {
	list := make([]float32, len(sums))
	for i, sum := range sums {
		list[i] = float32(sum / s.total)
	}
	return list
}

// gram sums xᵀ·x over the recorded rows x of a part, less centre.
func (r *rounder) gram(ctx context.Context, s *site, of part, centre []float32) (matrix.Matrix, error) {
	length := of.end - of.first
	start := of.group*s.layers[0].Depth + of.first
	gram := matrix.New(length, length)
	for rest := s.segments; len(rest) > 0; {
		var importance []float32
		count := 0
		for ; count < len(rest) && len(importance)*length < batchElements; count++ {
			importance = append(importance, rest[count].importance...)
		}
		batch, data := floats(len(importance), length)
		into := batch.Bytes()
		for _, seg := range rest[:count] {
			column := 4 * len(seg.importance)
			size := column * length
			if _, err := r.rows.ReadAt(into[:size], seg.offset+int64(column*start)); err != nil {
				return gram, err
			}
			into = into[size:]
		}
		x := matrix.Of(len(importance), length, data)
		for i, share := range importance {
			row, factor := x.Row(i), float32(math.Sqrt(float64(share)))
			for j, mean := range centre {
				row[j] = (row[j] - mean) * factor
			}
		}
		if err := r.engine.AddGram(ctx, gram, x); err != nil {
			return gram, err
		}
		rest = rest[count:]
	}
	return gram, nil
}

// floats returns a matrix of zeros, and its elements.
func floats(rows, columns int) (*tensorvalue.Value, []float32) {
	value, _ := tensorvalue.Zeros(tensorvalue.Float32, []int64{int64(rows), int64(columns)}) // the sizes are those of slices
	data, _ := tensorvalue.Data[float32](value)
	return value, data
}
