"""Quantize a model for QNN as ONNX Runtime's manual does, for quantize.py to measure."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize
from onnxruntime.quantization.execution_providers.qnn import (
    get_qnn_qdq_config,
    qnn_preprocess_model,
)


class Samples(CalibrationDataReader):  # type: ignore[misc]
    """Reads one file at a time, so that the samples do not count as the quantizer's memory."""

    def __init__(self, folder: Path) -> None:
        self.files = iter(sorted(folder.glob("*.npz")))

    def get_next(self) -> dict[str, Any] | None:
        file = next(self.files, None)
        return dict(np.load(file)) if file else None


class CalmOptions(onnxruntime.SessionOptions):  # type: ignore[misc]
    """Keeps idle threads from spinning, which would count as the quantizer's time."""

    def __init__(self) -> None:
        super().__init__()
        self.add_session_config_entry("session.intra_op.allow_spinning", "0")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("precision", choices=["w8a16", "w8a8", "w4a16"])
    for name in ("model", "samples", "out"):
        parser.add_argument(name, type=Path)
    options = parser.parse_args()
    onnxruntime.SessionOptions = CalmOptions
    model = options.out if qnn_preprocess_model(options.model, options.out) else options.model
    config = get_qnn_qdq_config(
        model,
        Samples(options.samples),
        activation_type=QuantType.QUInt8 if options.precision == "w8a8" else QuantType.QUInt16,
        weight_type=QuantType.QInt8,  # also for w4a16, as this recipe has no blocks
        per_channel=True,
    )
    quantize(model, options.out, config)


if __name__ == "__main__":
    main()
