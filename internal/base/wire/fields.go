package wire

import (
	"iter"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// Fields are encoded fields, kept as read so that presence, order and unknown
// fields survive. No method changes them in place, so they may be shared.
type Fields []byte

// cut returns the first field's tag, its content, and its whole size.
func (f Fields) cut() (tag uint64, content []byte, size int) {
	number, kind, size := protowire.ConsumeField(f)
	if size < 0 {
		return 0, nil, len(f)
	}
	_, _, tagSize := protowire.ConsumeTag(f)
	content = f[tagSize:size]
	if kind == protowire.BytesType {
		content, _ = protowire.ConsumeBytes(content)
	}
	return protowire.EncodeTag(number, kind), content, size
}

func (f Fields) tagged(want uint64) iter.Seq[Fields] {
	return func(yield func(Fields) bool) {
		for rest := f; len(rest) > 0; {
			tag, content, size := rest.cut()
			if tag == want && !yield(content[:len(content):len(content)]) {
				return
			}
			rest = rest[size:]
		}
	}
}

// Messages yields the content of each length-delimited field of that number.
func (f Fields) Messages(number int) iter.Seq[Fields] { return f.tagged(uint64(number)<<3 | Bytes) }

// String returns the last string of that number, or "".
func (f Fields) String(number int) string {
	var last Fields
	for content := range f.Messages(number) {
		last = content
	}
	return string(last)
}

// Int returns the last varint of that number, or 0.
func (f Fields) Int(number int) int64 {
	value, _ := f.LookupInt(number)
	return value
}

// LookupInt returns the last varint of that number, if there is one.
func (f Fields) LookupInt(number int) (value int64, found bool) {
	for content := range f.tagged(uint64(number)<<3 | Varint) {
		bits, _ := protowire.ConsumeVarint(content)
		value, found = int64(bits), true
	}
	return value, found
}

// WithMessages replaces all fields of that number.
func (f Fields) WithMessages(number int, contents ...Fields) Fields {
	var encoded []byte
	for _, content := range contents {
		encoded = protowire.AppendTag(encoded, protowire.Number(number), protowire.BytesType)
		encoded = protowire.AppendBytes(encoded, content)
	}
	return f.replace(number, encoded)
}

// WithString replaces the string of that number.
func (f Fields) WithString(number int, text string) Fields {
	return f.WithMessages(number, Fields(text))
}

// WithInt replaces the varint of that number.
func (f Fields) WithInt(number int, value int64) Fields {
	encoded := protowire.AppendTag(nil, protowire.Number(number), protowire.VarintType)
	return f.replace(number, protowire.AppendVarint(encoded, uint64(value)))
}

// Without drops all fields of that number.
func (f Fields) Without(number int) Fields { return f.replace(number, nil) }

func (f Fields) replace(number int, encoded []byte) Fields {
	var result Fields
	for len(f) > 0 {
		tag, _, size := f.cut()
		if int(tag>>3) >= number {
			result, encoded = append(result, encoded...), nil
		}
		if int(tag>>3) != number {
			result = append(result, f[:size]...)
		}
		f = f[size:]
	}
	return slices.Clip(append(result, encoded...))
}
