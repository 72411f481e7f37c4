package onnxpb

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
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
func Unmarshal(data []byte, f Format) (*ModelProto, error) {
	m := new(ModelProto)
	var err error
	switch f {
	case Binary:
		err = proto.Unmarshal(data, m)
	case JSON:
		err = protojson.Unmarshal(data, m)
	case Text:
		err = prototext.Unmarshal(data, m)
	default:
		err = fmt.Errorf("unknown format %v", f)
	}
	if err != nil {
		return nil, err
	}
	return m, nil
}

// Marshal encodes a model. Equal models give equal bytes.
func Marshal(m *ModelProto, f Format) ([]byte, error) {
	switch f {
	case Binary:
		return proto.Marshal(m)
	case JSON:
		return marshalJSON(m)
	case Text:
		return prototext.MarshalOptions{Multiline: true}.Marshal(m)
	}
	return nil, fmt.Errorf("unknown format %v", f)
}

func marshalJSON(m *ModelProto) ([]byte, error) {
	compact, err := protojson.MarshalOptions{UseProtoNames: true}.Marshal(m)
	if err != nil {
		return nil, err
	}
	// protojson varies its spacing on purpose; indenting again makes it stable.
	var out bytes.Buffer
	if err := json.Indent(&out, compact, "", "  "); err != nil {
		return nil, err
	}
	return append(out.Bytes(), '\n'), nil
}
