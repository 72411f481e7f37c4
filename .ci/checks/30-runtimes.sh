# The other providers that answer without an accelerator, on the oldest and the
# newest ONNX Runtime: each must run a model, and place nodes as recorded.
source .ci/lib.sh

environment webgpu onnxruntime==1.31.1 onnxruntime-ep-webgpu==0.4.0
environment openvino onnxruntime-openvino==1.24.1
debian_packages chromium-common

ask() {
	export PATH=$CACHE/$1/bin:$PATH
	go test ./internal/runtime/ort -count=1 -skip TestQNN
	go test ./internal/runtime/session -count=1 -run 'TestRecordedPlacements|TestFloat16' -target "$2"
	"$ONNXTOOL" probe --ep "${2/-/:}" --sample 100 --seed 2 --min-agreement 95
}

(ask openvino openvino-cpu)
(
	export ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER=1 LD_LIBRARY_PATH=/usr/lib/chromium
	export VK_ICD_FILENAMES=/usr/lib/chromium/vk_swiftshader_icd.json
	ask webgpu webgpu-gpu
	go -C ortgo test -count=1 ./... # its binding needs the newest runtime
)
