"""Measure onnxtool beside its peers, as whole processes, and print Markdown tables.

It needs Linux, Go and GNU time. It builds onnxtool, installs the peers and gets the
models, and keeps them for the next run. docs/speed.md has the method and the results.
"""

import argparse
import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from statistics import geometric_mean, median

from process import Command, Usage, measure

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent

MODELS = ("resnet50", "minilm", "swin", "piper")
FORMS = ("chain", "wide", "ports", "residual", "nested")

# What onnxtool is asked. {} is the model; outputs go to the empty folder of each run.
JOBS = {
    "inspect": "inspect {}",
    "check": "check {}",
    "compat": "compat --ep qnn {}",
    "simplify": "simplify {} -o out.onnx",
    "fit": "fit --ep qnn {} -o out.onnx",
    "convert": "convert {} -o out.onnx --opset 21 --fp16",
    "diff": "diff {} {}",
    "view": "view --ep qnn {} -o out.html",
}

QNN_SESSION = """
import sys, onnxruntime as ort, onnxruntime_qnn as qnn
ort.register_execution_provider_library("QNNExecutionProvider", qnn.get_library_path())
options = ort.SessionOptions()
devices = [d for d in ort.get_ep_devices() if d.ep_name == "QNNExecutionProvider"]
options.add_provider_for_devices(devices[:1], {"backend_type": "htp", "soc_model": "60"})
ort.InferenceSession(sys.argv[1], options, enable_fallback=False)
"""


class Bench:
    """Holds the programs and models, each of which is made when it is first needed."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.cache: Path = options.cache

    @cached_property
    def onnxtool(self) -> Path:
        path: Path = self.options.onnxtool or self.cache / "onnxtool"
        if not self.options.onnxtool:
            environment = os.environ | {"CGO_ENABLED": "0"}  # as released
            subprocess.run(["go", "build", "-o", path, "./cmd/onnxtool"], cwd=ROOT, env=environment, check=True)
        return path

    @cached_property
    def peers_python(self) -> Command:
        folder = self.options.peers_env or install(self.cache / "peers", HERE / "peers.txt")
        return self.python(folder, "onnxsim, onnxslim, onnxruntime")

    @cached_property
    def qnn_python(self) -> Command:
        folder = self.options.qnn_env or install(self.cache / "qnn", ROOT / ".ci/requirements.txt")
        return self.python(folder, "onnxruntime, onnxruntime_qnn")

    def python(self, folder: Path, modules: str) -> Command:
        """Give the command for an environment's Python, with its bytecode cached, without which it starts slowly."""
        command: Command = [folder / "bin/python", "-E", "-X", f"pycache_prefix={self.cache / 'bytecode'}"]
        subprocess.run([*command, "-c", f"import {modules}"], check=True)
        return command

    def files(self, names: Iterable[str]) -> list[Path]:
        paths = [self.cache / f"{name}.onnx" for name in names]
        if missing := [path for path in paths if not path.exists()]:
            subprocess.run([*self.qnn_python, HERE / "fetch.py", *missing], check=True)
        return paths

    def ours(self, job: str, model: Path) -> Usage:
        words = [model if word == "{}" else word for word in JOBS[job].split()]
        return measure([self.onnxtool, *words], accepted=(0, 1))  # 1 is an answer: no

    def peers(self, job: str, model: Path) -> list[Command]:
        if job == "compat":
            return [[*self.qnn_python, "-c", QNN_SESSION, model]]
        if job == "simplify":
            return [[*self.peers_python, "-m", peer, model, "out.onnx"] for peer in ("onnxsim", "onnxslim")]
        call = {"inspect": "onnx.load(sys.argv[1])", "check": "onnx.checker.check_model(sys.argv[1], full_check=True)"}
        return [[*self.peers_python, "-c", "import sys, onnx; " + call[job], model]]


def install(folder: Path, requirements: Path) -> Path:
    """Make a Python environment, unless it has these requirements already."""
    stamp = folder / "installed.txt"
    if not stamp.exists() or stamp.read_text() != requirements.read_text():
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", "-r", requirements], stdout=sys.stderr, check=True)
        shutil.copyfile(requirements, stamp)
    return folder


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def table(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    row(*columns)
    print("|---" * len(columns) + "|")


def cell(usage: Usage) -> str:
    milliseconds = usage.seconds * 1000
    return f"{milliseconds:,.{1 if milliseconds < 10 else 0}f} ms, {usage.megabytes:,.0f} MB"


def ratio(above: Sequence[Usage], below: Sequence[Usage]) -> float:
    return geometric_mean(a.seconds / b.seconds for a, b in zip(above, below, strict=True))


def beside_peers(bench: Bench) -> None:
    models = bench.options.model or bench.files(MODELS)
    names = {
        "inspect": "`onnx.load`",
        "check": "`onnx.checker`",
        "compat": "The QNN provider",
        "simplify": "onnxsim or OnnxSlim",
    }
    table("Beside the peers", "", *(model.stem for model in models), "Times our time")
    for job, peer in names.items():
        ours, theirs = [], []
        for model in models:
            ours.append(bench.ours(job, model))
            theirs.append(min((measure(c) for c in bench.peers(job, model)), key=lambda usage: usage.seconds))
        row(f"**`{job}`**", *map(cell, ours), "")
        row(peer, *map(cell, theirs), f"**{ratio(theirs, ours):.0f}**")
        if job == "simplify":
            copies = [measure(["cp", "--reflink=never", model, "out.onnx"]) for model in models]
            row("`cp`", *map(cell, copies), f"{ratio(copies, ours):.2f}")


def start_and_size(bench: Bench) -> None:
    (huge,) = bench.files(["huge"])
    table("Start-up, and 3 GiB of weights", "Command", "Takes")
    row("`--version`", cell(measure([bench.onnxtool, "--version"])))
    for job in ("inspect", "check", "compat", "simplify"):
        row(f"`{job}`", cell(bench.ours(job, huge)))


def scaling(bench: Bench) -> None:
    size = bench.options.nodes
    pairs = [bench.files([f"{form}-{size // 10}", f"{form}-{size}"]) for form in FORMS]
    table(f"{size:,} nodes, and how many times longer they take than {size // 10:,}", "", *FORMS)
    for job in JOBS:
        usages = [[bench.ours(job, model) for model in pair] for pair in pairs]
        row(f"`{job}`", *(f"{b.seconds:.2f} s, {b.megabytes:,.0f} MB, {b.seconds / a.seconds:.1f}" for a, b in usages))


def search(bench: Bench) -> None:
    models = bench.options.model or bench.files(MODELS)
    table("How many times longer `fit` takes than `compat`", "Provider", "Median", "Within 20", "Worst")
    for ep in ("qnn", "webgpu", "coreml"):
        ratios = {}
        for model in models:
            fit, compat = (
                measure([bench.onnxtool, *job, "--ep", ep, model], seconds=0.1, accepted=(0, 1)).seconds
                for job in (["fit", "--dry-run"], ["compat"])
            )
            ratios[model.stem] = fit / compat
        worst = max(ratios, key=ratios.__getitem__)
        within = sum(times <= 20 for times in ratios.values())
        row(ep, f"{median(ratios.values()):.1f}", f"{within} of {len(ratios)}", f"{ratios[worst]:.1f}, {worst}")


PARTS = {"peers": beside_peers, "size": start_and_size, "search": search, "scaling": scaling}


def main() -> None:
    def path(text: str) -> Path:
        return Path(text).expanduser().absolute()

    def models(text: str) -> list[Path]:
        return sorted(path(text).glob("*.onnx")) or [path(text)]

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, action="append", help="print this table alone (repeatable)")
    parser.add_argument("--model", type=models, action="extend", help="use this model or folder instead (repeatable)")
    parser.add_argument("--nodes", type=int, default=100_000, help="the size of the larger graphs (%(default)s)")
    parser.add_argument("--onnxtool", type=path, help="measure this program instead of building one")
    parser.add_argument("--peers-env", type=path, help="an environment that has tools/bench/peers.txt")
    parser.add_argument("--qnn-env", type=path, help="an environment that has .ci/requirements.txt")
    parser.add_argument("--cache", type=path, default="~/.cache/onnxtool-bench", help="keep all here (%(default)s)")
    options = parser.parse_args()
    if not shutil.which("time"):
        sys.exit("GNU time is not installed; on Debian, run: apt-get install time")
    options.cache.mkdir(parents=True, exist_ok=True)
    bench = Bench(options)
    for part in options.only or PARTS:
        PARTS[part](bench)


if __name__ == "__main__":
    main()
