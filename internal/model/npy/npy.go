// Package npy reads and writes NumPy's array files, .npy and .npz, which is how
// users hand over a model's inputs.
package npy

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/onnxtool/onnxtool/tensorvalue"
)

const runeSize = 4

// Read reads one array in the .npy format, in either byte order and in C or
// Fortran order. Memory follows the data present, not the size that the header claims.
func Read(r io.Reader) (*tensorvalue.Value, error) {
	h, err := readHeader(r)
	if err != nil {
		return nil, err
	}
	size, err := tensorvalue.Count(append([]int64{int64(h.size)}, h.shape...))
	if err != nil {
		return nil, fmt.Errorf("the array's shape %v is impossible", h.shape)
	}
	data, err := io.ReadAll(io.LimitReader(r, size))
	if err != nil {
		return nil, err
	}
	if int64(len(data)) < size {
		return nil, fmt.Errorf("the array is cut short, with %d of its %d bytes: save or copy it again", len(data), size)
	}
	if h.bigEndian {
		for word := range slices.Chunk(data, h.wordSize()) {
			slices.Reverse(word)
		}
	}
	if h.fortran {
		data = toRowMajor(data, h.shape, h.size)
	}
	if h.typ == tensorvalue.String {
		return tensorvalue.New(h.shape, decodeStrings(data, h))
	}
	return tensorvalue.FromBytes(h.typ, h.shape, data)
}

func toRowMajor(data []byte, shape []int64, size int) []byte {
	out := make([]byte, len(data))
	for from := range len(data) / size {
		rest, to := from, 0
		for _, d := range shape {
			to = to*int(d) + rest%int(d)
			rest /= int(d)
		}
		copy(out[to*size:], data[from*size:][:size])
	}
	return out
}

func decodeStrings(data []byte, h header) []string {
	var texts []string
	for item := range slices.Chunk(data, h.size) {
		if h.unicode {
			var encoded []byte
			for code := range slices.Chunk(item, runeSize) {
				encoded = utf8.AppendRune(encoded, rune(binary.LittleEndian.Uint32(code)))
			}
			item = encoded
		}
		texts = append(texts, string(bytes.TrimRight(item, "\x00")))
	}
	return texts
}

// Write writes v in the .npy format. Types that NumPy lacks, such as bfloat16, are an error.
func Write(w io.Writer, v *tensorvalue.Value) error {
	code, data := codeOf(v.Type()), v.Bytes()
	if texts, err := tensorvalue.Data[string](v); err == nil {
		if code, data, err = encodeStrings(texts); err != nil {
			return err
		}
	}
	if code == "" {
		return fmt.Errorf("%w: NumPy has no %v; convert it to a wider type", tensorvalue.ErrType, v.Type())
	}
	if _, err := w.Write(formatHeader(code, v.Shape())); err != nil {
		return err
	}
	_, err := w.Write(data)
	return err
}

func encodeStrings(texts []string) (code string, data []byte, err error) {
	width := 1
	for _, text := range texts {
		if !utf8.ValidString(text) || strings.HasSuffix(text, "\x00") {
			return "", nil, errors.New("NumPy cannot hold a string that is not UTF-8 or ends in NUL")
		}
		width = max(width, utf8.RuneCountInString(text))
	}
	data = make([]byte, len(texts)*width*runeSize)
	for i, text := range texts {
		for j, r := range []rune(text) {
			binary.LittleEndian.PutUint32(data[(i*width+j)*runeSize:], uint32(r))
		}
	}
	return fmt.Sprintf("U%d", width), data, nil
}
