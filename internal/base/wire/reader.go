// Package wire reads and writes the protobuf wire format without holding
// large fields in memory.
package wire

import (
	"errors"
	"fmt"
	"io"

	"google.golang.org/protobuf/encoding/protowire"
)

// Wire types, to be combined with a field number as number<<3|type.
const (
	Varint     = uint64(protowire.VarintType)
	Fixed64    = uint64(protowire.Fixed64Type)
	Bytes      = uint64(protowire.BytesType)
	Fixed32    = uint64(protowire.Fixed32Type)
	startGroup = uint64(protowire.StartGroupType)
	endGroup   = uint64(protowire.EndGroupType)
)

const (
	windowSize    = 32 << 10
	glanceSize    = 2 << 10 // after skipping a large field, since another is apt to follow
	maxHeaderSize = 20      // a tag and a length
)

// ErrTruncated marks input that ends inside a field.
var ErrTruncated = errors.New("truncated")

// A Reader reads a message through a sliding window, so that skipping a field
// costs nothing. The first error ends all iteration.
type Reader struct {
	source io.ReaderAt
	size   int64
	window []byte
	base   int64 // offset of window[0]
	err    error
}

// NewReader reads size bytes of source.
func NewReader(source io.ReaderAt, size int64) *Reader {
	return &Reader{source: source, size: size}
}

// NewBytesReader reads data in place.
func NewBytesReader(data []byte) *Reader {
	return &Reader{size: int64(len(data)), window: data}
}

// Err returns the first error met.
func (r *Reader) Err() error { return r.err }

// Fail records an error, unless there is one already.
func (r *Reader) Fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// Root returns a cursor over the whole input.
func (r *Reader) Root() Cursor { return Cursor{reader: r, limit: r.size} }

// view returns the bytes in [from, to), valid until the next call.
func (r *Reader) view(from, to int64) []byte {
	if from < r.base || to > r.base+int64(len(r.window)) {
		r.slide(from, to)
	}
	return r.window[from-r.base : to-r.base]
}

func (r *Reader) slide(from, to int64) {
	ahead := int64(windowSize)
	if from > r.base+int64(len(r.window))+glanceSize {
		ahead = glanceSize
	}
	size := min(max(to-from, ahead), r.size-from)
	if int64(cap(r.window)) < size {
		r.window = make([]byte, max(size, min(windowSize, r.size)))
	}
	r.window, r.base = r.window[:size], from
	if n, err := r.source.ReadAt(r.window, from); n < len(r.window) {
		r.Fail(fmt.Errorf("reading at byte %d: %w", from, err))
	}
}

// A Cursor steps through the fields of one message.
type Cursor struct {
	Tag   uint64 // number<<3 | wire type
	Value uint64 // of a varint or fixed field
	Body  int64  // where the field's content starts

	reader            *Reader
	start, end, limit int64
}

// Next moves to the next field.
func (c *Cursor) Next() bool {
	if c.end >= c.limit || c.reader.err != nil {
		return false
	}
	if c.stepShort() {
		return true
	}
	if !c.step() {
		return false
	}
	switch c.Tag & 7 {
	case startGroup:
		return c.skipGroup()
	case endGroup:
		return c.malformed()
	}
	return true
}

// stepShort takes the usual field: its tag, and its length or varint, have one byte each and are in the window.
func (c *Cursor) stepShort() bool {
	window, at := c.reader.window, c.end-c.reader.base
	if at < 0 || at+2 > int64(len(window)) {
		return false
	}
	tag, value := uint64(window[at]), uint64(window[at+1])
	body, end := c.end+1, c.end+2
	if tag&7 == Bytes {
		body, end = end, end+int64(value)
	}
	if tag|value >= 0x80 || tag>>3 == 0 || tag&7 != Bytes && tag&7 != Varint || end > c.limit {
		return false
	}
	c.Tag, c.Value, c.Body, c.start, c.end = tag, value, body, c.end, end
	return true
}

func (c *Cursor) step() bool {
	c.start = c.end
	header := c.reader.view(c.start, min(c.start+maxHeaderSize, c.limit))
	tag, tagSize := protowire.ConsumeVarint(header)
	if tagSize < 0 {
		return c.overrun()
	}
	if number := tag >> 3; number == 0 || number > uint64(protowire.MaxValidNumber) {
		return c.malformed()
	}
	c.Tag, c.Body = tag, c.start+int64(tagSize)
	size := 0
	switch tag & 7 {
	case Varint, Bytes:
		c.Value, size = protowire.ConsumeVarint(header[tagSize:])
	case Fixed64:
		c.Value, size = protowire.ConsumeFixed64(header[tagSize:])
	case Fixed32:
		var bits uint32
		bits, size = protowire.ConsumeFixed32(header[tagSize:])
		c.Value = uint64(bits)
	case startGroup, endGroup:
	default:
		return c.malformed()
	}
	if size < 0 {
		return c.overrun()
	}
	c.end = c.Body + int64(size)
	if tag&7 == Bytes {
		if c.Value > uint64(c.limit-c.end) {
			return c.overrun()
		}
		c.Body, c.end = c.end, c.end+int64(c.Value)
	}
	return true
}

func (c *Cursor) skipGroup() bool {
	inner := *c
	for open := []uint64{c.Tag >> 3}; len(open) > 0; {
		if !inner.step() {
			return false
		}
		switch inner.Tag & 7 {
		case startGroup:
			open = append(open, inner.Tag>>3)
		case endGroup:
			if open[len(open)-1] != inner.Tag>>3 {
				return inner.malformed()
			}
			open = open[:len(open)-1]
		}
	}
	c.end = inner.end
	return true
}

func (c *Cursor) overrun() bool {
	if c.limit != c.reader.size {
		return c.malformed()
	}
	c.reader.Fail(fmt.Errorf("%w: the field at byte %d runs past the end, at byte %d", ErrTruncated, c.start, c.limit))
	return false
}

func (c *Cursor) malformed() bool {
	c.reader.Fail(fmt.Errorf("no valid protobuf field at byte %d", c.start))
	return false
}

// Number returns the field's number.
func (c *Cursor) Number() int { return int(c.Tag >> 3) }

// Len returns the size of the field's content.
func (c *Cursor) Len() int64 { return c.end - c.Body }

// Message returns a cursor over the field's content.
func (c *Cursor) Message() Cursor { return Cursor{reader: c.reader, end: c.Body, limit: c.end} }

// Bytes returns the field's content, valid until the reader is next used.
func (c *Cursor) Bytes() []byte { return c.reader.view(c.Body, c.end) }

// Keep appends the whole field to fields.
func (c *Cursor) Keep(fields *Fields) { *fields = append(*fields, c.reader.view(c.start, c.end)...) }

// AppendInts appends the field's varints, packed or not.
func (c *Cursor) AppendInts(list []int64) []int64 {
	if c.Tag&7 == Varint {
		return append(list, int64(c.Value))
	}
	for data := c.Bytes(); len(data) > 0; {
		value, size := protowire.ConsumeVarint(data)
		if size < 0 {
			c.malformed()
			break
		}
		list, data = append(list, int64(value)), data[size:]
	}
	return list
}
