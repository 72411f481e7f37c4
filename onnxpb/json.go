package onnxpb

import (
	"bytes"
	"encoding/json"

	"google.golang.org/protobuf/encoding/protojson"
)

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
	return append(spellOutMaxFloat(out.Bytes()), '\n'), nil
}

// spellOutMaxFloat gives the largest float32 all its digits in indented JSON.
// Its shortest form rounds up, and Python's protobuf refuses that as too large.
func spellOutMaxFloat(text []byte) []byte {
	short, exact := []byte("3.4028235e+38"), []byte("3.4028234663852886e+38")
	if !bytes.Contains(text, short) {
		return text
	}
	out := make([]byte, 0, len(text))
	inFloat32 := false
	for line := range bytes.Lines(text) {
		if key, _, ok := bytes.Cut(bytes.TrimLeft(line, " "), []byte(": ")); ok {
			inFloat32 = string(key) == `"f"` || string(key) == `"floats"` || string(key) == `"float_data"`
		}
		if inFloat32 && bytes.Contains(line, short) {
			line = bytes.Replace(line, short, exact, 1)
		}
		out = append(out, line...)
	}
	return out
}
