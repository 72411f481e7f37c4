package jsonfile

import (
	"encoding/binary"
	"errors"
	"strings"
	"testing"
	"unicode/utf16"
)

type item struct {
	Name  string           `json:"name"`
	Sizes map[string][]int `json:"sizes"`
	Next  *item            `json:"next"`
}

func utf16Of(order binary.AppendByteOrder, text string) []byte {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return data
}

func TestEncodings(t *testing.T) {
	const text = "{\r\n\"NAME\": \"é\"\r\n}\r\n"
	for name, data := range map[string][]byte{
		"UTF-8":                []byte(text),
		"UTF-8 with a mark":    []byte("\ufeff" + text),
		"UTF-16LE with a mark": utf16Of(binary.LittleEndian, "\ufeff"+text),
		"UTF-16BE with a mark": utf16Of(binary.BigEndian, "\ufeff"+text),
	} {
		var got item
		if lines, err := Decode(data, &got); err != nil || got.Name != "é" || lines["NAME"] != 2 {
			t.Errorf("%s: %+v, %v, %v", name, got, lines, err)
		}
	}
}

func TestFaults(t *testing.T) {
	for text, want := range map[string]string{
		"":                                    "line 1: not valid JSON",
		"{\n\"name\": \"a\",\n}":              "line 3: not valid JSON",
		"[]":                                  "line 1: expected an object, found array",
		"{\n\"namr\": \"a\"}":                 `line 2: namr: unknown field "namr" (did you mean "name"?)`,
		"{\"name\": \"a\",\n\"name\": \"b\"}": "line 2: name: already given on line 1",
		"{\"next\": {\n\"name\":\n3}}":        "line 3: next.name: expected a string, found number",
		"{\"sizes\": {\"a\": [1,\n\"two\"]}}": "line 2: sizes.a[1]: expected a whole number, found string",
		strings.Repeat(`{"next":`, 99) + "{}" + strings.Repeat("}", 99): "nested more than 64 deep",
	} {
		if _, err := Decode([]byte(text), new(item)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestMissingFieldIsPlacedAtItsParent(t *testing.T) {
	lines, _ := Decode([]byte("{\n\"next\": {}}"), new(item))
	if got := lines.Errorf("next.name", "missing").Error(); got != "line 2: next.name: missing" {
		t.Error(got)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(`{"name": "a", "sizes": {"b": [1]}, "next": {"next": null}}`))
	f.Add(utf16Of(binary.LittleEndian, "\ufeff{}"))
	f.Fuzz(func(t *testing.T, data []byte) {
		var fault *Error
		if _, err := Decode(data, new(item)); err != nil && (!errors.As(err, &fault) || fault.Line < 1) {
			t.Errorf("no line in %v", err)
		}
	})
}
