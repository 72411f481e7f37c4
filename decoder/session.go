package decoder

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/pass/fixedcache"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// ErrFull reports tokens for which the cache has no room.
var ErrFull = errors.New("the context is full")

// A Session plays the host of a pair in ONNX Runtime, for one sequence at a time. It is not safe for concurrent use.
type Session struct {
	manifest Manifest
	graphs   map[string]*loadedGraph
	tokens   tensorvalue.Type

	held     live.Tensors // the sequence's inputs, and what the graphs for cross-attention have made of them
	caches   live.Tensors // by the name of the input
	position int64
}

type loadedGraph struct {
	*live.Session
	inputs []string
}

// Load hands the graphs to a runtime. Of the options, Target and Unoptimized apply. The caller must close the session.
func (p *Pair) Load(ctx context.Context, runtime *live.Runtime, o live.LoadOptions) (*Session, error) {
	if err := p.check(); err != nil {
		return nil, err
	}
	s := &Session{manifest: p.Manifest, graphs: map[string]*loadedGraph{}, caches: live.Tensors{}}
	if err := s.load(ctx, runtime, p, p.Files(), o); err != nil {
		s.Close()
		return nil, err
	}
	for _, c := range p.Caches {
		s.caches[c.Input], _ = tensorvalue.Zeros(elemOf(c.Type), c.Shape) // check has passed them
	}
	return s, nil
}

func (s *Session) load(ctx context.Context, runtime *live.Runtime, p *Pair, files []string, o live.LoadOptions) error {
	for _, file := range files {
		m := p.Models[file]
		loaded, err := runtime.Load(ctx, m, live.LoadOptions{Target: o.Target, Unoptimized: o.Unoptimized})
		if err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		s.graphs[file] = &loadedGraph{loaded, query.Names(query.RequiredInputs(m))}
		if v := m.Graph().Value(fixedcache.TokensName); v.IsInput() {
			s.tokens = v.Type().Elem
		}
	}
	return nil
}

// elemOf reads a type of a manifest that has been checked.
func elemOf(name string) tensorvalue.Type {
	elem, _ := tensorvalue.ParseType(name)
	return elem
}

// Close frees the graphs in the runtime.
func (s *Session) Close() {
	for _, g := range s.graphs {
		g.Close()
	}
}

// Position returns the number of tokens in the cache.
func (s *Session) Position() int64 { return s.position }

// State returns what the next call is fed beside its tokens: the caches, which that call changes, and what Start has given and computed.
func (s *Session) State() live.Tensors {
	state := maps.Clone(s.caches)
	maps.Copy(state, s.held)
	return state
}

// Execution sums up what runs the graphs. It is nil without a target.
func (s *Session) Execution() (sum *live.Execution) {
	for _, g := range s.graphs {
		if e := g.Execution(); e != nil {
			if sum == nil {
				sum = &live.Execution{Target: e.Target, Emulated: e.Emulated}
			}
			sum.Nodes, sum.Taken = sum.Nodes+e.Nodes, sum.Taken+e.Taken
		}
	}
	return sum
}

// Start begins a new sequence, with the tensors of Manifest.Inputs. The first one needs no Start if there are none.
func (s *Session) Start(ctx context.Context, inputs live.Tensors) error {
	s.position, s.held = 0, live.Tensors{}
	maps.Copy(s.held, inputs)
	return s.run(ctx, s.manifest.Cross, s.held)
}

// Feed appends tokens to the sequence, in as many calls as that takes, and returns the logits of the last as [1,1,V].
// With ErrFull, it has appended none.
func (s *Session) Feed(ctx context.Context, tokens ...int64) (logits *tensorvalue.Value, err error) {
	if len(tokens) == 0 {
		return nil, errors.New("there are no tokens to feed")
	} else if room := s.manifest.Context - s.position; int64(len(tokens)) > room {
		return nil, fmt.Errorf("%w: it has room for %d more tokens, not %d", ErrFull, room, len(tokens))
	}
	for chunk := range slices.Chunk(tokens, int(s.manifest.Prefill.Tokens)) {
		stage := s.manifest.Prefill
		if len(chunk) == 1 {
			stage = s.manifest.Decode
		}
		values, err := s.call(ctx, stage, chunk)
		if err != nil {
			return nil, err
		}
		logits = values[fixedcache.LogitsName]
	}
	return logits, nil
}

// call runs a stage once, and copies the new entries into the caches.
func (s *Session) call(ctx context.Context, stage Stage, tokens []int64) (values live.Tensors, err error) {
	length := int64(len(tokens))
	values = live.Tensors{
		fixedcache.PositionName: tensorvalue.Vector(int32(s.position)),
		fixedcache.LengthName:   tensorvalue.Vector(int32(length)),
	}
	padded := append(slices.Clone(tokens), make([]int64, stage.Tokens-length)...)
	if values[fixedcache.TokensName], err = tensors.New(s.tokens, []int64{1, stage.Tokens}, padded); err != nil {
		return nil, fmt.Errorf("%s: %w", fixedcache.TokensName, err)
	}
	maps.Copy(values, s.held)
	maps.Copy(values, s.caches)
	if err := s.run(ctx, stage.Files, values); err != nil {
		return nil, err
	} else if values[fixedcache.LogitsName] == nil {
		return nil, fmt.Errorf("no graph gives %q", fixedcache.LogitsName)
	}
	for _, c := range s.manifest.Caches {
		fresh, want := values[c.Output], graph.TensorType(elemOf(c.Type), graph.Dims(c.withSlots(stage.Tokens)...)...)
		if fresh == nil || !tensors.TypeOf(fresh).Equal(want) {
			return nil, fmt.Errorf("no graph gives %q as %s", c.Output, want)
		}
		c.Store(s.caches[c.Input].Bytes(), s.position, fresh.Bytes(), length)
	}
	s.position += length
	return values, nil
}

// run adds the outputs of each graph to the values that the next may read.
func (s *Session) run(ctx context.Context, files []string, values live.Tensors) error {
	for _, file := range files {
		inputs := live.Tensors{}
		for _, name := range s.graphs[file].inputs {
			if inputs[name] = values[name]; values[name] == nil {
				return fmt.Errorf("%s needs %q; give it to Start", file, name)
			}
		}
		outputs, err := s.graphs[file].Run(ctx, inputs)
		if err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		maps.Copy(values, outputs)
	}
	return nil
}

func (c Cache) withSlots(count int64) []int64 {
	shape := slices.Clone(c.Shape)
	shape[c.Axis] = count
	return shape
}

// Store copies the first entries of a call's output into the bytes of the cache, from a slot on.
func (c Cache) Store(cache []byte, position int64, entries []byte, length int64) {
	c.copySlots(cache, position, entries, 0, length)
}

// copySlots copies entries between the bytes of two tensors that differ from the cache only in their number of slots.
func (c Cache) copySlots(to []byte, toSlot int64, from []byte, fromSlot, count int64) {
	lines, entry := ops.Product(c.Shape[:c.Axis]), ops.Product(c.Shape[c.Axis+1:])*int64(elemOf(c.Type).Bits()/8)
	for i := range lines {
		copy(to[i*int64(len(to))/lines+toSlot*entry:], from[i*int64(len(from))/lines+fromSlot*entry:][:count*entry])
	}
}
