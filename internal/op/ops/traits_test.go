package ops

import (
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/internal/op/schema"
)

func TestTraitsNameKnownOperatorsOnce(t *testing.T) {
	for domain, table := range map[string][]kinship{"": standardKin, schema.Microsoft: microsoftKin} {
		named := map[string]bool{}
		for _, kin := range table {
			for op := range strings.FieldsSeq(kin.ops) {
				if named[op] || len(schema.Versions(domain, op)) == 0 && domain == "" {
					t.Errorf("%s is named twice, or is no operator", op)
				}
				named[op] = true
			}
		}
	}
}
