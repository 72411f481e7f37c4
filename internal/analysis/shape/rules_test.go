package shape

import (
	"slices"
	"testing"

	"github.com/onnxtool/onnxtool/internal/op/schema"
)

// The rules themselves are tested through package facts, which runs them.
func TestEveryOperatorHasARule(t *testing.T) {
	elsewhere := []string{"Constant", "If", "Loop", "Scan", "SequenceMap"}
	for op := range schema.All() {
		if ruleFor(op.Domain, op.Name) == nil && !op.Vendor && !slices.Contains(elsewhere, op.Name) {
			t.Errorf("%s::%s has no rule", op.Domain, op.Name)
		}
	}
}
