package release

import (
	"math"
	"testing"
)

func TestAReleaseHasTheChangesUpToIt(t *testing.T) {
	for version, want := range map[string]struct {
		name   string
		opset  int
		guards bool
	}{
		"1.4.0": {"1.4", 15, false}, "1.13.1": {"1.13", 17, false}, "1.22": {"1.22", 22, false}, "1.26.0": {"1.26", 26, false},
		"1.27.0": {"1.27", 26, true}, "": {"1.32", 28, true}, "1.99.0": {"1.99", math.MaxInt, true},
	} {
		if r := Of(version); r.String() != want.name || r.MaxOpset != want.opset || r.Has(GuardsFolding) != want.guards {
			t.Errorf("%q is %#v, want %v", version, r, want)
		}
	}
}

func TestEachChangeComesOnceAndInOrder(t *testing.T) {
	var seen Change
	for i, row := range table {
		if seen&row.changes != 0 || i > 0 && row.Minor <= table[i-1].Minor {
			t.Errorf("%v repeats a change, or is out of order", row)
		}
		seen |= row.changes
	}
	if seen&(seen+1) != 0 || seen < GuardsFusions {
		t.Errorf("some change is in no release: %b", seen)
	}
}
