package device_test

import (
	"fmt"
	"log"

	"github.com/onnxtool/onnxtool/device"
	"github.com/onnxtool/onnxtool/graph"
)

// The encoder has dynamic dims, which the NPU refuses, so it goes to the GPU.
func ExampleResolve() {
	laptop := device.Host{ // or live.Host for this machine
		Devices: []device.Device{{Type: device.NPU, Vendor: "Qualcomm"}, {Type: device.GPU, Vendor: "Qualcomm"}},
		Providers: []device.Provider{
			{Name: "qnn", Built: true, Runnable: true},
			{Name: "dml", Built: true, Runnable: true},
		},
	}
	m, err := graph.Open("../testdata/models/encoder.onnx")
	if err != nil {
		log.Fatal(err)
	}
	defer m.Close()
	for _, request := range []device.Request{{}, {Model: m}} {
		resolution, err := device.Resolve(laptop, request)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(resolution.Target)
	}
	// Output:
	// qnn:npu
	// dml:gpu
}
