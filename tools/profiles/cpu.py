"""Write the CPU provider's profile from the kernel table of the installed ONNX Runtime.

Usage: python tools/profiles/cpu.py internal/profile/data/cpu
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

import onnxruntime
from onnxruntime.capi._pybind_state import get_all_opkernel_def

Constraints = dict[str, frozenset[str]]
Versions = tuple[int, int]

OPEN_END = 2**31 - 1
RENAMED = {"float": "float32", "double": "float64"}
CONTAINERS = {"seq": "sequence", "map": "map", "optional": "optional", "sparse_tensor": "sparse"}


def type_name(text: str) -> str:
    """Turn tensor(float) into float32, and seq(tensor(float)) into sequence."""
    kind, _, rest = text.partition("(")
    if kind != "tensor":
        return CONTAINERS[kind]
    element = rest.removesuffix(")")
    return RENAMED.get(element, element)


def merge(kernels: list[Constraints]) -> list[Constraints]:
    """Join kernels that differ in one type variable only."""
    merged: list[Constraints] = []
    for kernel in kernels:
        for other in merged:
            if other.keys() == kernel.keys() and sum(other[name] != kernel[name] for name in kernel) <= 1:
                other.update({name: other[name] | kernel[name] for name in kernel})
                break
        else:
            merged.append(dict(kernel))
    return merged if len(merged) == len(kernels) else merge(merged)


def opsets(ranges: list[Versions]) -> str:
    joined: list[Versions] = []
    for low, high in sorted(ranges):
        if joined and low <= joined[-1][1] + 1:
            joined[-1] = (joined[-1][0], max(high, joined[-1][1]))
        else:
            joined.append((low, high))
    return ",".join(str(low) if low == high else f"{low}-{high}" for low, high in joined)


def entry(kernels: dict[Versions, list[Constraints]]) -> dict[str, object]:
    """Return an operator's entry: one alternative for each set of types, with all versions that have it."""
    ranges: dict[str, list[Versions]] = defaultdict(list)
    for versions in sorted(kernels):
        for kernel in merge(kernels[versions]):
            ranges[json.dumps({name: "|".join(sorted(kernel[name])) for name in sorted(kernel)})].append(versions)
    alternatives = [{"opsets": opsets(versions), "types": json.loads(types)} for types, versions in ranges.items()]
    return alternatives[0] if len(alternatives) == 1 else {"any": alternatives}


def entries() -> dict[str, str]:
    """Return each entry as text, under the names of all operators that share it."""
    kernels: dict[str, dict[Versions, list[Constraints]]] = defaultdict(lambda: defaultdict(list))
    for kernel in get_all_opkernel_def():
        if kernel.provider != "CPUExecutionProvider":
            continue
        low, high = kernel.version_range
        # A kernel with no last version serves only its first.
        versions = (low, low if high == OPEN_END else high)
        name = f"{kernel.domain}::{kernel.op_name}" if kernel.domain else kernel.op_name
        kernels[name][versions].append({k: frozenset(map(type_name, v)) for k, v in kernel.type_constraints.items()})
    names: dict[str, list[str]] = defaultdict(list)
    for name in sorted(kernels):
        names[json.dumps(entry(kernels[name]))].append(name)
    return {"|".join(sharing): text for text, sharing in names.items()}


def main(folder: Path) -> None:
    version = onnxruntime.__version__
    header = {
        "format": 1,
        "ep": "cpu",
        "devices": ["cpu"],
        "ep_version": version,
        "ort_version": version,
        "evidence": "measured",
        "source": "The runtime's own kernel table on x86-64, written by tools/profiles/cpu.py.",
        "traits": {"kind": "kernel", "subgraphs": True},
    }
    fields = "".join(f"  {json.dumps(key)}: {json.dumps(value)},\n" for key, value in header.items())
    ops = ",\n".join(f"    {json.dumps(names)}: {text}" for names, text in entries().items())
    (folder / f"{version}.json").write_text(f'{{\n{fields}  "ops": {{\n{ops}\n  }}\n}}\n')


if __name__ == "__main__":
    main(Path(sys.argv[1]))
