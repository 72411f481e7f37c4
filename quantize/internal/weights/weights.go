// Package weights turns the constant operands of products into integers.
//
// With samples, each rounding error is passed on to the weights not yet rounded, so that the errors cancel in
// the product (the idea of GPTQ, Frantar et al. 2022). The model runs once, and a bounded number of the rows
// that each product reads go to a temporary file. The layers are then rounded from that file, a few at a time.
package weights

import (
	"context"
	"fmt"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/quantize/internal/matrix"
	"github.com/onnxtool/onnxtool/quantize/internal/scratch"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A Request asks for the integers of input 1 of a Conv, ConvTranspose, MatMul or Gemm, a float32 constant.
// They are signed, with the zero point 0. A Gemm must have alpha and beta 1, and no transA.
type Request struct {
	Node       *graph.Node
	Bits       int  // 4, 8 or 16
	PerChannel bool // gives each output channel a scale, and not one for all
	// Block, if positive, gives each channel a scale for so many weights along the summed axis.
	// The weight must be a matrix, or the kernel of one position.
	Block int
	// LPBQ makes the scales of a channel's blocks whole multiples of one scale, such that all its weights lie on an 8-bit grid.
	LPBQ bool
	// Bias is nil, or the constant that is added to the product, with an element for each output channel.
	Bias *graph.Value
	// AddsBias says that the node can be given a bias even if Bias is nil.
	AddsBias bool
	// MinScales is nil, or the least scale of each channel.
	MinScales []float32
}

// Rounded answers a Request. It does not refer to the model.
type Rounded struct {
	Integers    *graph.Tensor      // in the weight's shape, read from a temporary file on demand
	Scales      *tensorvalue.Value // float32, in the shape that DequantizeLinear takes
	Axis, Block int                // the attributes of DequantizeLinear
	// Multiples is nil but with LPBQ. It then has a uint8 for each block, and Scales has one for each channel.
	Multiples *tensorvalue.Value
	MeanScale float64
	// Bias replaces that of the request, and takes out the mean error of each channel. It is nil if nothing changes.
	Bias []float32
}

// workingBytes bounds the memory of the layers that are rounded at once. A larger layer is rounded alone.
const workingBytes = 64 << 20

// Round answers each request, and does not change m. Without data it rounds to nearest and runs nothing.
func Round(ctx context.Context, m *graph.Model, requests []Request, d *Data) ([]Rounded, error) {
	results := make([]Rounded, len(requests))
	sites, err := sitesOf(requests, results)
	if err != nil {
		return nil, err
	}
	r := &rounder{}
	if r.integers, err = scratch.New(); err != nil {
		return nil, err
	}
	if d != nil {
		if r.rows, err = scratch.New(); err != nil {
			return nil, err
		}
		defer r.rows.Close()
		if err := d.record(ctx, m, sites, r.rows); err != nil {
			return nil, err
		}
		if r.engine, err = matrix.Start(ctx, d.Runtime); err != nil {
			return nil, err
		}
		defer r.engine.Close()
	}
	return results, r.roundAll(ctx, sites, d)
}

// A rounder has what the layers of one model share.
type rounder struct {
	engine         *matrix.Engine
	rows, integers *scratch.File
}

func (r *rounder) roundAll(ctx context.Context, sites []*site, d *Data) error {
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	memory := semaphore.NewWeighted(workingBytes)
	var mu sync.Mutex
	done := 0
	for _, s := range sites {
		need := min(s.bytes(), workingBytes)
		if memory.Acquire(running, need) != nil {
			break
		}
		group.Go(func() error {
			defer memory.Release(need)
			if err := r.round(running, s); err != nil {
				return fmt.Errorf("round the weights of %s: %w", s.layers[0].Node.Path(), err)
			}
			mu.Lock()
			defer mu.Unlock()
			done++
			d.report("rounding weights", done, len(sites))
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

// round rounds the layers that read one value in one way.
func (r *rounder) round(ctx context.Context, s *site) error {
	var layers []*layer
	for _, p := range s.layers {
		l, err := p.load()
		if err != nil {
			return err
		}
		layers = append(layers, l)
	}
	if err := r.feedBack(ctx, s, layers); err != nil {
		return err
	}
	for _, l := range layers {
		if err := l.finish(r.integers); err != nil {
			return err
		}
	}
	return nil
}
