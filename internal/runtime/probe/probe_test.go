package probe

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/profile"
	"github.com/onnxtool/onnxtool/internal/runtime/ort"
	"github.com/onnxtool/onnxtool/internal/runtime/session"
)

func mustSelect(t *testing.T, s Selection) []Case {
	t.Helper()
	cases, err := Select(s)
	if err != nil || len(cases) == 0 {
		t.Fatalf("%d cases, %v", len(cases), err)
	}
	return cases
}

func TestSelectMatchesWholeFields(t *testing.T) {
	for _, c := range mustSelect(t, Selection{Ops: []string{"gather"}, DTypes: []string{"quint8"}, Templates: []string{Ranks, Types}}) {
		if c.Op != "Gather" || c.DType != "quint8" || c.Template != Ranks && c.Template != Types {
			t.Errorf("selected %s", c)
		}
	}
	if _, err := Select(Selection{Ops: []string{"Gath"}}); err == nil || !strings.Contains(err.Error(), `did you mean "Gather"`) {
		t.Errorf("got %v", err)
	}
	first, second := mustSelect(t, Selection{Sample: 20, Seed: 7}), mustSelect(t, Selection{Sample: 20, Seed: 7})
	if len(first) != 20 || !slices.Equal(first, second) {
		t.Errorf("two samples of one seed: %v and %v", first, second)
	}
}

func TestEveryFormBuilds(t *testing.T) {
	for _, f := range slices.Concat(readForms(operatorForms), readForms(patternForms), schemaForms()) {
		if _, err := (Case{Forms, f.op, "quint16:qint8/channel", f.opset, f.withAxes(defaultAxes).text}).Model(); err != nil {
			t.Error(err)
		}
	}
}

func TestStars(t *testing.T) {
	f := form{text: "Conv T[1,4,6*] int64{2*,-1} pads=[1**]"}
	for n, want := range []string{"Conv T[1,4] int64{-1} pads=[]", "Conv T[1,4,6] int64{2,-1} pads=[1,1]"} {
		if got := f.withAxes(n).text; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func FuzzCase(f *testing.F) {
	f.Add("quint8:qint4/block", "T[2,N]; MatMul %0 ~W[4,4]{1} a=[1.0] >T[2,4]+_")
	f.Fuzz(func(t *testing.T, dtype, text string) {
		if strings.ContainsAny(text, "356789") || strings.Contains(text, "00") || len(text) > 60 {
			t.Skip("may be huge")
		}
		if m, err := (Case{Inner, "", dtype, defaultOpset, text}).Model(); (m == nil) == (err == nil) {
			t.Error("neither a model nor an error")
		}
	})
}

// A fakeProvider takes a node that has fixed float32 inputs of rank 3 at most, and no alpha of 2.
type fakeProvider struct {
	asked, limit int
}

var errInterrupted = errors.New("interrupted")

func (p *fakeProvider) Place(_ context.Context, m *graph.Model, _ session.PlaceOptions) (*session.Placement, error) {
	if p.asked++; p.asked == p.limit {
		return nil, errInterrupted
	}
	table, err := facts.Infer(m, facts.Options{})
	if err != nil {
		return nil, err
	}
	placement := &session.Placement{}
	for n := range m.Graph().Nodes() {
		group := session.Group{Provider: "cpu", Nodes: []session.Node{{Op: n.Op(), Origin: n}}}
		if in := table.Of(n.Input(0)); n.Is("Elu") && in.Elem.String() == "float32" && in.IsStatic() && in.Rank() <= 3 && n.Attr("alpha").Float() != 2 {
			group.Provider = "mine"
		}
		placement.Groups = append(placement.Groups, group)
	}
	return placement, nil
}

// A throwing runtime fails every load with a provider, and with onCPU those without one too.
type throwing struct{ onCPU bool }

func (r throwing) Place(_ context.Context, _ *graph.Model, o session.PlaceOptions) (*session.Placement, error) {
	if len(o.Providers) == 0 && !r.onCPU {
		return &session.Placement{}, nil
	}
	return &session.Placement{Failure: "Exception during initialization: cannot read it"}, nil
}

func TestACaseIsInvalidOnlyIfTheCPUFailsToo(t *testing.T) {
	cases := mustSelect(t, Selection{Ops: []string{"Elu"}})[:1]
	for runtime, want := range map[throwing]int{{}: 1, {onCPU: true}: 0} {
		results, err := Run{Runtime: runtime, Provider: ort.Provider{Name: "mine"}}.Do(t.Context(), cases)
		if err != nil || len(results) != want || want > 0 && results[0].Failure != "cannot read it" {
			t.Errorf("%+v: got %+v, %v", runtime, results, err)
		}
	}
}

func TestResume(t *testing.T) {
	cases, path := mustSelect(t, Selection{Ops: []string{"Elu"}})[:10], filepath.Join(t.TempDir(), "journal")
	for _, provider := range []*fakeProvider{{limit: 4}, {}} {
		journal, err := OpenJournal(path, "setup")
		if err != nil {
			t.Fatal(err)
		}
		results, err := Run{Runtime: provider, Provider: ort.Provider{Name: "mine"}, Journal: journal}.Do(t.Context(), cases)
		_, _ = journal.file.WriteString(`{"template": "cut sh`)
		if err := journal.Close(); err != nil {
			t.Fatal(err)
		}
		if provider.limit == 0 && (err != nil || len(results) != 10 || provider.asked != 7) {
			t.Errorf("%d results from %d questions, %v", len(results), provider.asked, err)
		}
	}
	if _, err := OpenJournal(path, "another"); err == nil {
		t.Error("took the journal of another setup")
	}
}

func TestLearntProfilePredictsTheAnswers(t *testing.T) {
	cases := mustSelect(t, Selection{Ops: []string{"Elu", "Erf"}, DTypes: []string{"float32", "float16"}, Templates: []string{Types, Forms, Ranks, Dynamic}})
	run := Run{Runtime: &fakeProvider{}, Provider: ort.Provider{Name: "mine"}}
	results, err := run.Do(t.Context(), cases)
	if err != nil {
		t.Fatal(err)
	}
	learnt, err := Learn(profile.File{EP: "mine", Devices: []string{"gpu"}}, nil, results)
	if err != nil {
		t.Fatal(err)
	}
	run.Target = &epcompat.Target{Profile: filepath.Join(t.TempDir(), "mine.json")}
	data, err := profile.Marshal(learnt)
	if err = errors.Join(err, os.WriteFile(run.Target.Profile, data, 0o600)); err == nil {
		results, err = run.Do(t.Context(), cases)
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range results {
		if r.Disagreement != "" {
			t.Errorf("%s: %s, with\n%s", r.Case, r.Disagreement, data)
		}
	}
}

func TestProbingAFewOperatorsDoesNotMakeTheRestMeasured(t *testing.T) {
	base, err := profile.Select(profile.Query{EP: "dml"})
	if err != nil {
		t.Fatal(err)
	}
	results := []Result{{Case: mustSelect(t, Selection{Ops: []string{"Elu"}})[0]}}
	if learnt, err := Learn(profile.File{}, base, results); err != nil || learnt.Evidence != profile.Documented {
		t.Errorf("got %+v, %v", learnt, err)
	}
}

// The recorded answers are those of the real provider, so that its profile is tested where it is not installed.
// To add one, append its line from a journal.
func TestRecordedAnswers(t *testing.T) {
	for _, soc := range []string{"v73", "sm8635"} {
		t.Run(soc, func(t *testing.T) { testRecordedAnswers(t, soc) })
	}
}

func testRecordedAnswers(t *testing.T, soc string) {
	data, err := os.ReadFile("testdata/qnn-" + soc + ".jsonl")
	if err != nil {
		t.Fatal(err)
	}
	journal := &Journal{answers: map[Case]Answer{}}
	var cases []Case
	for line := range bytes.Lines(data) {
		var entry journalEntry
		if err := json.Unmarshal(line, &entry); err != nil {
			t.Fatal(err)
		}
		cases, journal.answers[entry.Case] = append(cases, entry.Case), entry.Answer
	}
	results, err := Run{Target: &epcompat.Target{EP: "qnn", SoC: soc}, Journal: journal}.Do(t.Context(), cases)
	if err != nil || len(results) != len(cases) {
		t.Fatalf("%d results of %d cases, %v", len(results), len(cases), err)
	}
	for _, r := range results {
		if r.Disagreement != "" {
			t.Errorf("%s: %s", r.Case, r.Disagreement)
		}
	}
}
