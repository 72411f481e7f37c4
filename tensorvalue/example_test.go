package tensorvalue_test

import (
	"fmt"
	"log"

	"github.com/onnxtool/onnxtool/tensorvalue"
)

func Example() {
	weights, err := tensorvalue.New([]int64{2, 2}, []float32{1, 2, 3, 4})
	if err != nil {
		log.Fatal(err)
	}
	elements, err := tensorvalue.Data[float32](weights)
	if err != nil {
		log.Fatal(err)
	}
	elements[3] = -0.5
	fmt.Println(weights)
	// Output: float32[2,2] {1, 2, 3, -0.5}
}

func ExampleValue_Convert() {
	half, err := tensorvalue.Vector[float32](0.5, 2049, 1e6).Convert(tensorvalue.Float16)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(half, len(half.Bytes()), "bytes")
	// Output: float16[3] {0.5, 2048, +Inf} 6 bytes
}
