package graph_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/onnxpb"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

var sharded = graph.SaveOptions{Weights: graph.WeightsExternal, ShardSize: 1200}

// marked returns a model whose doc string tells what its two weights hold.
func marked(mark int) *graph.Model {
	m := graph.New("marked", 21)
	m.SetDoc(fmt.Sprint(mark))
	for _, name := range []string{"a", "b"} {
		m.Graph().AddInitializer(name, graph.NewTensor(filled(300, float32(mark))))
	}
	return m
}

// markOf returns a model's mark, having compared its weights with it.
func markOf(t *testing.T, m *graph.Model) string {
	t.Helper()
	for _, name := range []string{"a", "b"} {
		if value, err := m.Graph().Value(name).Initializer().Value(); err != nil {
			t.Errorf("model %s: %v", m.Doc(), err)
		} else if value.Text(0) != m.Doc() || value.Text(299) != m.Doc() {
			t.Errorf("model %s has the weights %s", m.Doc(), value.Text(0))
		}
	}
	return m.Doc()
}

func expectMark(t *testing.T, path, want string) {
	t.Helper()
	m := modeltest.Open(t, path)
	defer m.Close()
	if got := markOf(t, m); got != want {
		t.Errorf("%s is model %s, want %s", path, got, want)
	}
}

func expectFiles(t *testing.T, want string) {
	t.Helper()
	if got := strings.Join(slices.Sorted(maps.Keys(folderContent(t, "."))), " "); got != want {
		t.Errorf("the folder holds %q, want %q", got, want)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o777))
	must(t, os.WriteFile(path, []byte(content), 0o666))
}

func symlink(t *testing.T, target, link string) {
	t.Helper()
	_ = os.Symlink(target, link) // Wine reports success without making one
	if _, err := os.Readlink(link); err != nil {
		t.Skip("no symbolic links here:", err)
	}
}

func TestSaveSparesWhatOtherModelsRead(t *testing.T) {
	asText := func(format onnxpb.Format, name string) func(*testing.T) {
		return func(t *testing.T) { write(t, name, string(modeltest.Marshal(t, modeltest.Open(t, "m.onnx"), format))) }
	}
	for name, prepare := range map[string]func(t *testing.T){
		"renamed":   func(t *testing.T) { must(t, os.Rename("m.onnx", "old.onnx")) },
		"moved":     func(t *testing.T) { must(t, os.Rename("m.onnx", filepath.Join(t.TempDir(), "m.onnx"))) },
		"copied":    asText(onnxpb.Binary, "old.onnx"),
		"hidden":    asText(onnxpb.Binary, ".backup"),
		"json":      asText(onnxpb.JSON, "old.json"),
		"syntax":    asText(onnxpb.Syntax, "old.onnxtxt"),
		"text.bak":  asText(onnxpb.Text, "old.textproto.bak"),
		"hard link": func(t *testing.T) { must(t, os.Link("m.onnx", "old.onnx")) },
		"link": func(t *testing.T) {
			must(t, os.Rename("m.onnx", "old.onnx"))
			symlink(t, "old.onnx", "m.onnx")
		},
	} {
		for i, options := range []graph.SaveOptions{external, sharded} {
			t.Run(fmt.Sprint(name, i), func(t *testing.T) {
				t.Chdir(t.TempDir())
				data := save(t, marked(1), "m.onnx", options).DataFiles
				before := folderContent(t, ".")
				prepare(t)
				others := len(folderContent(t, "."))
				if _, err := os.Lstat("m.onnx"); err == nil {
					others--
				}
				for mark, options := range []graph.SaveOptions{options, options, sharded, {}, external, options} {
					saved := save(t, marked(mark+2), "m.onnx", options)
					expectMark(t, "m.onnx", fmt.Sprint(mark+2))
					after := folderContent(t, ".")
					if slices.ContainsFunc(data, func(name string) bool { return after[name] != before[name] }) {
						t.Fatalf("save %d changed the other model's data", mark)
					} else if len(after) != others+1+len(saved.DataFiles) {
						t.Fatalf("save %d leaves %v", mark, slices.Sorted(maps.Keys(after)))
					}
				}
			})
		}
	}
}

func TestSaveSparesDataThatIsReadThroughALink(t *testing.T) {
	t.Chdir(t.TempDir())
	save(t, marked(1), "m.onnx", external)
	save(t, marked(1), "other.onnx", external)
	must(t, os.Remove("other.onnx.data"))
	symlink(t, "m.onnx.data", "other.onnx.data")
	save(t, marked(2), "m.onnx", external)
	expectMark(t, "other.onnx", "1")
	expectMark(t, "m.onnx", "2")
}

func TestSaveGivesNoModelWrongDataForMissingData(t *testing.T) {
	t.Chdir(t.TempDir())
	save(t, marked(1), "m.onnx", external)
	must(t, errors.Join(os.Rename("m.onnx", "old.onnx"), os.Rename("m.onnx.data", "old.onnx.data")))
	save(t, marked(2), "m.onnx", external)
	expectFiles(t, "m.onnx m.onnx.1.data old.onnx old.onnx.data")
}

func TestSaveRefusesToTakeThePlaceOfData(t *testing.T) {
	t.Chdir(t.TempDir())
	save(t, marked(1), "m.onnx", external)
	for _, options := range []graph.SaveOptions{{}, {DryRun: true}} {
		if _, err := marked(2).Save("m.onnx.data", options); err == nil || !strings.Contains(err.Error(), "weights of m.onnx") {
			t.Errorf("got %v", err)
		}
	}
	expectMark(t, "m.onnx", "1")
}

func TestSaveOverItsOwnFilesKeepsThePlainNames(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "build.log", "Wrote m.onnx and m.onnx.data")
	save(t, marked(1), "m.onnx", external)
	first := modeltest.Open(t, "m.onnx")
	for mark, step := range []struct {
		options graph.SaveOptions
		data    string
	}{
		{external, " m.onnx.data"},
		{sharded, " m.onnx-00001-of-00002.data m.onnx-00002-of-00002.data"},
		{sharded, " m.onnx-00001-of-00002.data m.onnx-00002-of-00002.data"},
		{graph.SaveOptions{}, ""},
		{external, " m.onnx.data"},
	} {
		for range 2 {
			save(t, marked(mark+2), "m.onnx", step.options)
			expectFiles(t, "build.log m.onnx"+step.data)
			expectMark(t, "m.onnx", fmt.Sprint(mark+2))
		}
	}
	markOf(t, first) // it had read nothing when its files were replaced
}

func TestSaveKeepsThePlainNameBesideALinkToTheModel(t *testing.T) {
	t.Chdir(t.TempDir())
	save(t, marked(1), "m.onnx", external)
	symlink(t, "m.onnx", "latest.onnx")
	must(t, os.Remove(save(t, modeltest.Open(t, "latest.onnx"), "copy.onnx", graph.SaveOptions{}).DataFiles[0]))
	must(t, os.Remove("copy.onnx"))
	save(t, marked(2), "m.onnx", external)
	expectFiles(t, "latest.onnx m.onnx m.onnx.data")
	expectMark(t, "latest.onnx", "2")
}

func TestSaveByManyWritersLeavesOneWholePair(t *testing.T) {
	t.Chdir(t.TempDir())
	save(t, marked(0), "m.onnx", external)
	var writers sync.WaitGroup
	for mark := range 4 {
		writers.Go(func() {
			for range 10 {
				if _, err := marked(mark).Save("m.onnx", external); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	markOf(t, modeltest.Open(t, "m.onnx"))
	expectFiles(t, "m.onnx m.onnx.data")

	// One save begins and ends while another is writing.
	slow, once := external, sync.OnceFunc(func() { save(t, marked(8), "m.onnx", external) })
	slow.Progress = func(_, _ int64) { once() }
	save(t, marked(9), "m.onnx", slow)
	expectMark(t, "m.onnx", "9")
	expectFiles(t, "m.onnx m.onnx.data")
}

func TestSaveClearsWhatAKilledOneLeft(t *testing.T) {
	t.Chdir(t.TempDir())
	const stale, needed = ".onnxtool-0000000000000001.tmp", ".onnxtool-0000000000000002.tmp"
	save(t, marked(1), "live.onnx", external)
	for _, name := range []string{stale, needed, "m.onnx.data", "notes.txt"} {
		write(t, name, "left")
	}
	write(t, ".onnxtool.lock", "m.onnx.data\x00live.onnx.data\x00notes.txt")
	write(t, "interim.onnxtxt", `<ir_version: 8> g () => () <float w = ["location": "`+needed+`"]> {}`)
	save(t, marked(2), "m.onnx", external)
	for name, want := range map[string]bool{stale: false, needed: true, ".onnxtool.lock": false, "m.onnx.1.data": false, "notes.txt": true} {
		if _, err := os.Lstat(name); (err == nil) != want {
			t.Errorf("%s: %v", name, err)
		}
	}
	expectMark(t, "live.onnx", "1")
	expectMark(t, "m.onnx", "2")
}

func TestSaveKeepsDataAsPrivateAsItsModel(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("files have no modes")
	}
	t.Chdir(t.TempDir())
	for _, before := range []graph.SaveOptions{{}, external} {
		for _, after := range []graph.SaveOptions{external, sharded} {
			save(t, marked(1), "m.onnx", before)
			names, _ := filepath.Glob("*")
			for _, name := range names {
				must(t, os.Chmod(name, 0o644))
			}
			must(t, os.Chmod("m.onnx", 0o600))
			for _, name := range append(save(t, marked(1), "m.onnx", after).DataFiles, "m.onnx") {
				if info, err := os.Stat(name); err != nil || info.Mode().Perm() != 0o600 {
					t.Errorf("%s: %v, %v", name, info.Mode(), err)
				}
			}
		}
	}
}

func TestSaveAllWritesAllOrNone(t *testing.T) {
	t.Chdir(t.TempDir())
	both := func(first, second *graph.Model) error {
		_, err := graph.SaveAll([]graph.Output{{Model: first, Path: "1.onnx"}, {Model: second, Path: "2.onnx"}}, external)
		return err
	}
	must(t, both(marked(1), marked(2)))
	want, broken := folderContent(t, "."), marked(4)
	broken.Graph().AddInitializer("nil", graph.DeferredTensor(tensorvalue.Float32, []int64{1}, func() (*tensorvalue.Value, error) { return nil, nil }))
	if err := both(marked(3), broken); !errors.Is(err, tensorvalue.ErrSize) {
		t.Errorf("got %v", err)
	}
	sameFolders(t, folderContent(t, "."), want)

	must(t, both(modeltest.Open(t, "2.onnx"), modeltest.Open(t, "1.onnx")))
	expectMark(t, "1.onnx", "2")
	expectMark(t, "2.onnx", "1")
	expectFiles(t, "1.onnx 1.onnx.data 2.onnx 2.onnx.data")
}

func TestSaveNamesDataSoThatItCanBeRead(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("some of the names are not allowed")
	}
	t.Chdir(t.TempDir())
	for _, name := range []string{"a..onnx", "a...b", "#1.onnx", "c:d.onnx", `e\f.onnx`, "g."} {
		save(t, marked(1), name, external)
		expectMark(t, name, "1")
		if objections := modeltest.Open(t, name).Graph().Value("a").Initializer().Objections(); len(objections) > 0 {
			t.Errorf("%s: %v", name, objections)
		}
	}
}

func TestSaveAfterAMessageHasTheWeightsOrFails(t *testing.T) {
	t.Chdir(t.TempDir())
	save(t, marked(1), "m.onnx", external)
	m, elsewhere := modeltest.Open(t, "m.onnx"), filepath.Join(t.TempDir(), "m.onnx")
	message, err := m.Proto()
	must(t, err)
	whole, err := graph.FromProto(message)
	must(t, err)
	save(t, whole, elsewhere, graph.SaveOptions{})
	expectMark(t, elsewhere, "1")

	bare, err := graph.Unmarshal(readFile(t, "m.onnx"), onnxpb.Binary)
	must(t, err)
	if _, err := bare.Save(elsewhere, graph.SaveOptions{}); !errors.Is(err, graph.ErrDataMissing) {
		t.Errorf("got %v", err)
	}
	save(t, bare, "m.onnx", graph.SaveOptions{})
	expectMark(t, "m.onnx", "1")
}

func TestSaveWithoutItsDataHarmsNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	path := filepath.Join(t.TempDir(), "m.onnx")
	must(t, os.Remove(save(t, marked(1), path, external).DataFiles[0]))
	bare := modeltest.Open(t, path)
	refused := func(to string) {
		t.Helper()
		want := folderContent(t, ".")
		if _, err := bare.Save(to, graph.SaveOptions{}); !errors.Is(err, graph.ErrDataMissing) {
			t.Errorf("got %v", err)
		}
		sameFolders(t, folderContent(t, "."), want)
	}
	save(t, marked(2), "whole.onnx", external)
	refused("whole.onnx")
	save(t, marked(3), "m.onnx", external)
	refused("new.onnx") // it would read the weights of m.onnx
}

func TestSaveRewritesEntriesThatOthersRefuse(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "w.bin", "12345678")
	for entries, runtime := range map[string]bool{
		`"length": "4", "basepath": "x"`: true, `"length": "4", "offset": "+0"`: true, `"length": " 4"`: true, `"length": "4", "checksum": ""`: true,
		`"length": "0"`: false, `"offset": "0"`: false, `"prepacked_0": "k|4;4;0"`: false,
	} {
		write(t, "in.onnxtxt", `<ir_version: 8> g () => () <float w = ["location": "w.bin", `+entries+`]> {}`)
		m := modeltest.Open(t, "in.onnxtxt")
		if got := m.Graph().Value("w").Initializer().Objections(); len(got) != 1 || got[0].Runtime != runtime {
			t.Errorf("%s: %v", entries, got)
		}
		save(t, m, "out.onnx", graph.SaveOptions{})
		got := modeltest.Open(t, "out.onnx").Graph().Value("w").Initializer().Objections()
		if files := folderContent(t, "."); len(got) > 0 || files["out.onnx.data"] != "1234" || strings.Contains(files["out.onnx"], "prepacked") {
			t.Errorf("%s: saved as %q, with %v", entries, files["out.onnx"], got)
		}
		must(t, m.Close())
	}
}

func TestSaveAlignsWhatCanBeMapped(t *testing.T) {
	m, path := graph.New("sizes", 21), filepath.Join(t.TempDir(), "m.onnx")
	for i, count := range []int{257, 257, 1024, 1 << 18} {
		m.Graph().AddInitializer(fmt.Sprint(i), graph.NewTensor(filled(count, 1)))
	}
	save(t, m, path, external)
	var offsets []int64
	for v := range modeltest.Open(t, path).Graph().Initializers() {
		where, _ := v.Initializer().External()
		offsets = append(offsets, where.Offset)
	}
	if !slices.Equal(offsets, []int64{0, 1088, 4096, 65536}) {
		t.Errorf("got %v", offsets)
	}
}

func TestClosingACloneLeavesTheOriginalOpen(t *testing.T) {
	m := modeltest.Open(t, modeltest.File(t, marked(1)))
	must(t, m.Clone().Close())
	markOf(t, m)
}
