package npy

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/tensorvalue"
)

// file assembles a version 1 file.
func file(descr, fortran, shape, data string) []byte {
	text := "{'descr': " + descr + ", 'fortran_order': " + fortran + ", 'shape': " + shape + ", }\n"
	return []byte(magic + "\x01\x00" + string(rune(len(text))) + "\x00" + text + data)
}

// files maps what reading a file prints, as a value or within an error, to the file.
var files = map[string][]byte{
	"int16[2] {1, -2}":              file("'<i2'", "False", "(2,)", "\x01\x00\xfe\xff"),
	"float16[] {1}":                 file("'>f2'", "False", "()", "\x3c\x00"),
	"complex64[] {(1+2i)}":          file("'>c8'", "False", "()", "\x3f\x80\x00\x00\x40\x00\x00\x00"),
	"uint8[2,3] {1, 3, 5, 2, 4, 6}": file("'|u1'", "True", "(2, 3)", "\x01\x02\x03\x04\x05\x06"),
	"bool[0,2] {}":                  file("'|b1'", "True", "(0, 2)", ""),
	`string[2] {"é", "ab"}`:         file("'<U2'", "False", "(2,)", "\xe9\x00\x00\x00\x00\x00\x00\x00a\x00\x00\x00b\x00\x00\x00"),
	`string[] {"a"}`:                file("'|S3'", "False", "()", "a\x00\x00"),
	"1 of its 4000000000000 bytes":  file("'<f4'", "False", "(1000000000000,)", "x"),
	"shape [-1] is impossible":      file("'<f4'", "False", "(-1,)", ""),
	"not a list of numbers":         file("'<f4'", "False", "(n,)", ""),
	"astype":                        file("'|O'", "False", "()", ""),
	"records":                       file("[('a', '<f4')]", "False", "()", ""),
	"cut short in its header":       file("'<f4'", "False", "()", "")[:20],
	"numpy.save":                    []byte("1,2,3\n"),
	"damaged":                       []byte("PK\x03\x04"),
}

func readArrays(r *bytes.Reader, size int64, name string) (arrays []Array, err error) {
	err = walk(r, size, name, readInto(&arrays))
	return arrays, err
}

func TestRead(t *testing.T) {
	for want, data := range files {
		arrays, err := readArrays(bytes.NewReader(data), int64(len(data)), "x.npy")
		if err != nil && !strings.Contains(err.Error(), want) || err == nil && arrays[0].Value.String() != want {
			t.Errorf("got %v, %v, want %s", arrays, err, want)
		}
	}
}

func sameArray(a, b Array) bool { return a.Name == b.Name && a.Value.Equal(b.Value) }

func TestFilesRoundTrip(t *testing.T) {
	arrays := []Array{{"x", tensorvalue.Vector[float32](1, 2)}, {"past/0.key", tensorvalue.Scalar("héllo")}}
	for name, want := range map[string][]Array{"x.npy": arrays[:1], "all.npz": arrays, "none.npz": nil} {
		path := filepath.Join(t.TempDir(), name)
		if err := WriteFile(path, want); err != nil {
			t.Fatal(err)
		}
		if got, err := ReadFile(path); err != nil || !slices.EqualFunc(got, want, sameArray) {
			t.Errorf("%s: got %v, %v, want %v", name, got, err, want)
		}
	}
}

func TestFailedWriteLeavesNoFile(t *testing.T) {
	packed, _ := tensorvalue.Zeros(tensorvalue.Int4, nil)
	dir := t.TempDir()
	for name, arrays := range map[string][]Array{
		"none.npy":   nil,
		"packed.npz": {{"x", packed}},
		"binary.npy": {{"x", tensorvalue.Scalar("\xff")}},
	} {
		if WriteFile(filepath.Join(dir, name), arrays) == nil {
			t.Errorf("%s was written", name)
		}
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func FuzzRead(f *testing.F) {
	for _, data := range files {
		f.Add(data)
	}
	var archive bytes.Buffer
	if err := writeArchive(&archive, []Array{{"x", tensorvalue.Vector[int64](1, 2)}}); err != nil {
		f.Fatal(err)
	}
	f.Add(archive.Bytes())
	f.Fuzz(func(t *testing.T, data []byte) {
		arrays, _ := readArrays(bytes.NewReader(data), int64(len(data)), "x.npy")
		for _, a := range arrays {
			var written bytes.Buffer
			if Write(&written, a.Value) != nil {
				continue
			}
			if back, err := Read(&written); err != nil || !back.Equal(a.Value) {
				t.Fatalf("%v came back as %v, %v", a.Value, back, err)
			}
		}
	})
}
