// Package document writes results as JSON, for the library and the command alike.
//
// A result whose fields are not its JSON has a method named document, which returns
// the parts that its MarshalJSON joins. The test of the promised fields follows that method.
package document

import (
	"bytes"
	"encoding/json"
	"math"
	"slices"
	"strconv"
)

// Marshal leaves the escaping of HTML to the caller's encoder, and does not scan what a Marshaler gives.
func Marshal(v any) ([]byte, error) {
	if m, ok := v.(json.Marshaler); ok {
		return m.MarshalJSON()
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return bytes.TrimSuffix(text.Bytes(), []byte("\n")), err
}

// Join returns one object with the members of all the parts, each of which marshals to an object.
func Join(parts ...any) ([]byte, error) {
	joined := []byte("{")
	for _, part := range parts {
		object, err := Marshal(part)
		if err != nil {
			return nil, err
		}
		members := object[1 : len(object)-1]
		if len(joined) > 1 && len(members) > 0 {
			joined = append(joined, ',')
		}
		joined = append(slices.Grow(joined, len(members)+1), members...) // room for the brace spares a copy
	}
	return append(joined, '}'), nil
}

// List makes [] and not null of a nil slice.
func List[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

// NullUnless returns nil, for a null, unless the value is known.
func NullUnless[T any](known bool, value T) *T {
	if !known {
		return nil
	}
	return new(value)
}

// A Measure is a number that need not be finite.
type Measure float64

// MarshalJSON implements [json.Marshaler].
func (m Measure) MarshalJSON() ([]byte, error) {
	switch {
	case math.IsNaN(float64(m)):
		return []byte(`"NaN"`), nil
	case math.IsInf(float64(m), -1):
		return []byte(`"-Infinity"`), nil
	case math.IsInf(float64(m), 1):
		return []byte(`"Infinity"`), nil
	}
	return strconv.AppendFloat(nil, float64(m), 'g', -1, 64), nil
}
