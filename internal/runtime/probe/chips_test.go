package probe

import (
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/internal/profile"
	"github.com/onnxtool/onnxtool/internal/runtime/session"
	"github.com/onnxtool/onnxtool/internal/testing/orttest"
)

// The cases tell apart the generations, and the chips with and without float16.
func TestEveryChipAgreesWithTheRealProvider(t *testing.T) {
	runtime := session.Runtime{Runtime: orttest.Runtime(t, "qnn")}
	var cases []Case
	for _, c := range [][2]string{
		{"Conv", "float32"}, {"Elu", "float32"}, {"Conv", "quint8"}, {"Conv", "quint16:qint16"}, {"Conv", "quint16:qint4/block"},
	} {
		cases = append(cases, mustSelect(t, Selection{Ops: c[:1], DTypes: c[1:], Templates: []string{Types, Weights}})[0])
	}
	qnn, err := profile.Select(profile.Query{EP: "qnn"})
	if err != nil {
		t.Fatal(err)
	}
	for _, soc := range qnn.SoCs() {
		for _, chip := range soc.Chips {
			target := epcompat.Target{EP: "qnn", SoC: chip.Name}
			providers, err := session.ProvidersOf(target)
			if err != nil {
				t.Fatal(err)
			}
			results, err := Run{Runtime: runtime, Provider: providers[0], Target: &target}.Do(t.Context(), cases)
			if err != nil || len(results) != len(cases) {
				t.Fatalf("%s: %d results of %d cases, %v", chip.Name, len(results), len(cases), err)
			}
			for _, r := range results {
				if r.Disagreement != "" {
					t.Errorf("%s: %s: %s", chip.Name, r.Case, r.Disagreement)
				}
			}
		}
	}
}

func TestAChipWithoutFloat16PassesForAvailable(t *testing.T) {
	providers, err := session.ProvidersOf(epcompat.Target{EP: "qnn", SoC: "SM8635"})
	if err == nil {
		err = session.Runtime{Runtime: orttest.Runtime(t, "qnn")}.CheckAll(t.Context(), providers)
	}
	if err != nil {
		t.Error(err)
	}
}
