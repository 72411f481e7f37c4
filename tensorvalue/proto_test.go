package tensorvalue

import (
	"errors"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/onnxtool/onnxtool/onnxpb"
)

var storedTensors = map[string]string{
	`data_type: 1 float_data: 1.5`:                         "float32[] {1.5}",
	`data_type: 1 dims: [0, 3]`:                            "float32[0,3] {}",
	`data_type: 3 dims: 2 int32_data: [-128, 127]`:         "int8[2] {-128, 127}",
	`data_type: 5 dims: 1 raw_data: "\xfe\xff"`:            "int16[1] {-2}",
	`data_type: 7 int64_data: 9007199254740993`:            "int64[] {9007199254740993}",
	`data_type: 8 dims: 2 string_data: ["a", ""]`:          `string[2] {"a", ""}`,
	`data_type: 9 dims: 2 int32_data: [256, 0]`:            "bool[2] {true, false}",
	`data_type: 10 dims: 2 int32_data: [0x7BFF, 0xFC00]`:   "float16[2] {65504, -Inf}",
	`data_type: 11 double_data: 0.1`:                       "float64[] {0.1}",
	`data_type: 12 uint64_data: 4294967295`:                "uint32[] {4294967295}",
	`data_type: 14 dims: 1 float_data: [1, 2]`:             "complex64[1] {(1+2i)}",
	`data_type: 15 dims: 1 double_data: [1, 2]`:            "complex128[1] {(1+2i)}",
	`data_type: 16 int32_data: 0x3FC0`:                     "bfloat16[] {1.5}",
	`data_type: 18 dims: 2 int32_data: [0x80, 0x7F]`:       "float8e4m3fnuz[2] {NaN, 240}",
	`data_type: 22 dims: 3 int32_data: [225, 3]`:           "int4[3] {1, -2, 3}",
	`data_type: 23 dims: 1 raw_data: "\xff"`:               "float4e2m1[1] {-6}",
	`data_type: 24 dims: 2 int32_data: [126, 255]`:         "float8e8m0[2] {0.5, NaN}",
	`data_type: 26 dims: 5 int32_data: [0xE4, 1]`:          "int2[5] {0, 1, -2, -1, 1}",
	`data_type: 27 dims: 3 int32_data: [0x1F, 0x21, 0x08]`: "float6e2m3[3] {7.5, -0.125, 1}",
	`data_type: 28 dims: 2 raw_data: "\xdf\x0f"`:           "float6e3m2[2] {28, -28}",
}

func parseTensor(text string) *onnxpb.TensorProto {
	p := new(onnxpb.TensorProto)
	return must(p, prototext.Unmarshal([]byte(text), p))
}

func TestFromProto(t *testing.T) {
	for text, want := range storedTensors {
		if got, err := FromProto(parseTensor(text)); err != nil || got.String() != want {
			t.Errorf("%s: got %v, %v, want %s", text, got, err, want)
		}
	}
	for text, want := range map[string]error{
		`float_data: 1`:                              ErrType,
		`data_type: 99 raw_data: "a"`:                ErrType,
		`data_type: 1`:                               ErrSize,
		`data_type: 1 int64_data: 1`:                 ErrSize,
		`data_type: 1 dims: -1`:                      ErrSize,
		`data_type: 1 dims: 30000000000`:             ErrSize,
		`data_type: 8 dims: 2 string_data: "a"`:      ErrSize,
		`data_type: 14 dims: 2 float_data: [1, 2]`:   ErrSize,
		`data_type: 22 dims: 2 int32_data: [1, 2]`:   ErrSize,
		`data_type: 2 dims: 2 raw_data: "too long!"`: ErrSize,
	} {
		if _, err := FromProto(parseTensor(text)); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", text, err, want)
		}
	}
}

func FuzzFromProto(f *testing.F) {
	for text := range storedTensors {
		f.Add(must(proto.Marshal(parseTensor(text))))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		p := new(onnxpb.TensorProto)
		if proto.Unmarshal(data, p) != nil {
			return
		}
		v, err := FromProto(p)
		if err != nil {
			return
		}
		if back, err := FromProto(v.Proto("t")); err != nil || !back.Equal(v) {
			t.Fatalf("%v came back as %v, %v", v, back, err)
		}
		for typ := Float32; typ.Valid(); typ++ {
			if c, err := v.Convert(typ); err == nil && (c.Len() != v.Len() || c.String() == "") {
				t.Fatalf("%v became %v", v, c)
			}
		}
	})
}
