package graph_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/onnxpb"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func filled(count int, with float32) *tensorvalue.Value {
	return tensorvalue.Vector(slices.Repeat([]float32{with}, count)...)
}

// weighted has count elements in each place that can hold a weight, equal to 1, 2, 3 and 4.
func weighted(count int) *graph.Model {
	m := graph.New("weighted", 21)
	constant := func(g *graph.Graph, with float32) {
		g.AddNode(graph.NodeSpec{Op: "Constant", Attrs: []*graph.Attribute{graph.TensorAttr("value", graph.NewTensor(filled(count, with)))}})
	}
	m.Graph().AddInitializer("w", graph.NewTensor(filled(count, 1)))
	constant(m.Graph(), 2)
	body := m.NewGraph("body")
	body.AddInitializer("inner", graph.NewTensor(filled(count, 3)))
	m.Graph().AddNode(graph.NodeSpec{Op: "Loop", Attrs: []*graph.Attribute{graph.GraphAttr("body", body)}})
	constant(m.AddFunction(graph.FunctionSpec{Domain: "local", Name: "F"}).Body(), 4)
	return m
}

func checkWeights(t *testing.T, m *graph.Model, count int, external bool) {
	t.Helper()
	seen := 0
	for g := range m.Graphs() {
		for v := range g.Values() {
			if tensor := v.Constant(); tensor != nil {
				seen++
				value, err := tensor.Value()
				if _, is := tensor.External(); err != nil || !value.Equal(filled(count, float32(seen))) || is != external {
					t.Errorf("weight %d: external %v, %v", seen, is, err)
				}
			}
		}
	}
	if seen != 4 {
		t.Errorf("%d weights, want 4", seen)
	}
}

func save(t *testing.T, m *graph.Model, path string, options graph.SaveOptions) graph.Saved {
	t.Helper()
	saved, err := m.Save(path, options)
	if err != nil {
		t.Fatal(err)
	}
	return saved
}

func folderContent(t *testing.T, dir string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	content := map[string]string{}
	for _, entry := range entries {
		// On Windows, a file that is open may keep a name after it was removed.
		if runtime.GOOS != "windows" || !strings.HasSuffix(entry.Name(), ".tmp") {
			content[entry.Name()] = string(readFile(t, filepath.Join(dir, entry.Name())))
		}
	}
	return content
}

func sameFolders(t *testing.T, got, want map[string]string) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%d files differ from the %d expected", len(got), len(want))
	}
}

var external = graph.SaveOptions{Weights: graph.WeightsExternal}

func TestWeightsStayOnDisk(t *testing.T) {
	const count = 1 << 20
	path := modeltest.File(t, weighted(count))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	m := modeltest.Open(t, path)
	save(t, m, path, graph.SaveOptions{})
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 2*count {
		t.Errorf("opening and saving allocated %d bytes", allocated)
	}
	checkWeights(t, m, count, false)
}

func TestExternalDataTravelsWithTheModel(t *testing.T) {
	first, second := t.TempDir(), t.TempDir()
	path := filepath.Join(first, "m.onnx")
	save(t, weighted(300), path, external)
	want := folderContent(t, first)
	m := modeltest.Open(t, path)
	for _, dir := range []string{second, first, first} {
		save(t, m, filepath.Join(dir, "m.onnx"), graph.SaveOptions{})
		sameFolders(t, folderContent(t, dir), want)
	}

	// A new layout over the input must not disturb the model that is open.
	saved := save(t, m, path, graph.SaveOptions{Weights: graph.WeightsExternal, Alignment: 2048, ShardSize: 4000})
	if len(saved.DataFiles) != 2 {
		t.Errorf("data files %v", saved.DataFiles)
	}
	checkWeights(t, m, 300, true)
	checkWeights(t, modeltest.Open(t, path), 300, true)

	save(t, m, path, graph.SaveOptions{Weights: graph.WeightsInline})
	if !bytes.Equal(readFile(t, path), modeltest.Marshal(t, weighted(300), onnxpb.Binary)) {
		t.Error("moving the weights out and back changed the model")
	}
}

func TestAFailedSaveChangesNothing(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "m.onnx")
	save(t, weighted(300), path, external)
	want, m, full := folderContent(t, dir), modeltest.Open(t, path), errors.New("disk full")
	for _, count := range []int64{1, 1000} { // fails in the model's file, then in the data file
		m.Graph().AddInitializer(m.FreshName("late"), graph.DeferredTensor(tensorvalue.Float32, []int64{count}, func() (*tensorvalue.Value, error) { return nil, full }))
		if _, err := m.Save(path, graph.SaveOptions{}); !errors.Is(err, full) {
			t.Errorf("got %v", err)
		}
		sameFolders(t, folderContent(t, dir), want)
	}
}

func TestALargeModelSwitchesToExternalData(t *testing.T) {
	m := graph.New("large", 21)
	m.Graph().AddInitializer("w", graph.DeferredTensor(tensorvalue.Float32, []int64{1 << 29}, nil))
	if saved := save(t, m, "large.onnx", graph.SaveOptions{DryRun: true}); !saved.MadeExternal || len(saved.DataFiles) != 1 {
		t.Errorf("got %+v", saved)
	}
}

func TestMissingDataKeepsItsReferences(t *testing.T) {
	path := filepath.Join(t.TempDir(), "m.onnx")
	if err := os.Remove(save(t, weighted(300), path, external).DataFiles[0]); err != nil {
		t.Fatal(err)
	}
	m, copied := modeltest.Open(t, path), filepath.Join(t.TempDir(), "other.onnx")
	if saved := save(t, m, copied, graph.SaveOptions{}); !slices.Equal(saved.Missing, []string{"m.onnx.data"}) || !bytes.Equal(readFile(t, copied), readFile(t, path)) {
		t.Errorf("got %+v", saved)
	}
	if _, err := m.Save(copied, graph.SaveOptions{Weights: graph.WeightsInline}); !errors.Is(err, graph.ErrDataMissing) {
		t.Errorf("got %v", err)
	}
}

func TestExternalLocations(t *testing.T) {
	root := t.TempDir()
	for name, content := range map[string]string{
		"outside": "1234", "blobs/data": "1234", "snapshot/sub/data": "1234", "snapshot/short": "12",
		"snapshot/pointer": "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 4\n",
	} {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o777))
		must(t, os.WriteFile(filepath.Join(root, name), []byte(content), 0o666))
	}
	for link, target := range map[string]string{"m.textproto": "../blobs/model", "cached": "../blobs/data", "escape": "../outside"} {
		symlink(t, target, filepath.Join(root, "snapshot", link))
	}
	for location, want := range map[string]error{
		"sub/data": nil, "./sub/data": nil, "cached": nil,
		"absent": graph.ErrDataMissing, "pointer": graph.ErrDataMissing, "#memory": graph.ErrDataMissing, "short": tensorvalue.ErrSize,
		"escape": graph.ErrDataRefused, "../outside": graph.ErrDataRefused, "sub/../cached": graph.ErrDataRefused, "sub": graph.ErrDataRefused,
		"": graph.ErrDataRefused, `C:data`: graph.ErrDataRefused, `sub\data`: graph.ErrDataRefused, filepath.Join(root, "outside"): graph.ErrDataRefused,
	} {
		text := fmt.Sprintf(`ir_version: 8 graph { initializer { name: "w" data_type: 1 data_location: EXTERNAL external_data { key: "location" value: %q } } }`, location)
		must(t, os.WriteFile(filepath.Join(root, "blobs", "model"), []byte(text), 0o666))
		tensor := modeltest.Open(t, filepath.Join(root, "snapshot", "m.textproto")).Graph().Value("w").Initializer()
		if _, err := tensor.Value(); !errors.Is(err, want) || !errors.Is(tensor.Check(), want) {
			t.Errorf("%q: got %v, want %v", location, err, want)
		}
	}
}

func TestEveryTruncationIsNoticedOrHarmless(t *testing.T) {
	data := modeltest.Marshal(t, modeltest.Parse(t, branching), onnxpb.Binary)
	for size := 3; size < len(data); size++ {
		m, err := graph.Unmarshal(data[:size], onnxpb.Binary)
		if err == nil && m.Graph().NumNodes() != 2 || err != nil && !strings.Contains(err.Error(), "truncated") {
			t.Errorf("%d of %d bytes: %v", size, len(data), err)
		}
	}
}
