package promises_test

import (
	"testing"

	"github.com/onnxtool/onnxtool/internal/testing/promises"
	"github.com/onnxtool/onnxtool/internal/testing/testenv"
)

func TestExportedAPI(t *testing.T) { promises.API(t, testenv.Root(t), "testdata/api.txt") }
