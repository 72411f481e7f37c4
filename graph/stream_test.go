package graph_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/onnxpb"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func savedExternal(t *testing.T, count int) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "m.onnx")
	save(t, weighted(count), path, graph.SaveOptions{Weights: graph.WeightsExternal})
	return path
}

func TestWriteToAndProtoNeedNoOtherFile(t *testing.T) {
	m := modeltest.Open(t, savedExternal(t, 5000))
	var stream bytes.Buffer
	size, err := m.WriteTo(&stream)
	if err != nil || size != int64(stream.Len()) {
		t.Fatalf("wrote %d bytes and reported %d, %v", stream.Len(), size, err)
	}
	message, err := m.Proto()
	must(t, err)
	checkWeights(t, m, 5000, true)
	must(t, m.Close())

	streamed, err := graph.Unmarshal(stream.Bytes(), onnxpb.Binary)
	must(t, err)
	checkWeights(t, streamed, 5000, false)
	converted, err := graph.FromProto(message)
	must(t, err)
	checkWeights(t, converted, 5000, false)
}

func TestWriteToKeepsWeightsOutOfMemory(t *testing.T) {
	m := modeltest.Open(t, savedExternal(t, 1<<20))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	size, err := m.WriteTo(io.Discard)
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; err != nil || size < 16<<20 || allocated > 2<<20 {
		t.Errorf("allocated %d bytes to write %d, %v", allocated, size, err)
	}
}

func TestWriteToWritesNothingOfWhatCannotStandAlone(t *testing.T) {
	lost := savedExternal(t, 5000)
	must(t, os.Remove(lost+".data"))
	huge := graph.New("huge", 21)
	huge.Graph().AddInitializer("w", graph.DeferredTensor(tensorvalue.Uint8, []int64{1 << 31}, func() (*tensorvalue.Value, error) {
		return nil, errors.New("it was computed")
	}))
	for name, c := range map[string]struct {
		model *graph.Model
		want  error
	}{
		"missing data":  {modeltest.Open(t, lost), graph.ErrDataMissing},
		"2 GiB":         {huge, graph.ErrNeedsFiles},
		"compiled part": {compiled(t, "part.bin", "code"), graph.ErrNeedsFiles},
	} {
		var stream bytes.Buffer
		if _, err := c.model.WriteTo(&stream); !errors.Is(err, c.want) || stream.Len() > 0 {
			t.Errorf("%s: wrote %d bytes, %v", name, stream.Len(), err)
		}
	}
}

func TestWriteToReportsTheWritersError(t *testing.T) {
	for _, count := range []int{1, 5000} { // within the buffer, and past it
		reader, writer := io.Pipe()
		must(t, reader.Close())
		if size, err := weighted(count).WriteTo(writer); size != 0 || !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("%d elements: wrote %d bytes, %v", count, size, err)
		}
	}
}
