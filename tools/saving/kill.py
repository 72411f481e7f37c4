"""Kill a save at each of its steps: kill.py ONNXTOOL. Needs onnx and strace. Prints each failure, then a tally.

After each kill, Python's onnx must load the old model or the new one, and the next save must leave no stray file.
"""

import itertools
import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
from onnx import numpy_helper

TOOL = os.path.abspath(sys.argv[1])
STEPS = ["flock", "fsync", "rename,renameat,renameat2", "unlink,unlinkat"]  # the system calls that make or change a name, or come between those
SHARDS = ["--shard-size", "4096"]
# The flags that the old and the new model are written with. None stands for no old model.
SAVES: list[tuple[list[str] | None, list[str]]] = [(None, []), ([], []), (SHARDS, SHARDS), (SHARDS, []), ([], ["--inline"])]


def make(path: Path, mark: int) -> None:
    """Write a model whose doc string and weights both hold the mark."""
    model = onnx.parser.parse_model('<ir_version: 8, opset_import: ["": 17]> g () => (float[1024] y) { y = Add(a, b) }')
    model.graph.initializer.extend(numpy_helper.from_array(np.full(1024, mark, np.float32), name) for name in "ab")
    model.doc_string = str(mark)
    onnx.save(model, path, save_as_external_data=True, location=f"{path.name}.data")


def locations(path: Path) -> set[str]:
    tensors = onnx.load(path, load_external_data=False).graph.initializer
    return {entry.value for tensor in tensors for entry in tensor.external_data if entry.key == "location"}


def fault_of(path: Path) -> str:
    try:
        model = onnx.load(path)
    except (OSError, ValueError, onnx.checker.ValidationError) as error:
        return f"does not load: {error}"
    if any((numpy_helper.to_array(tensor) != int(model.doc_string)).any() for tensor in model.graph.initializer):
        return "has another model's weights"
    return "names a temporary file" if any(name.endswith(".tmp") for name in locations(path)) else ""


def kills(inputs: Path, old: list[str] | None, new: list[str], calls: str) -> Iterator[str]:
    """Kill at the first of the calls, then the second and so on, and yield what is wrong after each."""
    for count in itertools.count(1):
        with tempfile.TemporaryDirectory() as folder:
            out = Path(folder, "out.onnx")
            convert = [TOOL, "convert", "-o", str(out)]
            if old is not None:
                subprocess.run([*convert, inputs / "1.onnx", *old], check=True, capture_output=True)
            strace = ["strace", "-f", "-o", os.devnull, "-e", f"trace={calls}", "-e", f"inject={calls}:signal=KILL:when={count}"]
            run = subprocess.run([*strace, *convert, inputs / "2.onnx", *new], check=False, capture_output=True)
            if run.returncode != -signal.SIGKILL:
                run.check_returncode()
                return
            fault = fault_of(out) if old is not None or out.exists() else ""
            subprocess.run([*convert, inputs / "3.onnx"], check=True, capture_output=True)
            left = sorted(os.listdir(folder))
            yield fault or fault_of(out) or ("" if left == ["out.onnx", "out.onnx.data"] else f"the next save leaves {left}")


def main() -> int:
    total = failed = 0
    with tempfile.TemporaryDirectory() as inputs:
        for mark in (1, 2, 3):
            make(Path(inputs, f"{mark}.onnx"), mark)
        for (old, new), calls in itertools.product(SAVES, STEPS):
            for count, fault in enumerate(kills(Path(inputs), old, new, calls), 1):
                total, failed = total + 1, failed + bool(fault)
                if fault:
                    print(f"{new} over {old}, killed at {calls} {count}: {fault}")
    print(json.dumps({"kills": total, "failed": failed}))
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
