package profile

import (
	"encoding/json"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/internal/op/schema"
)

// Built-in profiles are not checked when they are loaded, so this does it.
func TestBuiltInProfiles(t *testing.T) {
	paths, err := fs.Glob(builtIn, "data/*/*.json")
	if err != nil || len(paths) == 0 {
		t.Fatal(paths, err)
	}
	for _, path := range paths {
		t.Run(path, func(t *testing.T) {
			data, _ := builtIn.ReadFile(path)
			f, err := Parse(data)
			if err != nil {
				t.Fatal(err)
			}
			if _, _, err := LookupEP(f.EP); err != nil || !strings.HasPrefix(path, "data/"+f.EP+"/") {
				t.Errorf("the profile of %q lies in the wrong folder (%v)", f.EP, err)
			}
			if name := strings.TrimSuffix(path, ".json"); name[strings.LastIndexAny(name, "/-")+1:] != f.EPVersion {
				t.Errorf("the name does not end in the version %s, by which the profile is found", f.EPVersion)
			}
			checkNames(t, f)
			checkLazyDecoding(t, path, newProfile(f))
		})
	}
}

func TestBuiltInTimes(t *testing.T) {
	data, _ := builtIn.ReadFile("data/qnn/times/npu-2.7.0.json")
	f, err := Parse(data)
	if err != nil {
		t.Fatal(err)
	}
	for soc, want := range map[string]string{
		"QCS9100": "QCS9100", "SA8255": "SA8255 QCS9100", "SM8550": "QCS9100", "v68": "SA8540 QCS9100", "SM8850": "SA8797 QCS9100", "v75": "",
	} {
		target, err := Select(Query{EP: "qnn", SoC: soc})
		if err != nil {
			t.Fatal(err)
		}
		tables, err := target.Times()
		var chips []string
		for _, table := range tables {
			chips = append(chips, table.Chip)
			checkLazyPrices(t, table, f.Times)
		}
		if got := strings.Join(chips, " "); got != want || err != nil {
			t.Errorf("%s has the times of %q, want %q (%v)", soc, got, want, err)
		}
	}
}

func checkLazyPrices(t *testing.T, table *Times, parsed []Times) {
	t.Helper()
	for scope, want := range parsed[slices.IndexFunc(parsed, func(times Times) bool { return times.Chip == table.Chip })].Prices {
		if got := maps.Collect(table.Factors(scope)); !maps.Equal(got, want) || !table.Has(scope) || table.Has(scope+"?") {
			t.Errorf("%s has %v for %q, want %v", table.Chip, got, scope, want)
		}
	}
}

func checkLazyDecoding(t *testing.T, path string, want *profile) {
	t.Helper()
	got, err := decodeBuiltIn(path)
	if err != nil {
		t.Fatal(err)
	}
	if text(t, got) != text(t, want) {
		t.Errorf("it is loaded otherwise than it is parsed:\n%s", text(t, got))
	}
}

func text(t *testing.T, p *profile) string {
	f := p.File
	f.Ops = map[string]*Op{}
	for name, e := range p.ops {
		var err error
		if f.Ops[name], err = e.decoded(); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	data, err := json.Marshal(f)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func checkNames(t *testing.T, f *File) {
	t.Helper()
	entries := map[string]*Op{"every": f.Every}
	for i, fusion := range f.Fusions {
		entries[fusion.Name] = &f.Fusions[i].Op
		if code().fusions[fusion.Name].Match == nil {
			t.Errorf("no fusion is called %s", fusion.Name)
		}
	}
	for names, op := range f.Ops {
		entries[names] = op
		for name := range strings.SplitSeq(names, "|") {
			if !strings.Contains(name, "::") && schema.Versions("", name) == nil {
				t.Errorf("no operator is called %s", name)
			}
		}
	}
	for name, op := range entries {
		if op == nil {
			continue
		}
		op.walk(name, func(field string, r *Rule) {
			for _, predicate := range r.Predicates {
				if code().predicates[predicate].Check == nil {
					t.Errorf("%s: no predicate is called %s", field, predicate)
				}
			}
		}, func(string, *Finding) {})
	}
}

func BenchmarkDecodeBuiltIn(b *testing.B) {
	for b.Loop() {
		if _, err := decodeBuiltIn("data/qnn/npu-2.7.0.json"); err != nil {
			b.Fatal(err)
		}
	}
}
