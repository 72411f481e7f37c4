"""Measure the time and memory of `onnxtool quantize` beside ONNX Runtime's quantizer, and print a Markdown table.

Each folder holds model.onnx, of fixed sizes, and calibration/*.npz. It needs Linux, and a Python with
the packages of .ci/requirements.txt and without torch, which ONNX Runtime would import.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from bench import row, table
from process import Command, Usage, measure_family

HERE = Path(__file__).resolve().parent


def repeat(samples: list[Path], times: int, folder: Path) -> None:
    for number, sample in enumerate(samples * times):
        (folder / f"{number:05}.npz").symlink_to(sample)


def cell(usage: Usage, peer: Usage | None = None) -> str:
    figures = f"{usage.seconds:.1f} s, {usage.megabytes:,.0f} MB"
    return f"{figures} ({usage.seconds / peer.seconds:.2f}, {usage.megabytes / peer.megabytes:.2f})" if peer else figures


def compare(options: argparse.Namespace, model: Path, samples: Path) -> list[str]:
    python: Command = [sys.executable, "-E", "-X", f"pycache_prefix={options.bytecode}"]
    measure_family([*python, HERE / "ort_quantize.py", "--help"])  # without cached bytecode it starts slowly
    peer = measure_family([*python, HERE / "ort_quantize.py", options.precision, model, samples, "out.onnx"])
    ours: Command = [options.onnxtool, "quantize", model, "--feed", samples, "--ep", "qnn"]
    out = options.keep.resolve() / f"{model.parent.name}.onnx" if options.keep else "out.onnx"
    ours = [*ours, "--precision", options.precision, "-o", out]
    # Status 1 is for a result that is too inaccurate to write, which the peer does not look at.
    usages = [measure_family([*ours, *flags], accepted=(0, 1)) for flags in (["--quick"], [])]
    return [cell(peer), *(cell(usage, peer) for usage in usages)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--onnxtool", default="onnxtool", help="a command on PATH, or an absolute path")
    parser.add_argument("--precision", choices=["w8a16", "w8a8", "w4a16"], default="w8a16")
    parser.add_argument("--times", type=int, nargs="+", default=[1, 10], help="how often each sample is given")
    parser.add_argument("--keep", type=Path, help="an existing folder for the last result of each model")
    parser.add_argument("--bytecode", type=Path, default=Path(tempfile.gettempdir(), "onnxtool-bytecode"))
    options = parser.parse_args()
    table(f"{options.precision}, with the ratios to ONNX Runtime", "", "Samples", "ONNX Runtime", "`--quick`", "Default")
    for folder in map(Path.resolve, options.folders):
        samples = sorted(folder.glob("calibration/*.npz"))
        for times in options.times:
            with tempfile.TemporaryDirectory() as repeated:
                repeat(samples, times, Path(repeated))
                row(folder.name, str(times * len(samples)), *compare(options, folder / "model.onnx", Path(repeated)))


if __name__ == "__main__":
    main()
