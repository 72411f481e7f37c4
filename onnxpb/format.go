package onnxpb

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/onnxtool/onnxtool/internal/base/sniff"
)

// A Format is a serialisation of a model.
type Format int

// The serialisations. Only Binary keeps fields that this package does not know.
const (
	Binary Format = iota // protobuf's wire format, which runtimes load
	JSON                 // protobuf's JSON mapping
	Text                 // protobuf's text format
	Syntax               // ONNX's own text syntax
)

var errNoSuchFormat = errors.New("no such format")

// String returns the format's name, such as "protobuf text".
func (f Format) String() string {
	switch f {
	case Binary:
		return "binary"
	case JSON:
		return "JSON"
	case Text:
		return "protobuf text"
	case Syntax:
		return "ONNX text"
	}
	return fmt.Sprintf("Format(%d)", int(f))
}

// FormatOf returns the format that the extension of path stands for, in any
// letter case. An extension that it does not know means Binary.
func FormatOf(path string) Format {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".json", ".onnxjson":
		return JSON
	case ".textproto", ".txtpb", ".prototxt", ".pbtxt":
		return Text
	case ".onnxtxt", ".onnxtext":
		return Syntax
	}
	return Binary
}

// Unmarshal decodes a model. The result shares no memory with data.
//
// The three text formats may be UTF-8, or UTF-16 with a byte order mark, and
// may have Windows line ends. Their errors give a line and a column.
func Unmarshal(data []byte, f Format) (*ModelProto, error) {
	m, err := unmarshal(data, f)
	if err == nil {
		return m, nil
	}
	if other := sniff.NotAModel(data, int64(len(data))); other != nil {
		return nil, other
	}
	if f != Binary && sniff.IsBinaryModel(data) {
		return nil, fmt.Errorf("this is a binary model, not %v; give it the extension .onnx", f)
	}
	return nil, fmt.Errorf("not a model in the %v format: %w", f, codecError{err})
}

func unmarshal(data []byte, f Format) (*ModelProto, error) {
	m := new(ModelProto)
	if f == Binary {
		return m, proto.Unmarshal(data, m)
	}
	text, err := decodeText(data)
	if err != nil {
		return nil, err
	}
	switch f {
	case JSON:
		return m, protojson.Unmarshal(text, m)
	case Text:
		return m, prototext.Unmarshal(text, m)
	case Syntax:
		return parseSyntax(string(text))
	default:
		return nil, errNoSuchFormat
	}
}

// decodeText undoes what an editor may have done to a text file. Bytes that
// are not UTF-8 stay as they are, since a model's strings may hold any.
func decodeText(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, err
	}
	// The first line tells a file with CRLF from a string with CRLF in a file without.
	if first, _, _ := bytes.Cut(text, []byte("\n")); bytes.HasSuffix(first, []byte("\r")) {
		text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	}
	return text, nil
}

// Marshal encodes a model. Equal models give equal bytes. [Dropped] tells what
// a text format leaves out; a value that it cannot hold, such as a name that is
// not UTF-8 in JSON, is an error.
func Marshal(m *ModelProto, f Format) ([]byte, error) {
	data, err := marshal(m, f)
	if err != nil {
		return nil, fmt.Errorf("cannot write the model in the %v format: %w", f, codecError{err})
	}
	return data, nil
}

func marshal(m *ModelProto, f Format) ([]byte, error) {
	switch f {
	case Binary:
		return proto.Marshal(m)
	case JSON:
		return marshalJSON(m)
	case Text:
		return appendText(nil, m.ProtoReflect(), 0), nil
	case Syntax:
		return printSyntax(m)
	default:
		return nil, errNoSuchFormat
	}
}

// A codecError drops the prefix of protobuf's errors, whose spelling varies
// between builds.
type codecError struct{ error }

func (e codecError) Error() string {
	return strings.TrimSpace(strings.TrimPrefix(e.error.Error(), "proto:"))
}

func (e codecError) Unwrap() error { return e.error }
