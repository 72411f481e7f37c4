package replay_test

import (
	"flag"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/profile"
	"github.com/onnxtool/onnxtool/internal/replay"
	"github.com/onnxtool/onnxtool/internal/replay/order"
	"github.com/onnxtool/onnxtool/internal/runtime/ort"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/orttest"
	"github.com/onnxtool/onnxtool/onnxpb"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

var (
	graphs    = flag.Int("graphs", 60, "how many random graphs to compare with the real runtime")
	firstSeed = flag.Uint64("seed", 0, "the seed of the first random graph")
)

const fails = "(does not load)"

// place replays a model for a provider and the CPU.
func place(tb testing.TB, m *graph.Model, ep, version string) *replay.Result {
	tb.Helper()
	var providers []*profile.Target
	for _, name := range slices.Compact([]string{ep, "cpu"}) {
		target, err := profile.Select(profile.Query{EP: name, ORTVersion: version})
		if err != nil {
			tb.Fatal(err)
		}
		providers = append(providers, target)
	}
	table, err := facts.Infer(m, facts.Options{})
	if err != nil {
		tb.Fatal(err)
	}
	result, err := replay.New(table, [][]*profile.Target{providers}).Place(0)
	if err != nil {
		tb.Fatal(err)
	}
	for g := range result.Model.Graph().Graphs() {
		if len(result.Failures) == 0 && !slices.Equal(order.Stored(g), order.Topological(g)) {
			tb.Errorf("graph %q is not stored in the runtime's order", g.Name())
		}
	}
	return result
}

// label names a node by its operator, with a ' if that is channels-last.
func label(domain, op string) string {
	if strings.HasSuffix(domain, "nhwc") {
		return op + "'"
	}
	return op
}

// summarize lists the operators on the CPU, which are in group 0, and those of each partition in brackets.
func summarize(groups map[int][]string, ordered bool) string {
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		if key > 0 || !ordered {
			slices.Sort(groups[key])
		}
		if part := strings.Join(groups[key], " "); key == 0 {
			parts = append(parts, part)
		} else {
			parts = append(parts, "["+part+"]")
		}
	}
	slices.Sort(parts)
	return strings.Join(parts, " ")
}

// inOrder reports whether the runtime lists a model's CPU nodes in the order of their creation.
func inOrder(m *graph.Model, ep string) bool {
	return ep == "cpu" && len(slices.Collect(m.Graph().Graphs())) == 1
}

func predicted(r *replay.Result) string {
	if len(r.Failures) > 0 {
		return fails
	}
	groups := map[int][]string{}
	for g := range r.Model.Graph().Graphs() {
		for _, n := range order.ByIndex(g) {
			if a := r.Of(n); a.Partition == 0 || g.Owner() == nil {
				groups[a.Partition] = append(groups[a.Partition], label(n.Domain(), n.Op()))
			}
		}
	}
	return summarize(groups, inOrder(r.Model, r.Providers[0].EP))
}

func observed(t *testing.T, m *graph.Model, ep string, compile bool) (string, error) {
	t.Helper()
	options := ort.Options{Level: ort.LevelBasic, SkipCompile: !compile, Threads: 1}
	if ep != "cpu" {
		options.Providers = []ort.Provider{{Name: ep}}
	}
	loaded, err := orttest.Runtime(t, ep).Place(t.Context(), ort.Model{Bytes: modeltest.Marshal(t, m, onnxpb.Binary)}, options)
	if err != nil {
		return fails, err
	}
	groups := map[int][]string{}
	for i, group := range loaded.Assignment {
		key := i + 1
		if group.Provider == "cpu" {
			key = 0
		}
		for _, n := range group.Nodes {
			groups[key] = append(groups[key], label(n.Domain, n.Op))
		}
	}
	return summarize(groups, inOrder(m, ep)), nil
}

// disagreements compares the replay with the real runtime on random graphs.
func disagreements(t *testing.T, ep string) (list []string) {
	t.Helper()
	version := orttest.Runtime(t, ep).Version()
	for seed := *firstSeed; seed < *firstSeed+uint64(*graphs); seed++ {
		text, input := transposeModel(seed)
		m := modeltest.Parse(t, text)
		result := place(t, m, ep, version)
		want, err := observed(t, m, ep, len(result.Failures) > 0) // the failure may be the compiler's
		if got := predicted(result); got != want {
			list = append(list, fmt.Sprintf("seed %d\n%s\n got %s %v\nwant %s %v", seed, text, got, result.Failures, want, err))
		} else if ep == "cpu" && err == nil && !sameResults(t, m, result.Model, input) {
			list = append(list, fmt.Sprintf("seed %d computes something else\n%s\n%s", seed, text, modeltest.Text(t, result.Model)))
		}
	}
	return list
}

func TestRandomTransposes(t *testing.T) {
	for _, message := range disagreements(t, "cpu") {
		t.Error(message)
	}
}

// TestRandomChannelsLast allows for the few verdicts that depend on what QNN has validated before.
func TestRandomChannelsLast(t *testing.T) {
	list := disagreements(t, "qnn")
	for _, message := range list {
		t.Log(message)
	}
	if len(list) > *graphs/20 {
		t.Errorf("%d of %d graphs are placed wrongly", len(list), *graphs)
	}
}

// sameResults runs the replayed model as it is, and the original as the runtime optimizes it.
func sameResults(t *testing.T, original, replayed *graph.Model, dims []int) bool {
	t.Helper()
	data, shape := make([]float32, product(dims)), make([]int64, len(dims))
	for i := range data {
		data[i] = float32(math.Sin(float64(i)))
	}
	for i, dim := range dims {
		shape[i] = int64(dim)
	}
	x, _ := tensorvalue.New(shape, data)
	inputs := map[string]ort.Value{"x": {Kind: ort.Tensor, Tensor: x}, "flag": {Kind: ort.Tensor, Tensor: tensorvalue.Scalar(true)}}
	run := func(m *graph.Model, level ort.Level) (numbers []float64) {
		outputs, err := orttest.Runtime(t).Run(t.Context(), ort.Model{Bytes: modeltest.Marshal(t, m, onnxpb.Binary)}, ort.Options{Level: level, Threads: 1}, inputs)
		if err != nil {
			t.Error(err)
		}
		for _, output := range outputs {
			elements, _ := output.Tensor.Float64s()
			numbers = append(numbers, elements...)
		}
		return numbers
	}
	for n := range replayed.Graph().AllNodes() {
		n.SetName("") // a replay may repeat one
	}
	return slices.EqualFunc(run(original, ort.LevelBasic), run(replayed, ort.LevelNone), func(a, b float64) bool {
		return math.Abs(a-b) <= 1e-3*(1+math.Abs(a))
	})
}
