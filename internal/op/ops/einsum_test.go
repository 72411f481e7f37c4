package ops_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

func einsumOf(equation string, ranks ...int) (ops.Einsum, error) {
	n := graph.New("g", 21).Graph().AddNode(graph.NodeSpec{Op: "Einsum", Attrs: []*graph.Attribute{graph.StringAttr("equation", equation)}})
	for i := range ranks {
		n.SetInput(i, n.Graph().AddInput(fmt.Sprint("x", i), graph.Type{}))
	}
	return ops.EinsumOf(n, func(i int) int { return ranks[i] })
}

func TestEinsumOf(t *testing.T) {
	for equation, want := range map[string][]rune{
		"bij, jk -> kb":  {'k', 'b'},
		"bij,jA":         {'A', 'b', 'i'},
		"...i,...i":      {-2, -1},
		"a...,ij->j...a": {'j', -2, -1, 'a'},
	} {
		if e, err := einsumOf(equation, 3, 2); err != nil || !slices.Equal(e.Result, want) {
			t.Errorf("%s: result %v, %v; want %v", equation, e.Result, err, want)
		}
	}
	for equation, want := range map[string]string{
		"ijk": "1 operands", "ijk,i1": "only letters", "......,ij": "one ellipsis", "ijk,ij->z": "no operand", "ijk,ij->ii": "repeated", "ij,ij": "rank 3",
	} {
		_, err := einsumOf(equation, 3, 2)
		if err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, ops.ErrEinsumRank) != (want == "rank 3") {
			t.Errorf("%s: %v, want %q", equation, err, want)
		}
	}
}

func FuzzEinsumOf(f *testing.F) {
	f.Add("...ij,jk->...ik", int8(4), int8(2))
	f.Fuzz(func(t *testing.T, equation string, a, b int8) {
		if e, err := einsumOf(equation, int(a), int(b)); err == nil && (len(e.Operands[0]) != int(a) || len(e.Operands[1]) != int(b)) {
			t.Errorf("labels %v for ranks %d and %d", e.Operands, a, b)
		}
	})
}
