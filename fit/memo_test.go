package fit

import (
	"encoding/binary"
	"errors"
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/internal/runtime/randomgraph"
)

// Each trial that a search remembers is made again by a search that has no memory and no spare clone.
func TestWhatIsRecalledIsWhatAFullPredictionGives(t *testing.T) {
	targets := []epcompat.Target{{EP: "qnn"}, {EP: "webgpu"}, {EP: "coreml"}}
	kinds, compared := []Kind{Approximate, Interface}, 0
	for seed := range uint64(90) {
		s := newSearch(t.Context(), targets[seed%3], Options{})
		start, err := s.begin(randomgraph.New(seed, randomgraph.Options{Wide: true, Steps: 5, Static: seed%2 == 0}).Model)
		if err != nil {
			t.Fatal(err)
		}
		uncut := s.fit(start, kinds)
		s.cut(uncut, kinds)
		report, err := s.analyze(uncut.editor)
		if err != nil || !standingOf(report).equals(uncut.standing) {
			t.Errorf("seed %d: the result is not placed as the search believes (%v)", seed, err)
		}
		var repeat func(from *state, remembered *standing)
		repeat = func(from *state, remembered *standing) {
			for key, known := range remembered.memos {
				for q, a := range known {
					if q.topic != whatCureGives {
						continue
					}
					s.spare, s.spareOf, s.idleFolds = nil, nil, folding{}
					switch next, err := s.apply(from, q.cure, problemAt(key), q.variant); {
					case errors.Is(a.err, errNoGain) && err == nil && next.equals(from.standing):
					case (err == nil) != (a.err == nil):
						t.Errorf("seed %d: %s gives %v, and is recalled to give %v", seed, q.cure.Name, err, a.err)
					case err != nil:
					case !next.equals(a.reached):
						t.Errorf("seed %d: %s gives %v, and is recalled to give %v", seed, q.cure.Name, next.problems, a.reached.problems)
					default:
						compared++
						repeat(next, a.reached)
					}
				}
			}
		}
		repeat(start, start.standing)
	}
	if compared < 100 {
		t.Errorf("only %d trials were compared", compared)
	}
}

func problemAt(key string) (p problem) {
	for rest := []byte(key); len(rest) > 0; {
		id, size := binary.Varint(rest)
		p.nodes, rest = append(p.nodes, int(id)), rest[size:]
	}
	return p
}
