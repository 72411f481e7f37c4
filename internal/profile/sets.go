package profile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"
)

// A Range is a set of small numbers, written as "1", "3-5", "13+", "7-12,14" or "*". Zero means no condition.
type Range uint64

// rangeTop stands for itself and all greater numbers.
const rangeTop = 63

// RangeOf returns the set of these numbers.
func RangeOf(numbers ...int) Range {
	var r Range
	for _, n := range numbers {
		r |= 1 << min(max(n, 0), rangeTop)
	}
	return r
}

// Has reports whether n is in the set, or the set is no condition.
func (r Range) Has(n int) bool { return r == 0 || r&RangeOf(n) != 0 }

func (r Range) String() string {
	if r == ^Range(0) {
		return "*"
	}
	var parts []string
	for rest := uint64(r); rest != 0; {
		low := bits.TrailingZeros64(rest)
		high := low + bits.TrailingZeros64(^(rest >> low)) - 1
		rest &^= 1<<(high+1) - 1
		switch high {
		case rangeTop:
			parts = append(parts, fmt.Sprintf("%d+", low))
		case low:
			parts = append(parts, strconv.Itoa(low))
		default:
			parts = append(parts, fmt.Sprintf("%d-%d", low, high))
		}
	}
	return strings.Join(parts, ",")
}

// MarshalText implements [encoding.TextMarshaler].
func (r Range) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (r *Range) UnmarshalText(text []byte) error {
	*r = 0
	for part := range strings.SplitSeq(strings.ReplaceAll(string(text), "*", "0+"), ",") {
		part, open := strings.CutSuffix(strings.TrimSpace(part), "+")
		from, to, closed := strings.Cut(part, "-")
		if !closed {
			to = from
		}
		low, err1 := strconv.Atoi(from)
		high, err2 := strconv.Atoi(to)
		if err1 != nil || err2 != nil || low > high || high > rangeTop || open && closed {
			return fmt.Errorf(`%q is no range; write numbers below 64 as in "4", "3-5", "13+" or "7-12,14"`, text)
		}
		if open {
			high = rangeTop
		}
		*r |= (1<<(high+1) - 1) &^ (1<<low - 1)
	}
	return nil
}

// Values is a set of numbers or strings, written as a list or as {"min": 1, "max": 8}.
type Values struct {
	List     []any // of float64 and string
	Min, Max *float64
}

type valueBounds struct {
	Min *float64 `json:"min,omitempty"`
	Max *float64 `json:"max,omitempty"`
}

func (v Values) has(value any) bool {
	if x, ok := value.(float64); ok {
		return v.hasNumber(x)
	}
	return slices.Contains(v.List, value)
}

// hasNumber compares at the precision of a FLOAT attribute.
func (v Values) hasNumber(x float64) bool {
	if v.List == nil {
		return (v.Min == nil || x >= *v.Min) && (v.Max == nil || x <= *v.Max)
	}
	return slices.ContainsFunc(v.List, func(item any) bool {
		y, ok := item.(float64)
		return ok && float32(x) == float32(y)
	})
}

// hasText also takes text that spells a number of the set, as options are always text.
func (v Values) hasText(s string) bool {
	if slices.Contains(v.List, any(s)) {
		return true
	}
	x, err := strconv.ParseFloat(s, 64)
	return err == nil && v.hasNumber(x)
}

func (v Values) String() string {
	switch {
	case v.Min != nil && v.Max != nil:
		return fmt.Sprintf("from %v to %v", *v.Min, *v.Max)
	case v.Min != nil:
		return fmt.Sprintf("at least %v", *v.Min)
	case v.Max != nil:
		return fmt.Sprintf("at most %v", *v.Max)
	case len(v.List) == 0:
		return "absent"
	}
	var items []string
	for _, item := range v.List {
		items = append(items, fmt.Sprint(item))
	}
	return oneOf(items)
}

// oneOf joins words as in "a, b or c".
func oneOf(words []string) string {
	if last := len(words) - 1; last > 0 {
		return strings.Join(words[:last], ", ") + " or " + words[last]
	}
	return strings.Join(words, "")
}

// MarshalJSON implements [json.Marshaler].
func (v Values) MarshalJSON() ([]byte, error) {
	if v.List != nil {
		return json.Marshal(v.List)
	}
	return json.Marshal(valueBounds{v.Min, v.Max})
}

// UnmarshalJSON implements [json.Unmarshaler].
func (v *Values) UnmarshalJSON(data []byte) error {
	invalid := errors.New(`expected a list of numbers or strings, or an object such as {"min": 1, "max": 8}`)
	if json.Unmarshal(data, &v.List) == nil && v.List != nil {
		for _, item := range v.List {
			switch item.(type) {
			case float64, string:
			default:
				return invalid
			}
		}
		return nil
	}
	var bounds valueBounds
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if decoder.Decode(&bounds) != nil || bounds == (valueBounds{}) {
		return invalid
	}
	*v = Values{Min: bounds.Min, Max: bounds.Max}
	return nil
}
