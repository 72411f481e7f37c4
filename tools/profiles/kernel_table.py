"""Turn a provider's kernel registrations into the entries of a profile."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

Constraints = dict[str, frozenset[str]]
Versions = tuple[int, int]
Json = dict[str, Any]

OPEN_END = 2**31 - 1
NHWC = "com.ms.internal.nhwc"
RENAMED = {"float": "float32", "double": "float64"}
CONTAINERS = {"seq": "sequence", "map": "map", "optional": "optional", "sparse_tensor": "sparse"}
HOST_MEMORY = (-2, -1)  # OrtMemTypeCPUInput and OrtMemTypeCPUOutput
ABSENT = {"absent": True}
# The traits of a kernel provider with memory of its own.
ON_DEVICE = {"kind": "kernel", "subgraphs": True, "device_memory": True, "prefers_cpu": True}


@dataclass
class Kernel:
    domain: str = ""
    op: str = ""
    first: int = 1
    last: int = OPEN_END
    types: Constraints = field(default_factory=dict)
    host_inputs: set[int] = field(default_factory=set)
    host_outputs: set[int] = field(default_factory=set)

    @property
    def name(self) -> str:
        return f"{self.domain}::{self.op}" if self.domain else self.op

    @property
    def versions(self) -> Versions:
        """A kernel with no last version serves only its first."""
        return self.first, self.first if self.last == OPEN_END else self.last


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


def spans(ranges: Iterable[Versions]) -> str:
    joined: list[Versions] = []
    for low, high in sorted(ranges):
        if joined and low <= joined[-1][1] + 1:
            joined[-1] = (joined[-1][0], max(high, joined[-1][1]))
        else:
            joined.append((low, high))
    return ",".join(str(low) if low == high else f"{low}-{high}" for low, high in joined)


def alternatives(kernels: list[Kernel]) -> list[Json]:
    """Return one rule for each set of types, with all versions that have it."""
    by_versions: dict[Versions, list[Constraints]] = defaultdict(list)
    for kernel in kernels:
        by_versions[kernel.versions].append(kernel.types)
    ranges: dict[str, list[Versions]] = defaultdict(list)
    for versions in sorted(by_versions):
        for types in merge(by_versions[versions]):
            ranges[json.dumps({name: "|".join(sorted(types[name])) for name in sorted(types)})].append(versions)
    return [{"opsets": spans(versions), "types": json.loads(types)} for types, versions in ranges.items()]


def one_of(rules: list[Json]) -> Json:
    return dict(rules[0]) if len(rules) == 1 else {"any": rules}


def host(kernels: list[Kernel]) -> Json:
    """Return the field that names the inputs and outputs in host memory, if there are any."""
    sides = {
        "inputs": {i for kernel in kernels for i in kernel.host_inputs},
        "outputs": {i for kernel in kernels for i in kernel.host_outputs},
    }
    given = {side: spans((i, i) for i in positions) for side, positions in sides.items() if positions}
    return {"host": given} if given else {}


def by_name(kernels: Iterable[Kernel]) -> dict[str, list[Kernel]]:
    groups: dict[str, list[Kernel]] = defaultdict(list)
    for kernel in kernels:
        groups[kernel.name].append(kernel)
    return dict(groups)


def entries(kernels: Iterable[Kernel]) -> dict[str, Json]:
    """Return each operator's entry. Its channels-last kernels become part of it."""
    groups = by_name(kernels)
    result: dict[str, Json] = {}
    for name, own in groups.items():
        if own[0].domain == NHWC:
            continue
        result[name] = one_of(alternatives(own)) | host(own)
        twins = groups.get(f"{NHWC}::{name}")
        if twins and alternatives(twins) != alternatives(own):
            result[name]["nhwc"] = one_of(alternatives(twins))
    return result


def add_checks(ops: dict[str, Json], checks: dict[str, Json]) -> None:
    """Add what the provider checks beyond its table. A key may name several operators."""
    for names, fields in checks.items():
        for name in names.split("|"):
            if name not in ops:  # not yet in this release
                continue
            if fields.keys() & ops[name].keys():
                raise ValueError(f"the checks of {name} would replace a part of its entry")
            ops[name] |= fields
