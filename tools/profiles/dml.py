"""The DirectML provider's profile, from a copy of ONNX Runtime's source.

CHECKS follows the Query functions of the provider's operators. Compare the two for a new version.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from kernel_table import ABSENT, ON_DEVICE, Json, Kernel, add_checks, entries
from published import add_host_operands, host_operands, table

ROW = re.compile(r"^\s*\{REG_INFO(\w*)\(\s*\d+,\s*(\w+),.*requiredConstantCpuInputs\(([\d, ]+)\)", re.MULTILINE)
PLAIN_ATTENTION = {"do_rotary": [0], "past_present_share_buffer": [0]}
CHECKS: dict[str, Json] = {
    "BatchNormalization": {
        "attributes": {"training_mode": [0]},
        "signatures": [" ".join([name] * 5) for name in ("float32", "float16")],
    },
    "Einsum": {"input_count": "1-2", "predicates": ["no-ellipsis"]},
    "GRU|LSTM|RNN": {"attributes": {"layout": [0]}},
    "LayerNormalization|SimplifiedLayerNormalization": {"output_count": "1"},
    "MaxPool": {"attributes": {"storage_order": [0]}},
    "Pad": {"attributes": {"pads": {"min": 0}}},
    "Resize": {"attributes": {"mode": ["nearest", "linear"], "exclude_outside": [0], "extrapolation_value": [0]}},
    "ScatterElements|ScatterND": {"attributes": {"reduction": ["none"]}},
    "com.microsoft::Attention": {
        "inputs": {"4,6": ABSENT},
        "outputs": {"1": ABSENT},
        "attributes": PLAIN_ATTENTION | {"unidirectional": [0]},
    },
    "com.microsoft::MatMulNBits": {"attributes": {"bits": [4, 8]}, "predicates": ["qnn-nbits-blocks"]},
    "com.microsoft::QAttention": {
        "attributes": PLAIN_ATTENTION,
        "all": [{"if": {"inputs": {"5": {"absent": False}}}, "attributes": {"unidirectional": [0]}}],
    },
    "com.microsoft::QLinearSigmoid": {"inputs": {"4": {"absent": False}}},
    "com.microsoft::SkipLayerNormalization|com.microsoft::SkipSimplifiedLayerNormalization": {"outputs": {"1-2": ABSENT}},
}


def host_registrations(operators: Path) -> Iterator[Kernel]:
    """What the provider calls constant inputs need not be constant: it reads them on the host, at every run."""
    for macro, op, positions in ROW.findall((operators / "OperatorRegistration.cpp").read_text()):
        domain = "com.microsoft" if macro in ("_MS", "_MS_ALIAS") else ""
        yield Kernel(domain, op, host_inputs={int(position) for position in positions.split(",")})
    yield from host_operands([operators])
    for op in "Shape", "Size":
        yield Kernel("", op, host_outputs={0})


def describe(version: str, source: Path) -> Json:
    kernels = [kernel for kernel in table(source, "DmlExecutionProvider") if kernel.domain != "com.microsoft.dml"]
    operators = source / "onnxruntime/core/providers/dml/DmlExecutionProvider/src/Operators"
    add_host_operands(kernels, list(host_registrations(operators)))
    ops = entries(kernels)
    add_checks(ops, CHECKS)
    del ops["GroupNorm"]  # registered under a name that ONNX does not have
    header: Json = {
        "ep": "dml",
        "devices": ["gpu"],
        "ep_version": version,
        "ort_version": version,
        "evidence": "documented",
        "source": "ONNX Runtime's published kernel table and the provider's source, read by tools/profiles/dml.py. "
        "The GPU is taken to have every element type.",
        "traits": ON_DEVICE,
    }
    return header | {"ops": ops}
