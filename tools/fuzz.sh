#!/usr/bin/env bash
# Runs each fuzz target in turn, and lists those that failed.
#
#   tools/fuzz.sh [TIME [PATTERN]]     as in: tools/fuzz.sh 30s 'graph|Commands'
#
# TIME is for each target, 10m by default. PATTERN selects by package or name.
# WORKERS is the number of processes, one for each core by default.
set -euo pipefail
cd "$(dirname "$0")/.."

failed=()
while IFS=: read -r file declaration; do
	target=${declaration#func }
	package=./$(dirname "$file")
	echo "== $package $target"
	go test "$package" -run '^$' -fuzz "^$target\$" -fuzztime "${1:-10m}" ${WORKERS:+-parallel "$WORKERS"} </dev/null ||
		failed+=("$package $target")
done < <(git grep -oE '^func Fuzz[A-Za-z0-9]+' -- '*_test.go' | grep -E "${2:-.}")

if ((${#failed[@]} > 0)); then
	printf 'FAILED: %s\n' "${failed[@]}"
	exit 1
fi
