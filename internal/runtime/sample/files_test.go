package sample_test

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/onnxtool/onnxtool/internal/model/npy"
	"github.com/onnxtool/onnxtool/internal/runtime/sample"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func TestReadFiles(t *testing.T) {
	m := modeltest.Parse(t, `g (float[2] x, int32[n] ids) => (y) { y = Gather(x, ids) }`)
	floats, ints := tensorvalue.Vector(1.0, 2.0), tensorvalue.Vector[int64](0, 1, 0)
	t.Chdir(t.TempDir())
	message, err := proto.Marshal(ints.Proto(""))
	for _, err := range []error{
		err,
		npy.WriteFile("x.npy", []npy.Array{{Value: floats}}),
		npy.WriteFile("other.npy", []npy.Array{{Value: floats}}),
		npy.WriteFile("both.npz", []npy.Array{{Name: "ids", Value: ints}, {Name: "x", Value: floats}}),
		os.Mkdir("set", 0o700),
		os.WriteFile("set/input_1.pb", message, 0o600),
		os.WriteFile("set/output_0.pb", []byte("not read"), 0o600),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	for sources, want := range map[string]string{
		"x.npy":            "x float32",
		"x=other.npy set":  "ids int32, x float32",
		"both.npz":         "ids int32, x float32",
		"other.npy":        `no input "other"`,
		"w=other.npy":      `no input "w"`,
		"x=both.npz":       "holds 2 arrays",
		"x.npy both.npz":   "given twice",
		"ids=x.npy":        "takes int32[n], and this is float64[2]",
		"x=set/input_1.pb": "takes float32[2], and this is int64[3]",
		"set/output_0.pb":  "not an ONNX TensorProto",
	} {
		var given map[string]*tensorvalue.Value
		files, err := sample.Open(m, strings.Fields(sources))
		if err == nil {
			given, err = files.At(0)
		}
		var found []string
		for _, name := range slices.Sorted(maps.Keys(given)) {
			found = append(found, name+" "+given[name].Type().String())
		}
		if got := strings.Join(found, ", "); err == nil && got != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %q, %v; want %q", sources, got, err, want)
		}
	}
}
