// Package jsonfile reads JSON files that people write, and names the line and
// the field of any fault in them.
package jsonfile

import (
	"bytes"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/onnxtool/onnxtool/internal/base/suggest"
)

const maxDepth = 64

// An Error is a fault at one place of a file.
type Error struct {
	Line  int
	Field string // a path such as ops.Conv.any[1].opsets; empty for the whole file
	Err   error
}

func (e *Error) Error() string {
	if e.Field == "" {
		return fmt.Sprintf("line %d: %v", e.Line, e.Err)
	}
	return fmt.Sprintf("line %d: %s: %v", e.Line, e.Field, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// Lines gives the line of each field of a decoded file.
type Lines map[string]int

// Errorf reports a fault in a field. A missing field is placed at its parent.
func (l Lines) Errorf(field, format string, args ...any) error {
	at := field
	for l[at] == 0 && at != "" {
		at = at[:max(strings.LastIndexAny(at, ".["), 0)]
	}
	return &Error{max(l[at], 1), field, fmt.Errorf(format, args...)}
}

// Decode fills the struct that v points to. The text may be UTF-8, or UTF-16 with a
// byte-order mark. Unknown and repeated fields are faults. Any error is an *Error.
func Decode(data []byte, v any) (Lines, error) {
	data = UTF8(data)
	var syntax *json.SyntaxError
	if err := json.Unmarshal(data, new(json.RawMessage)); errors.As(err, &syntax) {
		line := 1 + bytes.Count(data[:max(syntax.Offset-1, 0)], []byte("\n"))
		return nil, &Error{Line: line, Err: fmt.Errorf("not valid JSON: %w", err)}
	}
	w := walker{data: data, decoder: json.NewDecoder(bytes.NewReader(data)), lines: Lines{}, line: 1}
	if err := w.value(reflect.TypeOf(v), "", 0); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, v); err != nil {
		return nil, w.lines.Errorf("", "%w", err)
	}
	return w.lines, nil
}

// UTF8 returns text as UTF-8 without a byte-order mark.
func UTF8(data []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // it replaces what it cannot decode
	return text
}

// A walker goes through valid JSON beside the Go type that it is meant for.
type walker struct {
	data    []byte
	decoder *json.Decoder
	lines   Lines
	line    int // of offset
	offset  int
}

// peek moves to the start of the next value and returns its first byte.
func (w *walker) peek() byte {
	rest := bytes.TrimLeft(w.data[w.decoder.InputOffset():], " \t\r\n,:")
	next := len(w.data) - len(rest)
	w.line += bytes.Count(w.data[w.offset:next], []byte("\n"))
	w.offset = next
	if len(rest) == 0 {
		return 0
	}
	return rest[0]
}

func (w *walker) value(t reflect.Type, path string, depth int) error {
	first := w.peek()
	w.lines[path] = w.line
	if depth > maxDepth {
		return w.lines.Errorf(path, "nested more than %d deep", maxDepth)
	}
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	_, custom := reflect.New(t).Interface().(json.Unmarshaler)
	_, text := reflect.New(t).Interface().(encoding.TextUnmarshaler)
	switch kind := t.Kind(); {
	case custom || text:
	case first == '{' && (kind == reflect.Struct || kind == reflect.Map):
		return w.members(func(int) error { return w.member(t, path, depth) })
	case first == '[' && kind == reflect.Slice:
		return w.members(func(i int) error { return w.value(t.Elem(), fmt.Sprintf("%s[%d]", path, i), depth+1) })
	}
	err := w.decoder.Decode(reflect.New(t).Interface())
	if mismatch := (*json.UnmarshalTypeError)(nil); errors.As(err, &mismatch) {
		err = fmt.Errorf("expected %s, found %s", expectation(t, text), mismatch.Value)
	}
	if err != nil {
		return w.lines.Errorf(path, "%w", err)
	}
	return nil
}

func expectation(t reflect.Type, text bool) string {
	switch kind := t.Kind(); {
	case text || kind == reflect.String:
		return "a string"
	case kind == reflect.Bool:
		return "true or false"
	case kind == reflect.Slice:
		return "a list"
	case kind == reflect.Struct || kind == reflect.Map:
		return "an object"
	case kind >= reflect.Int && kind <= reflect.Uint64:
		return "a whole number"
	}
	return "a number"
}

// members calls each for every member of the object or list that comes next.
func (w *walker) members(each func(i int) error) error {
	_, err := w.decoder.Token()
	for i := 0; err == nil && w.decoder.More(); i++ {
		err = each(i)
	}
	if err == nil {
		_, err = w.decoder.Token()
	}
	return err
}

func (w *walker) member(t reflect.Type, parent string, depth int) error {
	w.peek()
	token, err := w.decoder.Token()
	key, ok := token.(string)
	if !ok {
		return w.lines.Errorf(parent, "%w", errors.Join(err, io.ErrUnexpectedEOF))
	}
	path := strings.TrimPrefix(parent+"."+key, ".")
	if earlier := w.lines[path]; earlier != 0 && key != "" {
		return &Error{w.line, path, fmt.Errorf("already given on line %d", earlier)}
	}
	if t.Kind() == reflect.Map {
		if k, ok := reflect.New(t.Key()).Interface().(encoding.TextUnmarshaler); ok {
			if err := k.UnmarshalText([]byte(key)); err != nil {
				return &Error{w.line, path, err}
			}
		}
		return w.value(t.Elem(), path, depth+1)
	}
	known := fields(t)
	field, ok := known[strings.ToLower(key)]
	if !ok {
		return &Error{w.line, path, errors.New(suggest.Unknown("field", key, slices.Sorted(maps.Keys(known))))}
	}
	return w.value(field, path, depth+1)
}

// fields returns the types of a struct's fields by their JSON names, in lower case.
func fields(t reflect.Type) map[string]reflect.Type {
	known := map[string]reflect.Type{}
	for _, f := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" && name != "-" {
			known[strings.ToLower(name)] = f.Type
		}
	}
	return known
}
