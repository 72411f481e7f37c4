"""Score `onnxtool simplify` on a folder of models: `score.py ONNXTOOL DIR`.

Each result is verified in ONNX Runtime, compared in size with the best count in
peers.csv, and optimized by ONNX Runtime to see that it still finds its fusions.
The last line is a JSON summary.
"""

import csv
import json
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import onnx
import onnxruntime as ort

# The fusions that rest on patterns of many nodes, which a simplifier can break.
FUSIONS = {
    "Attention", "MultiHeadAttention", "EmbedLayerNormalization", "SkipLayerNormalization", "LayerNormalization",
    "SimplifiedLayerNormalization", "BiasGelu", "Gelu", "FastGelu", "QuickGelu", "DynamicQuantizeMatMul",
    "MatMulIntegerToFloat", "QLinearConv", "QLinearMatMul", "QGemm",
}  # fmt: skip


@dataclass
class Score:
    model: str
    error: str = ""
    nodes: int = 0
    lost: str = ""


def fusions(model: Path, scratch: Path) -> Counter[str]:
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(scratch / "optimized.onnx")
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    ort.InferenceSession(model, options, ["CPUExecutionProvider"])
    graph = onnx.load(options.optimized_model_filepath, load_external_data=False).graph
    return Counter(node.op_type for node in graph.node if node.op_type in FUSIONS)


def score(tool: str, model: Path) -> Score:
    with tempfile.TemporaryDirectory() as scratch:
        result = Path(scratch, "out.onnx")
        command = [tool, "simplify", str(model), "-o", str(result), "--verify", "--format", "json"]
        run = subprocess.run(command, capture_output=True, text=True, check=False)
        if run.returncode != 0:
            return Score(model.stem, error=run.stderr.strip())
        report = json.loads(run.stdout)
        lost = fusions(model, Path(scratch)) - fusions(result, Path(scratch))
    nodes = report["after"]["node_count"] - report["after"]["op_counts"].get("Constant", 0)
    return Score(model.stem, nodes=nodes, lost=str(dict(lost)) if lost else "")


def best_of_peers() -> dict[str, int]:
    with Path(__file__).with_name("peers.csv").open() as file:
        return {row[0]: min(int(count) for count in row[1:] if count) for row in list(csv.reader(file))[1:]}


def main() -> None:
    tool, folder = sys.argv[1:]
    with ThreadPoolExecutor(2) as pool:
        scores = list(pool.map(lambda model: score(tool, model), sorted(Path(folder).glob("*.onnx"))))
    best = best_of_peers()
    ratios = {s.model: s.nodes / best[s.model] for s in scores if s.model in best and not s.error}
    for s in scores:
        if s.error or s.lost or ratios.get(s.model, 0) > 1:
            print(s.model, s.error or f"{s.nodes} nodes, best peer {best.get(s.model)}", s.lost and f"lost {s.lost}")
    summary = {
        "models": len(scores),
        "changed": sum(bool(s.error) for s in scores),
        "lost_fusions": sum(bool(s.lost) for s in scores),
        "ratio": round(statistics.geometric_mean(ratios.values()), 3),
        "worst_ratio": round(max(ratios.values()), 3),
    }
    print(json.dumps(summary))


if __name__ == "__main__":
    main()
