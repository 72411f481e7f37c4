"""The CUDA provider's profile, from the kernels that the installed release registers.

CHECKS holds what the provider asks of a node beyond its kernel. `onnxtool probe` shows where a new release differs.
"""

from pathlib import Path

import registry
from cpu import BUILT, DIVISOR
from kernel_table import ABSENT, ON_DEVICE, Json, add_checks, entries
from stored import numbers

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
    "BatchNormalization": {"compiles": {"attributes": {"training_mode": [0]}}},
    "ArgMax|ArgMin": {"attributes": {"select_last_index": [0]}},
    "ConvTranspose": {
        "attributes": {"auto_pad": ["NOTSET", "VALID"]},
        "predicates": ["symmetric-pads"],
        "all": [{"if": NHWC} | CONSTANT_WEIGHTS],
    },
    "com.microsoft::NhwcConv": CONSTANT_WEIGHTS,
}


def describe(version: str, _: Path | None) -> Json:
    ops = entries(registry.kernels("CUDAExecutionProvider"))
    add_checks(ops, CHECKS)
    add_checks(ops, BUILT)
    if numbers(version) >= (1, 32):
        add_checks(ops, {"Mod": DIVISOR})
    if "Attention" in ops:
        ops["Attention"]["compiles"] = ops["Attention"]["compiles"] | {"attributes": {"softmax_precision": [0, 1, 10, 16]}}
    del ops["Scan"]["host"]  # the sequence lengths, which only version 8 has
    header: Json = {
        "ep": "cuda",
        "devices": ["gpu"],
        "ep_version": version,
        "ort_version": version,
        "evidence": "measured",
        "source": "The real provider, without a device: its table of kernels, checked by onnxtool probe. "
        "What depends on the GPU's model, and errors of NVIDIA's libraries, are not known.",
        "options": OPTIONS,
        "traits": TRAITS,
        "variants": [{"if": NHWC, "traits": TRAITS | {"nhwc": True, "nhwc_exempt": CHANNELS_FIRST}}],
    }
    return header | {"ops": ops}
