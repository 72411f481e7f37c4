"""Compare what `onnxtool compat --ep nv_tensorrt_rtx` predicts for models with the answer of TensorRT-RTX's parser.

    python tools/profiles/update.py nv_tensorrt_rtx 1.7.1.116 --run python tools/accuracy/tensorrt.py MODEL...

The parser gets the graph as ONNX Runtime prepares it for any provider, and one in float16 as it is. A prediction is exact if the main graph has the same
number of partitions, and the same nodes on the CPU.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import onnx
import onnxruntime

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "profiles"))
from tensorrt_parser import Model, NoVerdict

ONNXTOOL = os.environ.get("ONNXTOOL", "onnxtool")


def prepared(path: str, scratch: Path) -> tuple[onnx.ModelProto, str]:
    """Return the model without its weights, and the file that they lie beside."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = saved = str(scratch / "prepared.onnx")
    options.log_severity_level = 3
    options.add_session_config_entry("session.disable_prepacking", "1")
    options.add_session_config_entry("session.optimized_model_external_initializers_file_name", "prepared.data")
    try:
        onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    except Exception as error:  # the runtime's errors have no common base
        raise NoVerdict(error) from error
    model = onnx.load(saved, load_external_data=False)
    if any(name.startswith("InsertedPrecisionFreeCast") for node in model.graph.node for name in node.output):
        # The CPU has rewritten it to compute float16 in float32, which the runtime does only after the providers have chosen.
        model, saved = onnx.load(path, load_external_data=False), path
    if any(node.domain for node in model.graph.node):  # ONNX cannot infer these, and the runtime does not save what it knows
        typed = str(scratch / "typed.onnx")
        subprocess.run([ONNXTOOL, "edit", "--store-shapes", saved, "-o", typed], capture_output=True, check=True)
        model, saved = onnx.load(typed, load_external_data=False), typed
    return onnx.shape_inference.infer_shapes(model), saved


def disagreement(path: str) -> str:
    command = [ONNXTOOL, "compat", "--ep", "nv_tensorrt_rtx", "--ort-version", onnxruntime.__version__, "--format", "json", path]
    (target,) = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)["targets"]
    with tempfile.TemporaryDirectory() as scratch:
        model, saved = prepared(path, Path(scratch))
        answer = Model(model, saved).ask()
    taken = {node.name for partition in answer.partitions for node in partition}
    left = {node.name for node in model.graph.node} - taken
    wrong = [
        f"{node['op_type']} {node['name']} is {'left' if node['name'] in left else 'taken'}"
        for node in target["nodes"]
        if node["name"] in {"ep": left - taken, "cpu": taken, "unknown": left | taken}.get(node["placement"], ())
    ]
    if target["partitions"] != len(answer.partitions):
        wrong.append(f"there are {len(answer.partitions)} partitions, not {target['partitions']}")
    errors = dict.fromkeys(" ".join(error.split())[:200] for error in answer.errors)
    return "\n    ".join([*wrong[:3], *list(errors)[:5]]) if wrong else ""


def main(paths: list[str]) -> None:
    exact = judged = 0
    for path in paths:
        try:
            wrong = disagreement(path)
        except NoVerdict as why:
            print(f"{Path(path).stem}: no verdict: {' '.join(str(why).split())[:200]}", flush=True)
            continue
        judged, exact = judged + 1, exact + (not wrong)
        print(f"{Path(path).stem}: {wrong or 'exact'}", flush=True)
    print(json.dumps({"exact": exact, "judged": judged}))


if __name__ == "__main__":
    main(sys.argv[1:])
