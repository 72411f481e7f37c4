package cure

import (
	"errors"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
)

// misreadCures respell what a provider takes and then misreads.
func misreadCures() []*Cure {
	return slices.Concat(sharingCures(), transposedCures(), []*Cure{
		operator("drop-idle-transpose", "remove a Transpose of rank 1", "Transpose", dropIdleTranspose, reason.Context),
		operator("couple-gates", "give an LSTM's forget gate the negated weights of its input gate, in place of input_forget", "LSTM", coupleGates,
			"lstm-input-forget"),
	})
}

func dropIdleTranspose(s site) error {
	if s.rank() != 1 {
		return nil
	}
	return s.replace(s.in(0))
}

// coupleGates rests on 1 - Sigmoid(x) = Sigmoid(-x).
func coupleGates(s site) error {
	const gates, forget = 4, 2 // the input gate comes first
	if s.int("input_forget") == 0 {
		return nil
	}
	for i, name := range ops.Strings(s.n, "activations") {
		if i%3 == 0 && !strings.EqualFold(name, "Sigmoid") {
			return errors.New("its gates are no Sigmoids")
		}
	}
	width, fixed := s.size(s.in(recurrentR), 2)
	if !fixed {
		return ErrNotFixed
	}
	inputs := slices.Clone(s.n.Inputs())
	for _, each := range [][2]int{{recurrentW, gates}, {recurrentR, gates}, {recurrentBias, 2 * gates}, {recurrentPeepholes, gates - 1}} {
		v, parts := s.in(each[0]), make([]*graph.Value, each[1])
		if v == nil {
			continue
		}
		for i := range int64(len(parts)) {
			if parts[i] = s.cut(v, 1, i*width, (i+1)*width); i%gates == forget {
				parts[i] = s.Op("Neg", parts[i-forget])
			}
		}
		inputs[each[0]] = s.Concat(1, parts...)
	}
	return s.replace(s.except("input_forget").Multi("LSTM", len(s.n.Outputs()), inputs...)...)
}
