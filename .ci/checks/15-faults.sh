# Models at the edges get right results and right predictions under default settings.
# The cases whose names begin with "data" need samples in the loop, which no command takes yet.
source .ci/lib.sh

prefixes=$(python -c '
import json, sys
print(*{case["name"].split("-")[0] for case in json.load(open(sys.argv[1]))} - {"data"})' "$SHARED/cases/faults/cases.json")
expect 'cases >= 53 and failed == 0' python "$SHARED/cases/faults.py" "$ONNXTOOL" $prefixes
