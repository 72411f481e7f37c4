package sample_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/npy"
	"github.com/onnxtool/onnxtool/internal/runtime/sample"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

const (
	oneInput  = `g (float[n] x) => (y) { y = Neg(x) }`
	twoInputs = `g (float[n] x, int32[2] ids) => (y) { y = Gather(x, ids) }`
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func array(v *tensorvalue.Value) []byte {
	var data bytes.Buffer
	return must(&data, npy.Write(&data, v)).Bytes()
}

// archive compresses, as numpy.savez_compressed does.
func archive(arrays map[string]*tensorvalue.Value) []byte {
	var data bytes.Buffer
	w := zip.NewWriter(&data)
	for _, name := range slices.Sorted(maps.Keys(arrays)) {
		must(must(w.Create(name + ".npy")).Write(array(arrays[name])))
	}
	return must(&data, w.Close()).Bytes()
}

func message(name string, v *tensorvalue.Value) []byte { return must(proto.Marshal(v.Proto(name))) }

// describe gives each sample's name and the length of each of its inputs, or the error.
func describe(m *graph.Model, sources ...string) string {
	files, err := sample.Open(m, sources)
	if err != nil {
		return filepath.ToSlash(err.Error())
	}
	var lines []string
	for i := range files.Len() {
		given, err := files.At(i)
		if err != nil {
			return filepath.ToSlash(err.Error())
		}
		line := filepath.ToSlash(files.Name(i))
		for _, name := range slices.Sorted(maps.Keys(given)) {
			line += fmt.Sprintf(" %s:%d", name, given[name].Len())
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, ", ") + "."
}

func TestFilesMakeSamples(t *testing.T) {
	type arrays = map[string]*tensorvalue.Value
	x := func(n int) *tensorvalue.Value { return tensorvalue.Vector(make([]float64, n)...) }
	ids, junk := tensorvalue.Vector[int64](0, 0), []byte("junk")
	both := func(n int) []byte { return archive(arrays{"x": x(n), "ids": ids}) }
	t.Chdir(t.TempDir())
	for path, data := range map[string][]byte{
		"many/s10.npz": both(3), "many/s9.NPZ": both(2), "many/s01.npz": both(1),
		"many/.DS_Store": junk, "many/._s9.npz": junk, "many/notes.txt": junk, "many/labels.npy": array(ids), "many/old/s1.npz": junk,
		"zoo/model.pb": junk, "zoo/logs/x.npy": junk,
		"zoo/test_data_set_2/input_0.pb": message("", x(1)), "zoo/test_data_set_2/input_1.pb": message("old name", ids), "zoo/test_data_set_2/output_0.pb": junk,
		"zoo/test_data_set_10/input_0.pb": message("x", x(2)), "zoo/test_data_set_10/input_1.pb": message("ids", ids),
		"halves/a.npz": archive(arrays{"x": x(4)}), "halves/b.npz": archive(arrays{"ids": ids}),
		"xs/1.npy": array(x(1)), "xs/2.npy": array(x(2)), "ids.npy": array(ids),
		"idss/1.npy": array(ids), "idss/2.npy": array(ids), "idss/3.npy": array(ids),
		"classes/cat/1.npz": archive(arrays{"x": x(1)}), "classes/cat/2.npz": archive(arrays{"x": x(2)}), "classes/dog/1.npz": archive(arrays{"x": x(3)}),
		"lacking/1.npz": both(1), "lacking/2.npz": archive(arrays{"x": x(1)}),
		"misnamed/1.npz": archive(arrays{"x": x(1)}), "misnamed/2.npz": archive(arrays{"image": x(1)}),
		"expected/x.npy": array(x(1)), "expected/y.npy": array(x(1)),
		"long/1.npz": both(1), "long/2.npz": archive(arrays{"x": x(1), "ids": tensorvalue.Vector[int64](0, 0, 0)}),
		"cut/1.npz": both(1), "cut/2.npz": both(1)[:40],
		"wide.npy": array(tensorvalue.Vector[int64](0, 1<<40)), "scalar.npy": array(tensorvalue.Scalar(1.0)), "words.npy": array(tensorvalue.Vector("a")),
		"empty/readme": junk, "none.npz": archive(nil),
	} {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		must(0, os.WriteFile(path, data, 0o600))
	}
	for _, c := range []struct{ model, sources, want string }{
		{twoInputs, "many", "many/s01.npz ids:2 x:1, many/s9.NPZ ids:2 x:2, many/s10.npz ids:2 x:3."},
		{twoInputs, "many/s10.npz many/s01.npz", "many/s10.npz ids:2 x:3, many/s01.npz ids:2 x:1."},
		{twoInputs, "zoo", "zoo/test_data_set_2 ids:2 x:1, zoo/test_data_set_10 ids:2 x:2."},
		{twoInputs, "zoo/test_data_set_10 zoo/test_data_set_2", "zoo/test_data_set_10 ids:2 x:2, zoo/test_data_set_2 ids:2 x:1."},
		{twoInputs, "halves", "halves ids:2 x:4."},
		{twoInputs, "halves/a.npz halves/b.npz", "halves/a.npz ids:2 x:4."},
		{twoInputs, "ids.npy x=xs", "xs/1.npy ids:2 x:1, xs/2.npy ids:2 x:2."},
		{twoInputs, "classes", "classes/cat/1.npz x:1, classes/cat/2.npz x:2, classes/dog/1.npz x:3."},
		{oneInput, "xs", "xs/1.npy x:1, xs/2.npy x:2."},
		{oneInput, "misnamed/2.npz", "misnamed/2.npz x:1."},

		{oneInput, "misnamed", `misnamed/2.npz: the model has no input "image"`},
		{oneInput, "expected", `expected/y.npy: the model has no input "y"`},
		{oneInput, "many", `many/s01.npz: the model has no input "ids"`},
		{oneInput, "scalar.npy", "is the batch axis missing?"},
		{oneInput, "words.npy", `words.npy: input "x": the model takes float32[n], and this is string[1]`},
		{twoInputs, "lacking", `lacking/2.npz gives ["x"], but lacking/1.npz gives ["ids" "x"]`},
		{twoInputs, "x=xs ids=idss", `3 samples of ["ids"], from idss/1.npy on, but 2 of ["x"]`},
		{twoInputs, "long", `long/2.npz: input "ids": the model takes int32[2], and this is int64[3]; axis 0 is fixed`},
		{twoInputs, "cut", "cut/2.npz: the archive is damaged"},
		{twoInputs, "ids=wide.npy", `wide.npy: input "ids": the model takes int32, which cannot hold 1099511627776`},
		{twoInputs, "empty", "empty: the folder has no"},
		{twoInputs, "none.npz", "none.npz holds no array"},
		{twoInputs, "absent", "absent"},
		{twoInputs, "", "no samples"},
	} {
		got := describe(modeltest.Parse(t, c.model), strings.Fields(c.sources)...)
		if works := strings.HasSuffix(c.want, "."); works && got != c.want || !works && (!strings.Contains(got, c.want) || strings.HasSuffix(got, ".")) {
			t.Errorf("%s:\n got %s\nwant %s", c.sources, got, c.want)
		}
	}
}

func FuzzOpen(f *testing.F) {
	x := tensorvalue.Vector[float32](1, 2)
	f.Add(archive(map[string]*tensorvalue.Value{"x": x, "ids": tensorvalue.Vector[int64](0, 1)}), "1.npz", "02.npz")
	f.Add(array(x), "x.npy", "x9.npy")
	f.Add(message("x", x), "input_0.pb", "input_1.pb")
	m := modeltest.Parse(f, twoInputs)
	f.Fuzz(func(t *testing.T, data []byte, first, second string) {
		folder := t.TempDir()
		for _, name := range []string{first, second} {
			if !filepath.IsLocal(name) || os.WriteFile(filepath.Join(folder, name), data, 0o600) != nil {
				return
			}
		}
		files, err := sample.Open(m, []string{folder})
		for i := 0; err == nil && i < files.Len(); i++ {
			given, _ := files.At(i)
			for name, v := range given {
				if typ := m.Graph().Value(name).Type(); v.Type() != typ.Elem || sample.Suits(v.Type(), v.Shape(), typ) != nil {
					t.Errorf("%s is %v", name, v)
				}
			}
		}
	})
}
