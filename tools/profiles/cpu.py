"""Write the CPU provider's profile from the kernel table of the installed ONNX Runtime.

Usage: python tools/profiles/cpu.py internal/profile/data/cpu
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import onnxruntime
from kernel_table import Kernel, add_checks, entries, type_name, write
from onnxruntime.capi._pybind_state import get_all_opkernel_def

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


def kernels() -> Iterator[Kernel]:
    for kernel in get_all_opkernel_def():
        if kernel.provider == "CPUExecutionProvider":
            types = {name: frozenset(map(type_name, allowed)) for name, allowed in kernel.type_constraints.items()}
            first, last = kernel.version_range
            yield Kernel(kernel.domain, kernel.op_name, first, last, types)


def main(folder: Path) -> None:
    version = onnxruntime.__version__
    header = {
        "ep": "cpu",
        "devices": ["cpu"],
        "ep_version": version,
        "ort_version": version,
        "evidence": "measured",
        "source": "The runtime's own kernel table on x86-64, written by tools/profiles/cpu.py.",
        "traits": {"kind": "kernel", "subgraphs": True},
        "quantization": QUANTIZATION,
    }
    ops = entries(kernels())
    # A kernel checks this only when it is built, which fails the load.
    add_checks(ops, {"GRU|LSTM|RNN": {"compiles": {"attributes": {"layout": [0]}, "predicates": ["cpu-attributes"]}}})
    add_checks(ops, {"Attention|Cast|Clip|LRN|RegexFullMatch": {"compiles": {"predicates": ["cpu-attributes"]}}})
    add_checks(ops, {"Resize|Upsample": {"compiles": {"predicates": ["cpu-attributes", "cpu-resize-axes"]}}})
    add_checks(ops, {"Div|Mod": {"compiles": {"predicates": ["cpu-divisor"]}}})
    add_checks(ops, {"AveragePool|LpPool|MaxPool": {"compiles": {"predicates": ["cpu-pool-pads"]}}})
    add_checks(ops, {"LayerNormalization": {"compiles": {"predicates": ["cpu-named-bias"]}}})
    write(folder / f"{version}.json", header, ops)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
