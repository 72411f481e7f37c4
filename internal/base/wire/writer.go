package wire

import (
	"encoding/binary"
	"io"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// A Writer builds a message in memory, except for streamed fields, of which it
// needs only the size until WriteTo. Fields must be given in ascending order;
// the kept fields of each message are merged in.
type Writer struct {
	buffer   []byte
	streams  []stream
	streamed int64
	kept     Fields
}

type stream struct {
	at    int
	write func(io.Writer) error
}

// A Mark is the start of an open message.
type Mark struct {
	at, streams int
	streamed    int64
	outerKept   Fields
}

// NewWriter starts a message that holds the kept fields.
func NewWriter(kept Fields) *Writer { return &Writer{kept: kept} }

func (w *Writer) tag(number int, kind uint64) {
	const usualField = 64
	if cap(w.buffer)-len(w.buffer) < usualField && len(w.buffer) > usualField {
		w.buffer = slices.Grow(w.buffer, len(w.buffer)) // append adds only a quarter to a long one
	}
	for len(w.kept) > 0 {
		tag, _, size := w.kept.cut()
		if int(tag>>3) >= number {
			break
		}
		w.buffer, w.kept = append(w.buffer, w.kept[:size]...), w.kept[size:]
	}
	w.buffer = protowire.AppendVarint(w.buffer, uint64(number)<<3|kind)
}

// Int writes a varint field.
func (w *Writer) Int(number int, value int64) {
	w.tag(number, Varint)
	w.buffer = protowire.AppendVarint(w.buffer, uint64(value))
}

// Ints writes one varint field for each value.
func (w *Writer) Ints(number int, values []int64) {
	for _, value := range values {
		w.Int(number, value)
	}
}

// Fixed32 writes a four-byte field.
func (w *Writer) Fixed32(number int, bits uint32) {
	w.tag(number, Fixed32)
	w.buffer = protowire.AppendFixed32(w.buffer, bits)
}

// String writes a length-delimited field.
func (w *Writer) String(number int, text string) {
	w.tag(number, Bytes)
	w.buffer = protowire.AppendString(w.buffer, text)
}

// Bytes writes a length-delimited field.
func (w *Writer) Bytes(number int, data []byte) {
	w.tag(number, Bytes)
	w.buffer = protowire.AppendBytes(w.buffer, data)
}

// Stream writes a length-delimited field whose size bytes come from write.
func (w *Writer) Stream(number int, size int64, write func(io.Writer) error) {
	w.tag(number, Bytes)
	w.buffer = protowire.AppendVarint(w.buffer, uint64(size))
	w.streams = append(w.streams, stream{len(w.buffer), write})
	w.streamed += size
}

// Begin opens a nested message that holds the kept fields.
func (w *Writer) Begin(number int, kept Fields) Mark {
	w.tag(number, Bytes)
	w.buffer = append(w.buffer, 0) // enough for most lengths
	mark := Mark{len(w.buffer), len(w.streams), w.streamed, w.kept}
	w.kept = kept
	return mark
}

// End closes the message that mark opened.
func (w *Writer) End(mark Mark) {
	w.buffer, w.kept = append(w.buffer, w.kept...), mark.outerKept
	var scratch [binary.MaxVarintLen64]byte
	length := protowire.AppendVarint(scratch[:0], uint64(int64(len(w.buffer)-mark.at)+w.streamed-mark.streamed))
	w.buffer[mark.at-1] = length[0]
	if len(length) > 1 {
		w.buffer = slices.Insert(w.buffer, mark.at, length[1:]...)
		for i := mark.streams; i < len(w.streams); i++ {
			w.streams[i].at += len(length) - 1
		}
	}
}

// Size returns the number of bytes that WriteTo writes.
func (w *Writer) Size() int64 { return int64(len(w.buffer)+len(w.kept)) + w.streamed }

// Fields returns a message that has no streamed field.
func (w *Writer) Fields() Fields { return slices.Concat(Fields(w.buffer), w.kept) }

// WriteTo writes the message.
func (w *Writer) WriteTo(out io.Writer) (int64, error) {
	done := 0
	for _, s := range w.streams {
		if _, err := out.Write(w.buffer[done:s.at]); err != nil {
			return 0, err
		}
		if err := s.write(out); err != nil {
			return 0, err
		}
		done = s.at
	}
	if _, err := out.Write(append(w.buffer[done:], w.kept...)); err != nil {
		return 0, err
	}
	return w.Size(), nil
}
