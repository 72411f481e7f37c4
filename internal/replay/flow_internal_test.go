package replay

import (
	"testing"

	"github.com/onnxtool/onnxtool/internal/profile"
)

func TestEntangled(t *testing.T) {
	for _, test := range []struct {
		name   string
		groups [][]int // of the vertices of a chain
		want   int
	}{
		{"neighbours", [][]int{{0, 1}, {3, 4}}, 0},
		{"around another vertex", [][]int{{0}, {2, 4}}, 1},
		{"after a cycle", [][]int{{0, 2}, {4}}, 2},
		{"around each other", [][]int{{0, 2}, {1, 3}}, 2},
	} {
		chain := make(flow, 5)
		for i := range chain {
			if chain[i].decision = new(profile.Decision); i > 0 {
				chain[i].inputs, chain[i-1].followers = 1, []int32{int32(i)}
			}
		}
		groups := make([]group, len(test.groups))
		for i, members := range test.groups {
			for _, member := range members {
				groups[i] = append(groups[i], chain[member].decision)
			}
		}
		if got := len(chain.entangled(groups)); got != test.want {
			t.Errorf("%s: %d groups are entangled, want %d", test.name, got, test.want)
		}
	}
}
