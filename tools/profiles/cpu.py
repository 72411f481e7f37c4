"""The CPU provider's profile, from the kernels that the installed runtime registers."""

from dataclasses import replace
from pathlib import Path

import registry
from kernel_table import Json, add_checks, entries
from stored import numbers

MOVERS = ["Expand", "Flatten", "Gather", "MaxPool", "Reshape", "Resize", "Slice", "Split", "Squeeze", "Tile", "Transpose", "Unsqueeze"]
# The operators that the runtime fuses into integer kernels. Signed weights can saturate on x86-64 without VNNI.
QUANTIZATION = {
    "precisions": ["w8a8", "w8a16", "w4a16"],
    "activations": ["uint8"],
    "demands": [
        {
            "ops": ["Conv", "Gemm", "MatMul"],
            "inputs": {"1": {"weights": "per-channel", "unsigned": True, "max_bits": 8}, "2": {"bias": True}},
        },
        {"ops": ["Gemm", "MatMul"], "inputs": {"1": {"int4": "block"}}},
        {"ops": ["Add", "AveragePool", "Concat", "GlobalAveragePool", "LeakyRelu", "Mul", "Sigmoid"]},
        {"ops": MOVERS, "same_grid": True},
        {"ops": ["Resize"], "inputs": {"1+": {"float": True}}},
    ],
}
# What a kernel checks only when it is built, which fails the load. CUDA's kernels check the same.
BUILT: dict[str, Json] = {
    "GRU|LSTM|RNN": {"compiles": {"attributes": {"layout": [0]}, "predicates": ["cpu-attributes"]}},
    "Attention|Cast|Clip|LRN|RegexFullMatch": {"compiles": {"predicates": ["cpu-attributes"]}},
    "Resize|Upsample": {"compiles": {"predicates": ["cpu-attributes", "cpu-resize-axes"]}},
    "AveragePool|LpPool|MaxPool": {"compiles": {"predicates": ["cpu-pool-pads"]}},
    "LayerNormalization": {"compiles": {"predicates": ["cpu-named-bias"]}},
}
DIVISOR = {"compiles": {"predicates": ["cpu-divisor"]}}


def describe(version: str, _: Path | None) -> Json:
    header: Json = {
        "ep": "cpu",
        "devices": ["cpu"],
        "ep_version": version,
        "ort_version": version,
        "evidence": "measured",
        "source": "The runtime's own kernel table on x86-64, written by tools/profiles/cpu.py.",
        "traits": {"kind": "kernel", "subgraphs": True},
        "quantization": QUANTIZATION,
    }
    # All of its memory is the host's.
    ops = entries(replace(kernel, host_inputs=set(), host_outputs=set()) for kernel in registry.kernels("CPUExecutionProvider"))
    add_checks(ops, BUILT)
    if numbers(version) >= (1, 25):
        add_checks(ops, {"Div|Mod": DIVISOR})
    return header | {"ops": ops}
