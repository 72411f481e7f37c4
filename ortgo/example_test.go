package ortgo_test

import (
	"context"
	"fmt"
	"log"

	ort "github.com/yalue/onnxruntime_go"

	"github.com/onnxtool/onnxtool/device"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/ortgo"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func Example() {
	const path = "../testdata/models/classifier.onnx"
	runtime := must(ortgo.Open(context.Background(), live.Config{}))
	options := must(ort.NewSessionOptions())
	defer options.Destroy()
	resolution := must(runtime.Configure(options, path, device.Request{}))
	log.Println("running on", resolution.Target)

	session := must(ort.NewDynamicAdvancedSession(path, []string{"image"}, []string{"scores"}, options))
	defer session.Destroy()
	image := must(ortgo.ToORT(must(tensorvalue.Zeros(tensorvalue.Float32, []int64{1, 3, 32, 32}))))
	defer image.Destroy()
	outputs := []ort.Value{nil}
	if err := session.Run([]ort.Value{image}, outputs); err != nil {
		log.Fatal(err)
	}
	defer outputs[0].Destroy()
	scores := must(ortgo.FromORT(outputs[0]))
	fmt.Println(scores.Type(), scores.Shape())
	// Output: float32 [1 10]
}
