package onnxpb

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoregistry"
)

var (
	textFormats = []Format{JSON, Text, Syntax}
	allFormats  = append([]Format{Binary}, textFormats...)
)

func TestFormatOf(t *testing.T) {
	for path, want := range map[string]Format{
		"m.onnx": Binary, "m": Binary, "a.json/m.pb": Binary, "M.JSON": JSON, "m.onnxjson": JSON,
		"m.textproto": Text, "m.pbtxt": Text, "m.onnxtxt": Syntax, "m.onnxtext": Syntax,
	} {
		if got := FormatOf(path); got != want {
			t.Errorf("FormatOf(%q) = %v, want %v", path, got, want)
		}
	}
}

func wantModel(t *testing.T, data []byte, f Format, want *ModelProto) {
	t.Helper()
	if got, err := Unmarshal(data, f); err != nil || !proto.Equal(got, want) {
		t.Errorf("%v: got %v, %v\nwant %v", f, got, err, want)
	}
}

func TestRoundTrip(t *testing.T) {
	m := mustParse(t, everything)
	m.DocString = new("a line end\r\nin a string")
	for _, f := range allFormats {
		wantModel(t, mustMarshal(t, m, f), f, m)
	}
}

func TestTextAsEditorsSaveIt(t *testing.T) {
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(s string) string {
			s, _ = unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(s)
			return s
		}
	}
	m := mustParse(t, everything)
	for name, save := range map[string]func(string) string{
		"BOM":      func(s string) string { return "\ufeff" + s },
		"CRLF":     func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"UTF-16LE": utf16(unicode.LittleEndian),
		"UTF-16BE": utf16(unicode.BigEndian),
	} {
		t.Run(name, func(t *testing.T) {
			for _, f := range textFormats {
				wantModel(t, []byte(save(string(mustMarshal(t, m, f)))), f, m)
			}
		})
	}
}

func TestNamesThatAreNotUTF8(t *testing.T) {
	m := &ModelProto{Graph: &GraphProto{Name: new("caf\xe9\x00")}}
	for _, f := range []Format{Binary, Text, Syntax} {
		wantModel(t, mustMarshal(t, m, f), f, m)
	}
	if _, err := Marshal(m, JSON); err == nil || !strings.Contains(err.Error(), "UTF-8") {
		t.Errorf("JSON: got %v, want an error about UTF-8", err)
	}
}

func TestJSONTakesBothSpellings(t *testing.T) {
	for _, text := range []string{`{"ir_version": "8"}`, `{"irVersion": 8}`} {
		wantModel(t, []byte(text), JSON, &ModelProto{IrVersion: new(int64(8))})
	}
}

func TestDeepNestingIsAnError(t *testing.T) {
	for f, text := range map[Format]string{
		JSON: `{"graph":` + strings.Repeat(`{"node":[{"attribute":[{"g":`, 1e5),
		Text: `graph` + strings.Repeat(`{node{attribute{g`, 1e5),
	} {
		if _, err := Unmarshal([]byte(text), f); err == nil || !strings.Contains(err.Error(), "depth") {
			t.Errorf("%v: got %v, want an error about depth", f, err)
		}
	}
}

func TestDropped(t *testing.T) {
	m := mustParse(t, everything)
	m.Graph.Node[0].DocString = new("why")
	m.Graph.DocString = new("")
	m.Graph.ProtoReflect().SetUnknown([]byte("\xf8\x07\x01"))
	for f, want := range map[Format][]string{
		Binary: nil, JSON: {"unknown fields"}, Syntax: {"NodeProto.doc_string", "unknown fields"},
	} {
		if got := Dropped(m, f); !slices.Equal(got, want) {
			t.Errorf("%v: got %q, want %q", f, got, want)
		}
	}
}

func TestLeavesTheUsualNamesFree(t *testing.T) {
	if _, err := protoregistry.GlobalTypes.FindMessageByName("onnx.ModelProto"); err == nil {
		t.Error("onnx.ModelProto is registered")
	}
	if got := new(ModelProto).ProtoReflect().Descriptor().ParentFile().Path(); got != "onnxtool/onnx-ml.proto" {
		t.Errorf("the schema is registered as %s", got)
	}
}

// FuzzUnmarshal checks that any model, from any format, is either refused by a
// format or written in a way that can be read.
func FuzzUnmarshal(f *testing.F) {
	for _, format := range allFormats {
		f.Add(mustMarshal(f, mustParse(f, everything), format), uint8(format))
	}
	f.Add([]byte(`graph { node { op_type: "A" attribute { name: "a" ref_attr_name: "b" type: 114 } } }`), uint8(Text))
	f.Add([]byte(`g () => () <float a = {-nan}, double b = {-nan}> { = Elu <alpha = -nan> () }`), uint8(Syntax))
	f.Fuzz(func(t *testing.T, data []byte, format uint8) {
		m, err := Unmarshal(data, Format(format))
		if err != nil {
			return
		}
		for _, out := range allFormats {
			if written, err := Marshal(m, out); err == nil {
				if _, err := Unmarshal(written, out); err != nil {
					t.Errorf("%v in\n%s", err, written)
				}
			}
		}
	})
}

func TestJSONSpellsOutTheLargestFloat32(t *testing.T) {
	m := mustParse(t, `g () => () <float a = {-3.4028235e38}, double "3.4028235e+38" = {3.4028235e38}> {
		= Clip <max = 3.4028235e38> () }`)
	text := mustMarshal(t, m, JSON)
	if got := strings.Count(string(text), "3.4028234663852886e+38"); got != 2 {
		t.Errorf("%d exact values, want 2, in %s", got, text)
	}
	wantModel(t, text, JSON, m)
}
