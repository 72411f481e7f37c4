# Seeded samples of probe cases agree with TensorRT-RTX's parser, and with the WebNN provider under a stand-in for the browser.
source .ci/lib.sh

with() { python tools/profiles/update.py "$1" "$2" --run "${@:3}"; }
probe() { with "$1" "$2" "$ONNXTOOL" probe --ep "$1" --judge "$3" --format json --seed 1 --sample 300 "${@:4}"; }

expect 'case_count >= 250 and agreement >= 0.97' probe nv_tensorrt_rtx 1.7.1.116 'python tools/profiles/tensorrt_parser.py' --template types,forms,ranks
expect 'exact == judged == 3' with nv_tensorrt_rtx 1.7.1.116 python tools/accuracy/tensorrt.py "$ONNXTOOL_TEST_DATA"/hydrated/{gcn-scatter,register-grid3d,squeezenet-qdq-u8u8}.onnx
expect 'case_count >= 280 and agreement >= 0.97' probe webnn 1.31.1 'node tools/profiles/webnn.mjs' --template forms --dtype float32
