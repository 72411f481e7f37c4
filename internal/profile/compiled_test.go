package profile

import (
	"slices"
	"testing"
)

func FuzzCompatibilityRecord(f *testing.F) {
	f.Add("v2:6:2.51.0:5.51.0:0,75:60,0:0,0:0")
	f.Add("6:2.40.0:5.40.0:3.3.3:73:0")
	f.Fuzz(func(t *testing.T, record string) {
		if archs, chips := parseRecord(record); len(chips) > 0 && len(archs) == 0 || len(slices.Concat(archs, chips)) > len(record) {
			t.Errorf("got %v and %v", archs, chips)
		}
	})
}
