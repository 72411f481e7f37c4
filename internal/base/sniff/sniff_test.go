package sniff

import (
	"strings"
	"testing"
)

func TestNotAModel(t *testing.T) {
	for head, want := range map[string]string{
		"": "empty",
		"version https://git-lfs.github.com/spec/v1\n": "git lfs pull",
		"\ufeff\n<!DOCTYPE html>":                      "HTML",
		`<?xml version="1.0"?><net name="m">`:          "OpenVINO",
		`<?xml version="1.0"?><Error>`:                 "XML",
		"PK\x03\x04....model/data.pkl":                 "PyTorch",
		"PK\x03\x04....model.onnx":                     "zip",
		"\x02\x00\x00\x00\x00\x00\x00\x00{}":           "safetensors",
		"\x08\x01\x00\x00\x00\x00\x00\x00{\"w\"":       "safetensors",
		"GGUF\x03":                                     "GGUF",
		"\x14\x00\x00\x00ORTM":                         ".ort",
		"\x08\x00\x00\x00TFL3":                         "TFLite",
		"\x89HDF\r\n\x1a\n":                            "HDF5",
		"\x80\x02\x8a":                                 "pickle",
		"\x1f\x8b\x08":                                 "gzip",
		"\x00\x00\x00\x00":                             "zeros",
		strings.Repeat("a", 257) + "ustar\x0000":       "tar",
	} {
		if err := NotAModel([]byte(head), int64(len(head))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %s", head, err, want)
		}
	}
}

func TestModelsPass(t *testing.T) {
	for _, head := range []string{
		"\x08", "\x08\x08\x12\x07pytorch", "\x08\x08\x12\x04ORTM", "\x12\x01p", "\x3a\x00",
		"<ir_version: 8>", `{"ir_version": "8"}`, "graph   {", "g () => () {}", "\xff\xfe<\x00",
	} {
		if err := NotAModel([]byte(head), 1<<30); err != nil {
			t.Errorf("%q: %v", head, err)
		}
	}
}

func FuzzNotAModel(f *testing.F) {
	f.Add([]byte("GGUF"), int64(4))
	f.Fuzz(func(t *testing.T, head []byte, size int64) {
		if err := NotAModel(head, size); err != nil && !strings.Contains(err.Error(), "not an ONNX model; ") {
			t.Errorf("no remedy in %q", err)
		}
	})
}
