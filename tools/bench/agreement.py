"""Print how often a language model at 4 bits picks the float model's next token, beside ONNX Runtime's MatMulNBits.

The folder holds model.onnx, which gives logits, and test/*.npz with input_ids and attention_mask.
"""

import argparse
import logging
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from bench import row, table
from numpy.typing import NDArray
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer


def logits(model: Path, samples: list[Path]) -> Iterator[NDArray[np.float32]]:
    """Give a centred row for each token that is no padding. Activations are rounded as the model says."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.add_session_config_entry("session.disable_quant_qdq", "1")  # so that weights are dequantized only once
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    for sample in samples:
        inputs = dict(np.load(sample))
        rows = session.run(["logits"], inputs)[0][inputs["attention_mask"] != 0]
        yield rows - rows.mean(-1, keepdims=True)


def write_nbits(model: Path, symmetric: bool, out: Path) -> Path:
    quantizer = MatMulNBitsQuantizer(onnx.load(model), block_size=32, is_symmetric=symmetric)
    quantizer.process()
    onnx.save(quantizer.model.model, out)
    return out


def report(name: str, model: Path, samples: list[Path], wanted: list[NDArray[np.float32]]) -> None:
    same, signal, noise = [], 0.0, 0.0
    for want, got in zip(wanted, logits(model, samples), strict=True):
        same += list(want.argmax(-1) == got.argmax(-1))
        signal, noise = signal + float(np.square(want).sum()), noise + float(np.square(want - got).sum())
    row(name, f"{np.mean(same):.1%}", f"{10 * np.log10(signal / noise):.1f} dB", f"{model.stat().st_size / 1e6:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("quantized", type=Path, nargs="*", help="what onnxtool has made of the model")
    parser.add_argument("--samples", type=int, default=32)
    parser.add_argument("--no-peer", action="store_true")
    options = parser.parse_args()
    logging.disable(logging.INFO)
    model, samples = options.folder / "model.onnx", sorted(options.folder.glob("test/*.npz"))[: options.samples]
    wanted = list(logits(model, samples))
    table(f"{sum(map(len, wanted)):,} tokens", "", "Top-1 agreement", "SQNR", "Size")
    for path in options.quantized:
        report(path.name, path, samples, wanted)
    with tempfile.TemporaryDirectory() as folder:
        for name in () if options.no_peer else ("symmetric", "asymmetric"):
            peer = write_nbits(model, name == "symmetric", Path(folder, "peer.onnx"))
            report(f"MatMulNBits, {name}", peer, samples, wanted)


if __name__ == "__main__":
    main()
