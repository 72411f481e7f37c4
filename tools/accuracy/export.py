"""Export the networks of architectures.py, with their fp16 and quantized variants: export.py FOLDER [NAME...].

Needs torch, torchvision, timm, transformers, onnx, onnxscript and onnxruntime.
"""

import argparse
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import onnx
import torch
from architectures import EXPORTS, Export, Network
from hard_kinds import HARD_KINDS
from held_out import HELD_OUT
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType
from onnxruntime.quantization.execution_providers.qnn import get_qnn_qdq_config
from onnxruntime.transformers.float16 import convert_float_to_float16
from priced import PRICED

STATIC: dict[str, dict[str, Any]] = {
    "qdq-u8u8": {"activation_type": QuantType.QUInt8, "weight_type": QuantType.QUInt8},
    "qdq-s8pc": {"per_channel": True},
    "qdq-s16s8": {"activation_type": QuantType.QInt16},
    "qoperator": {"activation_type": QuantType.QUInt8, "quant_format": QuantFormat.QOperator},
}
QNN_ACTIVATIONS = {"qnn-u8u8": QuantType.QUInt8, "qnn-u16u8": QuantType.QUInt16}


class Calibration:
    """The example inputs of a network, as the quantizers read them."""

    def __init__(self, network: Network) -> None:
        self.feeds = iter([{name: value.numpy() for name, value in network.inputs.items()}])

    def get_next(self) -> dict[str, Any] | None:
        return next(self.feeds, None)


def name_nodes(graph: onnx.GraphProto, seen: Counter[str]) -> None:
    """Give every node a name of its own, since the runtime reports placements by name."""
    for node in graph.node:
        name = node.name or f"{node.op_type}_n"
        node.name = f"{name}{seen[name]}x" if seen[name] else name
        seen[name] += 1
        for attribute in node.attribute:
            if attribute.HasField("g"):
                name_nodes(attribute.g, seen)


def finish(path: Path) -> None:
    model = onnx.load(path)
    name_nodes(model.graph, Counter())
    onnx.save(model, path)
    print(path, flush=True)


def write_variant(variant: str, network: Network, source: Path, path: Path) -> None:
    if variant == "fp16":
        onnx.save(convert_float_to_float16(onnx.load(source), keep_io_types=True), path)
    elif variant == "dynquant":
        quantization.quantize_dynamic(source, path, weight_type=QuantType.QUInt8)
    elif variant in STATIC:
        quantization.quantize_static(source, path, Calibration(network), **STATIC[variant])
    else:
        config = get_qnn_qdq_config(source, Calibration(network), activation_type=QNN_ACTIVATIONS[variant])
        quantization.quantize(source, path, config)


def write(name: str, export: Export, folder: Path) -> None:
    torch.manual_seed(0)
    network, path = export.build(), folder / f"{name}.onnx"
    torch.onnx.export(
        network,
        tuple(network.inputs.values()),
        path,
        input_names=list(network.inputs),
        opset_version=export.opset,
        dynamo=export.dynamo,
        dynamic_axes={key: {0: "batch"} for key in network.inputs} if export.dynamic else None,
        external_data=False,
        verbose=False,
    )
    finish(path)
    for variant in export.variants:
        derived = folder / f"{name}-{variant}.onnx"
        write_variant(variant, network, path, derived)
        finish(derived)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="by default all")
    for flag, exports in ("--hard", HARD_KINDS), ("--held-out", HELD_OUT), ("--priced", PRICED):
        parser.add_argument(flag, action="store_const", dest="exports", const=exports, help="export that set instead")
    arguments = parser.parse_intermixed_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    status, exports = 0, arguments.exports or EXPORTS
    for name in arguments.names or exports:
        try:
            write(name, exports[name], arguments.folder)
        except Exception as error:  # noqa: BLE001 (the libraries' errors share no narrower base)
            print(f"{name}: not exported: {error!r:.600}", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
