package probe

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
)

func TestSubjectsAreCutOnlyBetweenResidualBlocks(t *testing.T) {
	var blocks strings.Builder
	for i := range 9 {
		fmt.Fprintf(&blocks, "a%[1]d = Tanh(x%[1]d) b%[1]d = Mul(a%[1]d, mask) x%[2]d = Add(x%[1]d, b%[1]d)\n", i, i+1)
	}
	m := modeltest.Parse(t, "g (float[4] x0, float[4] mask) => (float[4] x9) {"+blocks.String()+"}")
	subjects, err := Subjects("blocks", m, true)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, s := range subjects {
		part, _ := s.Build()
		got = append(got, fmt.Sprint(query.Names(part.Graph().Inputs()), query.Names(part.Graph().Outputs())))
	}
	if want := []string{"[x0 mask] [x9]", "[x0 mask] [x3]", "[x3 mask] [x6]", "[x6 mask] [x9]"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
