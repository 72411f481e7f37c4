"""Compare the times that compat predicts with Qualcomm's own estimates: times.py ONNXTOOL CHIP MODEL...

Needs the QNN provider. Models that are not whole are left out. The last line sums up.
"""

import json
import statistics
import subprocess
import sys


def main(onnxtool: str, chip: str, *models: str) -> None:
    ratios = []
    for model in models:
        command = [onnxtool, "compat", "--ep", "qnn", "--soc", chip, "--live", "--format", "json", model]
        target = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)["targets"][0]
        if target["verdict"] == "whole" and target["time"]["live"]:
            predicted, estimated = target["time"]["predicted"], max(target["microseconds"], 1)
            ratios.append(predicted / estimated)
            print(f"{ratios[-1]:5.2f}  {predicted:9.0f} of {estimated:9.0f} us  {model}", flush=True)
    summary = {
        "models": len(ratios),
        "median_error": round(statistics.median(abs(ratio - 1) for ratio in ratios), 3),
        "within_factor_of_two": round(statistics.mean(0.5 <= ratio <= 2 for ratio in ratios), 3),
    }
    print(json.dumps(summary))


if __name__ == "__main__":
    main(*sys.argv[1:])
