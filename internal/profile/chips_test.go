package profile

import (
	"slices"
	"testing"
)

func TestAnOptionNarrowsThePossibleChipsAsTheFlagDoes(t *testing.T) {
	all, want := PossibleChips(Query{EP: "qnn"}), PossibleChips(Query{EP: "qnn", SoC: "v68"})
	got := PossibleChips(Query{EP: "qnn", Options: map[string]string{"htp_arch": "68"}})
	if !slices.Equal(got, want) || len(got) == 0 || len(got) >= len(all) {
		t.Errorf("got %v of %v, want %v", got, all, want)
	}
}
