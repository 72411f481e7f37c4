package profile

import "testing"

// Each chip that is listed costs compat a whole prediction.
func TestFewChipsAreWorthAsking(t *testing.T) {
	for _, c := range []struct{ chip, refused, want string }{
		{"v73", "Erf", ""}, {"v73", "Conv", ""}, {"v69", "Erf", ""}, {"v68", "Conv", " SA8295 SM8450 SC8380XP"}, {"SM8635", "Conv", " SC8380XP"},
	} {
		target, err := Select(Query{EP: "qnn", SoC: c.chip})
		if err != nil {
			t.Fatal(err)
		}
		got := ""
		for _, kind := range target.BetterChips([]string{c.refused}, func() []string { return []string{"Conv", "Erf", "Relu"} }) {
			got += " " + kind.Name
		}
		if got != c.want {
			t.Errorf("%v: got %q", c, got)
		}
	}
}
