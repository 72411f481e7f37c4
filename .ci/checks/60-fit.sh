# The models that compile in seconds; without the names, the scorer takes all 25.
source .ci/lib.sh

expect 'whole == 5' python "$SHARED/corpus/score_fit.py" "$ONNXTOOL" \
	densenet-initializer-inputs densenet-qdq-s8pc gated-if llama-kv-dynamic resnet18-qoperator
