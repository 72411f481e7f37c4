package npy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/onnxtool/onnxtool/tensorvalue"
)

const (
	magic         = "\x93NUMPY"
	maxHeaderSize = 1 << 20
)

var errNotArray = errors.New("not a NumPy array: write it with numpy.save or numpy.savez")

// A header describes the data that follows it.
type header struct {
	typ       tensorvalue.Type
	size      int // of one element, in bytes
	shape     []int64
	bigEndian bool
	fortran   bool // the first axis varies fastest
	unicode   bool // strings are UTF-32, not bytes
}

// wordSize returns the size of the units that byte order applies to.
func (h header) wordSize() int {
	switch {
	case h.unicode:
		return runeSize
	case h.typ == tensorvalue.String:
		return 1
	case h.typ.IsComplex():
		return h.size / 2
	}
	return h.size
}

// codeOf returns NumPy's name for a numeric type, such as "f4", or "".
func codeOf(t tensorvalue.Type) string {
	size := strconv.Itoa(t.Bits() / 8)
	switch {
	case t == tensorvalue.Bool:
		return "b1"
	case t == tensorvalue.Float16 || t == tensorvalue.Float32 || t == tensorvalue.Float64:
		return "f" + size
	case t.IsComplex():
		return "c" + size
	case t.Bits() < 8 || !t.IsInteger():
		return ""
	case t.IsSigned():
		return "i" + size
	}
	return "u" + size
}

func readHeader(r io.Reader) (header, error) {
	var start [len(magic) + 2]byte
	if _, err := io.ReadFull(r, start[:]); err != nil || string(start[:len(magic)]) != magic {
		return header{}, errNotArray
	}
	var length [4]byte
	field := length[:]
	if version := start[len(magic)]; version == 1 {
		field = length[:2]
	}
	_, err := io.ReadFull(r, field)
	size := binary.LittleEndian.Uint32(length[:])
	if err != nil || size > maxHeaderSize {
		return header{}, errNotArray
	}
	text := make([]byte, size)
	if _, err := io.ReadFull(r, text); err != nil {
		return header{}, errors.New("the array is cut short in its header: save or copy it again")
	}
	return parseHeader(string(text))
}

// parseHeader reads a Python literal such as
// {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }.
func parseHeader(text string) (header, error) {
	text = strings.NewReplacer(" ", "", `"`, "'").Replace(text)
	h := header{fortran: strings.Contains(text, "'fortran_order':True")}
	dims, ok := between(text, "'shape':(", ")")
	if !ok {
		return h, errNotArray
	}
	for dim := range strings.FieldsFuncSeq(dims, func(r rune) bool { return r == ',' }) {
		d, err := strconv.ParseInt(strings.TrimSuffix(dim, "L"), 10, 64)
		if err != nil {
			return h, fmt.Errorf("the array's shape %q is not a list of numbers", dims)
		}
		h.shape = append(h.shape, d)
	}
	descr, ok := between(text, "'descr':'", "'")
	if !ok {
		return h, errors.New("the array holds records: save each field as an array of its own")
	}
	err := h.setType(descr)
	return h, err
}

func between(text, before, after string) (string, bool) {
	_, rest, started := strings.Cut(text, before)
	inner, _, ended := strings.Cut(rest, after)
	return inner, started && ended
}

func (h *header) setType(descr string) error {
	h.bigEndian = strings.HasPrefix(descr, ">")
	code := strings.TrimLeft(descr, "<>|=")
	for t := tensorvalue.Float32; t.Valid() && code != ""; t++ {
		if codeOf(t) == code {
			h.typ, h.size = t, t.Bits()/8
			return nil
		}
	}
	h.unicode = strings.HasPrefix(code, "U")
	if h.unicode || strings.HasPrefix(code, "S") {
		if width, err := strconv.ParseUint(code[1:], 10, 28); err == nil && width > 0 {
			h.typ = tensorvalue.String
			h.size = int(width) * h.wordSize()
			return nil
		}
	}
	return fmt.Errorf("%w: NumPy's %q is no tensor type; convert the array with astype", tensorvalue.ErrType, descr)
}

func formatHeader(code string, shape []int64) []byte {
	var dims strings.Builder
	for _, d := range shape {
		fmt.Fprintf(&dims, "%d,", d)
	}
	text := fmt.Sprintf("{'descr': '<%s', 'fortran_order': False, 'shape': (%s), }", code, dims.String())
	version, lengthSize := byte(1), 2
	const alignment = 64
	if len(text)+alignment > math.MaxUint16 {
		version, lengthSize = 2, 4
	}
	out := append([]byte(magic), version, 0)
	text += strings.Repeat(" ", alignment-1-(len(out)+lengthSize+len(text))%alignment) + "\n"
	out = append(out, binary.LittleEndian.AppendUint32(nil, uint32(len(text)))[:lengthSize]...)
	return append(out, text...)
}
