package jsonfile

import (
	"bytes"
	"encoding"
	"encoding/json"
	"fmt"
	"iter"
	"reflect"
	"strconv"
	"sync"
)

// A Text is a JSON value of our own, which a test has found valid. Unlike encoding/json, its methods do not check that again,
// and copy nothing that they pass over, so a short run can afford a large built-in file. Other text gives nonsense, but no panic.
type Text []byte

// Members yields the names and values of an object, or the items of a list with no names.
func (t Text) Members() iter.Seq2[Text, Text] {
	return func(yield func(Text, Text) bool) {
		rest := t.trimmed()
		if len(rest) == 0 {
			return
		}
		named := rest[0] == '{'
		for rest = rest[1:].trimmed(); len(rest) > 0 && rest[0] != '}' && rest[0] != ']'; rest = rest.trimmed() {
			var name, value Text
			if named {
				name, rest = rest.cut()
			}
			if value, rest = rest.trimmed().cut(); !yield(name.unquoted(), value) {
				return
			}
		}
	}
}

// trimmed starts at the next value, or at the end of what holds it.
func (t Text) trimmed() Text {
	for len(t) > 0 && separates(t[0]) {
		t = t[1:]
	}
	return t
}

func separates(c byte) bool { return c <= ' ' || c == ',' || c == ':' }

var structural = [256]bool{'"': true, '{': true, '[': true, '}': true, ']': true}

// cut splits a trimmed text after its first value.
func (t Text) cut() (value, rest Text) {
	if len(t) > 0 && !structural[t[0]] {
		end := 1
		for end < len(t) && !separates(t[end]) && !structural[t[end]] {
			end++
		}
		return t[:end], t[end:]
	}
	for i, depth := 0, 0; i < len(t); i++ {
		if !structural[t[i]] {
			continue
		}
		switch t[i] {
		case '"':
			for i++; i < len(t) && t[i] != '"'; i++ {
				if t[i] == '\\' {
					i++
				}
			}
		case '{', '[':
			depth++
		default:
			depth--
		}
		if depth <= 0 && i < len(t) {
			return t[:i+1], t[i+1:]
		}
	}
	return t, nil
}

// unquoted returns the content of a string.
func (t Text) unquoted() Text {
	if len(t) < 2 {
		return nil
	}
	if bytes.IndexByte(t, '\\') < 0 {
		return t[1 : len(t)-1]
	}
	var content string
	_ = json.Unmarshal(t, &content) // it is valid
	return Text(content)
}

// Float returns a number.
func (t Text) Float() float64 {
	number, _ := strconv.ParseFloat(string(t), 64)
	return number
}

// Decode fills what v points to, as json.Unmarshal fills a zero value. Any Text in that is left as it is written.
func (t Text) Decode(v any) error { return t.trimmed().decode(reflect.ValueOf(v).Elem()) }

func (t Text) decode(v reflect.Value) error {
	switch target := v.Addr().Interface().(type) {
	case *Text:
		*target = t
	case *string:
		*target = string(t.unquoted())
	case *bool:
		*target = string(t) == "true"
	case *int:
		*target, _ = strconv.Atoi(string(t))
	case json.Unmarshaler:
		return target.UnmarshalJSON(t)
	case encoding.TextUnmarshaler:
		return target.UnmarshalText(t.unquoted())
	default:
		return t.decodeKind(v)
	}
	return nil
}

func (t Text) decodeKind(v reflect.Value) error {
	switch kind := v.Kind(); {
	case string(t) == "null":
		return nil
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return t.decode(v.Elem())
	case kind == reflect.Struct:
		return t.decodeStruct(v)
	case kind == reflect.Slice:
		return t.decodeSlice(v)
	case kind == reflect.Map:
		return t.decodeMap(v)
	}
	return json.Unmarshal(t, v.Addr().Interface())
}

// knownFields holds the result of fields for each type.
var knownFields sync.Map

func (t Text) decodeStruct(v reflect.Value) error {
	known, found := knownFields.Load(v.Type())
	if !found {
		known, _ = knownFields.LoadOrStore(v.Type(), fields(v.Type()))
	}
	for name, value := range t.Members() {
		index := known.(map[string][]int)[string(name)] //nolint:forcetypeassert // nothing else is stored
		if index == nil {
			return fmt.Errorf("unknown field %q", name)
		}
		if err := value.decode(v.FieldByIndex(index)); err != nil {
			return err
		}
	}
	return nil
}

func (t Text) decodeSlice(v reflect.Value) error {
	items := make([]Text, 0, 16)
	for _, item := range t.Members() {
		items = append(items, item)
	}
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	for i, item := range items {
		if err := item.decode(v.Index(i)); err != nil {
			return err
		}
	}
	return nil
}

func (t Text) decodeMap(v reflect.Value) error {
	v.Set(reflect.MakeMap(v.Type()))
	key, item := reflect.New(v.Type().Key()), reflect.New(v.Type().Elem()).Elem()
	for name, value := range t.Members() {
		if custom, ok := key.Interface().(encoding.TextUnmarshaler); !ok {
			key.Elem().SetString(string(name))
		} else if err := custom.UnmarshalText(name); err != nil {
			return err
		}
		item.SetZero()
		if err := value.decode(item); err != nil {
			return err
		}
		v.SetMapIndex(key.Elem(), item)
	}
	return nil
}
