package view

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"reflect"
	"strings"
)

// A streamer writes what json.Marshal gives, but item by item, since the text of a large page would double its memory.
type streamer struct {
	out     *bufio.Writer
	item    bytes.Buffer
	encoder *json.Encoder // to item; it escapes "<", so no name can end the element
	err     error
}

func (d document) writeJSON(w io.Writer) error {
	s := &streamer{out: bufio.NewWriterSize(w, 64<<10)}
	s.encoder = json.NewEncoder(&s.item)
	if s.value(reflect.ValueOf(&d).Elem()); s.err != nil {
		return s.err
	}
	return s.out.Flush()
}

func (s *streamer) value(v reflect.Value) {
	switch t := v.Type(); {
	case t == reflect.TypeFor[document]() || t == reflect.TypeFor[pictureData]():
		s.fields(v)
	case t.Kind() == reflect.Slice && v.Len() > 0 && (t.Elem().Kind() == reflect.Struct || t.Elem().Kind() == reflect.Slice):
		opening := "["
		for i := range v.Len() {
			s.write(opening)
			s.value(v.Index(i))
			opening = ","
		}
		s.write("]")
	case s.err == nil:
		s.item.Reset()
		s.err = s.encoder.Encode(v.Addr().Interface())
		_, _ = s.out.Write(bytes.TrimSpace(s.item.Bytes())) // a failure shows again in Flush
	}
}

func (s *streamer) fields(v reflect.Value) {
	opening := "{"
	for field, value := range v.Fields() {
		if name, optional := strings.CutSuffix(field.Tag.Get("json"), ",omitempty"); !optional || value.Len() > 0 {
			s.write(opening + `"` + name + `":`)
			s.value(value)
			opening = ","
		}
	}
	s.write("}")
}

func (s *streamer) write(text string) { _, _ = s.out.WriteString(text) }
