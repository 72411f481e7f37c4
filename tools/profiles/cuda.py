"""Write the CUDA provider's profile from a copy of ONNX Runtime's source.

Usage: python tools/profiles/cuda.py ORT_SOURCE VERSION internal/profile/data/cuda

CHECKS follows the provider's GetCapability. Compare the two for a new version.
"""

import sys
from pathlib import Path

from kernel_table import ABSENT, ON_DEVICE, Json, Kernel, add_checks, entries, write
from published import add_host_operands, host_operands, table

SWITCH = {"default": "0", "values": ["0", "1"]}
OPTIONS = {
    "prefer_nhwc": SWITCH | {"doc": "runs convolutions and pools channels-last"},
    "enable_cuda_graph": SWITCH | {"doc": "allows no copy to or from the CPU"},
}
TRAITS = ON_DEVICE | {"capture_option": "enable_cuda_graph"}
NHWC = {"options": {"prefer_nhwc": ["1"]}}
CHANNELS_FIRST = ["ConvInteger", "GlobalLpPool", "InstanceNormalization", "LpPool", "MaxUnpool", "Resize", "com.microsoft::FusedConv"]
CONSTANT_WEIGHTS = {"inputs": {"1": {"constant": True}}}


def recurrent(**attributes: list[int]) -> Json:
    absent: Json = {"activation_alpha": [], "activation_beta": [], "clip": []}
    return {"attributes": absent | attributes, "predicates": ["default-activations"]}


CHECKS: dict[str, Json] = {
    "RNN": recurrent(),
    "GRU": recurrent(linear_before_reset=[1]),
    "LSTM": recurrent(input_forget=[0]) | {"inputs": {"7": ABSENT}},
    "ArgMax|ArgMin": {"attributes": {"select_last_index": [0]}},
    "ConvTranspose": {
        "attributes": {"auto_pad": ["NOTSET", "VALID"]},
        "predicates": ["symmetric-pads"],
        "all": [{"if": NHWC} | CONSTANT_WEIGHTS],
    },
    "com.microsoft::NhwcConv": CONSTANT_WEIGHTS,
}


def main(source: Path, version: str, folder: Path) -> None:
    kernels = table(source, "CUDAExecutionProvider")
    kernels.append(Kernel("", "NonMaxSuppression", 10, 11))  # the table leaves out kernels without type constraints
    folders = [source / "onnxruntime/core/providers/cuda", source / "onnxruntime/contrib_ops/cuda"]
    add_host_operands(kernels, list(host_operands(folders)))
    ops = entries(kernels)
    add_checks(ops, CHECKS)
    del ops["Scan"]["host"]  # the sequence lengths, which only version 8 has
    header = {
        "ep": "cuda",
        "devices": ["gpu"],
        "ep_version": version,
        "ort_version": version,
        "evidence": "documented",
        "source": "ONNX Runtime's published kernel table and the provider's source, read by tools/profiles/cuda.py.",
        "options": OPTIONS,
        "traits": TRAITS,
        "variants": [{"if": NHWC, "traits": TRAITS | {"nhwc": True, "nhwc_exempt": CHANNELS_FIRST}}],
    }
    write(folder / f"{version}.json", header, ops)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]))
