package opset

import (
	"fmt"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
)

func TestScattersKeepTheirReductions(t *testing.T) {
	// The indices repeat, and count from both ends.
	says := map[string]string{"i": "0 2 -1 0 1 | 1 | -3 0"}
	for _, reduction := range []string{"add", "mul", "max", "min"} {
		for _, model := range []string{
			`g (T[n,3] x, int32[n,k] i, T[n,k] u) => (T[n,3] y) { y = ScatterElements<axis = -1, reduction = %q>(x, i, u) }`,
			`g (T[3,n] x, int64[k,2,1] i, T[k,2,n] u) => (T[3,n] y) { y = ScatterND<reduction = %q>(x, i, u) }`,
			`g (T[3,3] x, int64[2] i, T u) => (T[3,3] y) { y = ScatterND<reduction = %q>(x, i, u) }`,
		} {
			for _, elem := range []string{"float", "int64"} {
				text := strings.ReplaceAll(fmt.Sprintf(model, reduction), "T", elem)
				t.Run(text, func(t *testing.T) {
					m := at(t, 18, text)
					if after := keepsResults(t, m, 13, edgeTrials(t, m, says)); !strings.Contains(modeltest.Ops(after), "Loop") {
						t.Errorf("got %s", modeltest.Ops(after))
					}
				})
			}
		}
	}
}

func TestScatterStaysOneNodeWhereTheOpsetHasItsReduction(t *testing.T) {
	for reduction, target := range map[string]int{"add": 16, "none": 11} {
		m := at(t, 18, fmt.Sprintf(`g (float[3] x, int64[k,1] i, float[k] u) => (float[3] y) { y = ScatterND<reduction = %q>(x, i, u) }`, reduction))
		if after := keepsResults(t, m, target, edgeTrials(t, m, map[string]string{"i": "2 0 1"})); modeltest.Ops(after) != "ScatterND" {
			t.Errorf("%s gives %s", reduction, modeltest.Ops(after))
		}
	}
}

func TestTensorScatter(t *testing.T) {
	for mode, starts := range map[string]string{"linear": "0 1", "circular": "3 0 6"} {
		m := at(t, 24, fmt.Sprintf(`g (float[b,4,k] x, float[b,n,k] u, int64[b] i) => (float[b,4,k] y) { y = TensorScatter<mode = %q>(x, u, i) }`, mode))
		keepsResults(t, m, 13, edgeTrials(t, m, map[string]string{"i": starts}))
	}
}
