package calls

import (
	"context"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/decoder"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/internal/pass/fixedcache"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/quantize/internal/scratch"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A Record holds, in a temporary file, the caches that the float pair has filled for each sequence.
//
// Each call of a sequence is given all its entries. Those of later tokens are masked, and make a cache's range that of all entries.
type Record struct {
	manifest  *decoder.Manifest
	sequences []Sequence
	states    []map[string]stored
	file      *scratch.File
}

type stored struct {
	elem   tensorvalue.Type
	shape  []int64
	offset int64
}

// NewRecord feeds each sequence to a session of the manifest's pair. The caller must close the record.
func NewRecord(ctx context.Context, m *decoder.Manifest, s *decoder.Session, sequences []Sequence, progress live.Progress) (r *Record, err error) {
	r = &Record{manifest: m, sequences: sequences}
	if r.file, err = scratch.New(); err != nil {
		return nil, err
	}
	for i, sequence := range sequences {
		progress.Report("filling the caches", i, len(sequences))
		if err := r.add(ctx, s, sequence); err != nil {
			r.Close()
			return nil, fmt.Errorf("%s: %w", sequence.Name, err)
		}
	}
	return r, nil
}

// Close removes the file.
func (r *Record) Close() { r.file.Close() }

func (r *Record) add(ctx context.Context, s *decoder.Session, sequence Sequence) error {
	if err := start(ctx, s, sequence); err != nil {
		return err
	} else if _, err := s.Feed(ctx, sequence.Tokens...); err != nil {
		return err
	}
	state, places := s.State(), map[string]stored{}
	for _, c := range r.manifest.Caches {
		state[c.Input] = withSlots(c, state[c.Input], s.Position())
	}
	for name, v := range state {
		offset, err := r.file.Add(v)
		if err != nil {
			return err
		}
		places[name] = stored{v.Type(), v.Shape(), offset}
	}
	r.states = append(r.states, places)
	return nil
}

func start(ctx context.Context, s *decoder.Session, sequence Sequence) error {
	inputs, err := sequence.Inputs()
	if err != nil {
		return err
	}
	return s.Start(ctx, inputs)
}

// withSlots cuts a cache short, or fills it up with zeros.
func withSlots(c decoder.Cache, entries *tensorvalue.Value, slots int64) *tensorvalue.Value {
	shape := slices.Clone(c.Shape)
	shape[c.Axis] = slots
	resized, _ := tensorvalue.Zeros(entries.Type(), shape) // no larger than the cache
	c.Store(resized.Bytes(), 0, entries.Bytes(), min(slots, entries.Shape()[c.Axis]))
	return resized
}

type call struct{ sequence, position int }

type samples struct {
	*Record
	calls  []call
	tokens graph.Type
	inputs []string
}

// Samples returns the calls of a graph that takes so many tokens, one at each step along each sequence.
func (r *Record) Samples(m *graph.Model, step int64) live.Samples {
	s := &samples{Record: r, tokens: m.Graph().Value(fixedcache.TokensName).Type(), inputs: query.Names(query.RequiredInputs(m))}
	for i, sequence := range r.sequences {
		for position := 0; position < len(sequence.Tokens); position += int(step) {
			s.calls = append(s.calls, call{i, position})
		}
	}
	return s
}

func (s *samples) Len() int { return len(s.calls) }

func (s *samples) Name(i int) string {
	return fmt.Sprintf("%s, at token %d", s.sequences[s.calls[i].sequence].Name, s.calls[i].position)
}

func (s *samples) At(i int) (_ live.Tensors, err error) {
	c, offered := s.calls[i], live.Tensors{}
	for name, at := range s.states[c.sequence] {
		if offered[name], err = s.file.Read(at.elem, at.shape, at.offset); err != nil {
			return nil, err
		}
	}
	for _, cache := range s.manifest.Caches {
		offered[cache.Input] = withSlots(cache, offered[cache.Input], s.manifest.Context)
	}
	// Padding counts in the ranges, so it is text too.
	shape, _ := s.tokens.Static()
	all, tokens := s.sequences[c.sequence].Tokens, make([]int64, shape[1])
	for k := range tokens {
		tokens[k] = all[(c.position+k)%len(all)]
	}
	offered[fixedcache.PositionName] = tensorvalue.Vector(int32(c.position))
	offered[fixedcache.LengthName] = tensorvalue.Vector(int32(min(len(tokens), len(all)-c.position)))
	offered[fixedcache.TokensName], err = tensors.New(s.tokens.Elem, shape, tokens)
	inputs := live.Tensors{}
	for _, name := range s.inputs {
		inputs[name] = offered[name]
	}
	return inputs, err
}

// Follow feeds a sequence as a host would: a prompt, and then up to so many steps of one token.
// It returns the logits of each call as the rows of a tensor.
func Follow(ctx context.Context, m *decoder.Manifest, s *decoder.Session, sequence Sequence, steps int) (*tensorvalue.Value, error) {
	if err := start(ctx, s, sequence); err != nil {
		return nil, err
	}
	prompt := len(sequence.Tokens) - min(steps, len(sequence.Tokens)/2)
	calls := slices.Collect(slices.Chunk(sequence.Tokens[:prompt], int(m.Prefill.Tokens)))
	calls = slices.AppendSeq(calls, slices.Chunk(sequence.Tokens[prompt:], 1))
	var rows []byte
	var elem tensorvalue.Type
	for _, tokens := range calls {
		logits, err := s.Feed(ctx, tokens...)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", sequence.Name, err)
		}
		rows, elem = append(rows, logits.Bytes()...), logits.Type()
	}
	return tensorvalue.FromBytes(elem, []int64{int64(len(calls)), m.Vocabulary}, rows)
}
