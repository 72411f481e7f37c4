# The real CUDA provider, on stand-ins for NVIDIA's libraries: the oldest and the
# newest release agree with their profiles, and nothing passes for a computed result.
source .ci/lib.sh

debian_packages gcc binutils
answers=$(mktemp -d)
trap 'rm -rf "$answers"' EXIT
newest=1.32.0

release() { python tools/profiles/update.py cuda "$@"; }

for version in 1.24.1 $newest; do
	release $version --probe '--sample 400 --seed 1'
	release $version --run go test ./epcompat -count=1 -run TestProviderRules/cuda -confirm cuda
done
release $newest --run go test ./internal/replay/prepare -count=1 -run 'AnswersAreReal|Random'

ln -s "$SHARED/corpus/models" "$answers/models"
release $newest --run python -c '
import pathlib, sys
sys.path.append(sys.argv[1])
import record
for model in map(pathlib.Path, sys.argv[3:]):
    answer = record.ask(model, record.TARGETS["cuda-gpu"])
    record.save(record.truth(model, "cuda-gpu", *answer, 0), pathlib.Path(sys.argv[2]))
' "$SHARED/corpus" "$answers/truth" "$ONNXTOOL_TEST_DATA"/hydrated/*.onnx 2>"$answers/log" || { cat "$answers/log" && false; }
expect 'models >= 78 and exact >= 0.97 and nodes >= 0.99' python "$SHARED/corpus/score.py" "$ONNXTOOL" -v --target cuda-gpu --corpus "$answers"

for command in bench 'diff --run'; do
	refusal=$(release $newest --run "$ONNXTOOL" $command --ep cuda "$ONNXTOOL_TEST_DATA/hydrated/stn-op20.onnx" 2>&1) && exit 1
	grep 'computes nothing' <<<"$refusal"
done
