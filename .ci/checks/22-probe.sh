# A seeded sample of probe cases and random graphs agrees with the real QNN provider.
source .ci/lib.sh

probe() { "$ONNXTOOL" probe --ep qnn --format json --seed 1 "$@"; }

expect 'case_count >= 590 and agreement >= 0.99' probe --sample 600
expect 'agreement >= 0.99' probe --sample 200 --quick --template random
expect 'agreement >= 0.98' probe --sample 200 --quick --template weights --soc v68
