package promises_test

import (
	"testing"

	"github.com/onnxtool/onnxtool/internal/promises"
	"github.com/onnxtool/onnxtool/internal/testenv"
)

func TestExportedAPI(t *testing.T) { promises.API(t, testenv.Root(t), "testdata/api.txt") }
