source .ci/lib.sh

score() { python "$SHARED/corpus/score.py" "$ONNXTOOL" -v --target "$1"; }

expect 'exact >= 0.97 and nodes >= 0.99 and caught == load_failures' score qnn-npu-v73
# One model fails inside the closed compiler, which runs out of memory.
expect 'exact >= 0.92 and nodes >= 0.99' score qnn-npu-v68
expect 'nodes >= 0.99' score cpu
expect 'exact >= 0.97 and overlap >= 0.9' score webgpu-gpu
expect 'exact >= 0.92 and overlap >= 0.7' score openvino-cpu
