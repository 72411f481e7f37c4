package jsonfile

import (
	"bytes"
	"cmp"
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
		t.trimmed().each(func(name, from Text) Text {
			if value, rest := from.cut(); yield(name, value) {
				return rest
			}
			return nil
		})
	}
}

// A Member is a part of an object. Decode fills a list of them from one.
type Member struct{ Name, Value Text }

// each goes through the object or list with which t starts, and returns what follows that. So does read for one value.
func (t Text) each(read func(name, from Text) (rest Text)) Text {
	if len(t) == 0 {
		return nil
	}
	for rest := t[1:].trimmed(); len(rest) > 0; {
		if rest[0] == '}' || rest[0] == ']' {
			return rest[1:]
		}
		var name Text
		if t[0] == '{' {
			name, rest = rest.cut()
		}
		rest = read(name.unquoted(), rest.trimmed()).trimmed()
	}
	return nil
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
func (t Text) Decode(v any) error {
	var d textDecoder
	d.value(t.trimmed(), reflect.ValueOf(v).Elem())
	return d.err
}

// A textDecoder's methods fill v from the value with which t starts, and return what follows it.
type textDecoder struct{ err error }

func (d *textDecoder) note(err error) { d.err = cmp.Or(d.err, err) }

func (d *textDecoder) value(t Text, v reflect.Value) Text {
	switch target := v.Addr().Interface().(type) {
	case *[]Member:
		return t.each(func(name, from Text) Text {
			value, rest := from.cut()
			*target = append(*target, Member{name, value})
			return rest
		})
	case *Text, json.Unmarshaler, encoding.TextUnmarshaler:
	default:
		switch kind := v.Kind(); {
		case bytes.HasPrefix(t, []byte("null")):
			return t[len("null"):]
		case kind == reflect.Pointer:
			v.Set(reflect.New(v.Type().Elem()))
			return d.value(t, v.Elem())
		case kind == reflect.Struct:
			return d.fields(t, v)
		case kind == reflect.Slice:
			return d.items(t, v)
		case kind == reflect.Map:
			return d.entries(t, v)
		}
	}
	value, rest := t.cut()
	d.note(value.decodeWhole(v.Addr().Interface()))
	return rest
}

func (t Text) decodeWhole(target any) (err error) {
	switch target := target.(type) {
	case *Text:
		*target = t
	case *string:
		*target = string(t.unquoted())
	case *bool:
		*target = string(t) == "true"
	case *int:
		*target, err = strconv.Atoi(string(t))
	case json.Unmarshaler:
		return target.UnmarshalJSON(t)
	case encoding.TextUnmarshaler:
		return target.UnmarshalText(t.unquoted())
	default:
		return json.Unmarshal(t, target)
	}
	return err
}

// knownFields holds the result of fields for each type.
var knownFields sync.Map

func (d *textDecoder) fields(t Text, v reflect.Value) Text {
	known, found := knownFields.Load(v.Type())
	if !found {
		known, _ = knownFields.LoadOrStore(v.Type(), fields(v.Type()))
	}
	return t.each(func(name, from Text) Text {
		index := known.(map[string][]int)[string(name)] //nolint:forcetypeassert // nothing else is stored
		if index == nil {
			d.note(fmt.Errorf("unknown field %q", name))
			return nil
		}
		return d.value(from, v.FieldByIndex(index))
	})
}

func (d *textDecoder) items(t Text, v reflect.Value) Text {
	rest := t.each(func(_, from Text) Text {
		v.Grow(1)
		v.SetLen(v.Len() + 1)
		return d.value(from, v.Index(v.Len()-1))
	})
	if v.IsNil() {
		v.Set(reflect.MakeSlice(v.Type(), 0, 0))
	}
	return rest
}

func (d *textDecoder) entries(t Text, v reflect.Value) Text {
	v.Set(reflect.MakeMap(v.Type()))
	key, item := reflect.New(v.Type().Key()), reflect.New(v.Type().Elem()).Elem()
	return t.each(func(name, from Text) Text {
		if custom, ok := key.Interface().(encoding.TextUnmarshaler); ok {
			d.note(custom.UnmarshalText(name))
		} else {
			key.Elem().SetString(string(name))
		}
		item.SetZero()
		rest := d.value(from, item)
		v.SetMapIndex(key.Elem(), item)
		return rest
	})
}
