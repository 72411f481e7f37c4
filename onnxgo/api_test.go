package onnxgo_test

import (
	"testing"

	"github.com/onnxtool/onnxtool/internal/testing/promises"
)

func TestExportedAPI(t *testing.T) { promises.API(t, ".", "testdata/api.txt") }
