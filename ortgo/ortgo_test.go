package ortgo_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	ort "github.com/yalue/onnxruntime_go"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/ortgo"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

var runtime *ortgo.Runtime

func TestMain(m *testing.M) {
	var err error
	if runtime, err = ortgo.Open(context.Background(), live.Config{}); err != nil {
		fmt.Println("the tests need ONNX Runtime 1.31 or later:", err)
		if os.Getenv("CI") != "" {
			os.Exit(1)
		}
		return
	}
	m.Run()
}

func TestTensorsSurviveBothWays(t *testing.T) {
	values := []*tensorvalue.Value{tensorvalue.Vector("a", ""), tensorvalue.Scalar[int64](1<<60 + 1), tensorvalue.Scalar(true)}
	for name := range strings.FieldsSeq("float32 float64 float16 bfloat16 int8 int16 int32 int64 uint8 uint16 uint32 uint64 bool float8e4m3fn") {
		values = append(values, must(must(tensorvalue.New([]int64{2, 2}, []float32{0, 1, 2, 3})).Convert(must(tensorvalue.ParseType(name)))))
	}
	for _, want := range values {
		converted := must(ortgo.ToORT(want))
		if got, err := ortgo.FromORT(converted); err != nil || !got.Equal(want) {
			t.Errorf("%v came back as %v, %v", want, got, err)
		}
		if err := converted.Destroy(); err != nil {
			t.Error(err)
		}
	}
	if _, err := ortgo.ToORT(must(tensorvalue.Zeros(tensorvalue.Int2, []int64{4}))); !errors.Is(err, tensorvalue.ErrType) {
		t.Errorf("int2 gives %v", err)
	}
}

func TestInputsAndOutputsAreThoseOfTheRuntime(t *testing.T) {
	path := modeltest.File(t, modeltest.Parse(t, `g (float[n,2] x, float[2] w, seq(float[2]) s) => (float[n,2] y, int64 count) <float[2] w = {1, 2}> {
		y = Add(x, w) count = SequenceLength(s) }`))
	if got, want := fmt.Sprint(ortgo.InputsAndOutputs(path)), fmt.Sprint(ort.GetInputOutputInfo(path)); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

// With fallback forbidden, a session loads only if the provider really took the model.
func TestApplyAddsAPlugin(t *testing.T) {
	if !runtime.Host.Provider("webgpu").Built && os.Getenv("CI") == "" {
		t.Skip("no WebGPU plugin")
	}
	options := must(ort.NewSessionOptions())
	defer options.Destroy()
	if err := errors.Join(runtime.Apply(options, epcompat.Target{EP: "webgpu"}), options.AddSessionConfigEntry("session.disable_cpu_ep_fallback", "1")); err != nil {
		t.Fatal(err)
	}
	path := modeltest.File(t, modeltest.Parse(t, `g (float[4] x) => (float[4] y) { y = Relu(x) }`))
	session, err := ort.NewDynamicAdvancedSession(path, []string{"x"}, []string{"y"}, options)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Destroy()
	if err := runtime.Apply(options, epcompat.Target{EP: "vitisai"}); err == nil {
		t.Error("a provider that is not built was added")
	}
}
