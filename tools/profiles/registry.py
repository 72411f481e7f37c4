"""List the kernels of a provider that is built into the installed runtime."""

import ctypes
from collections.abc import Iterator

from kernel_table import HOST_MEMORY, Kernel, type_name
from onnxruntime.capi._pybind_state import get_all_opkernel_def

# Python is not told which operands a kernel keeps in the host's memory, so they are read from its definition,
# which has two maps of libstdc++ for them, side by side. These are offsets in a map, and in a node of its tree.
WORD = ctypes.sizeof(ctypes.c_void_p)
MAP_HEAD, MAP_ROOT, MAP_FIRST, MAP_SIZE = WORD, 2 * WORD, 3 * WORD, 6 * WORD
NODE_LEFT, NODE_RIGHT, NODE_KEY, NODE_VALUE = 2 * WORD, 3 * WORD, 4 * WORD, 5 * WORD
SEARCHED = 64 * WORD


def word(address: int) -> int:
    return ctypes.c_size_t.from_address(address).value


def address_of(definition: object) -> int:
    """Return the C++ object behind a Python one, which pybind11 names right after the header."""
    return word(id(definition) + object.__basicsize__)


def maps_offset(plain: int) -> int:
    """Find the two maps in a definition where both are empty, and so point at themselves."""
    for offset in range(0, SEARCHED, WORD):
        if all(word(start + MAP_FIRST) == start + MAP_HEAD for start in (plain + offset, plain + offset + MAP_SIZE)):
            return offset
    raise RuntimeError("a kernel's definition is laid out otherwise in this release")


def on_host(node: int) -> set[int]:
    if not node:
        return set()
    own = {word(node + NODE_KEY)} if ctypes.c_int.from_address(node + NODE_VALUE).value in HOST_MEMORY else set()
    return own | on_host(word(node + NODE_LEFT)) | on_host(word(node + NODE_RIGHT))


def kernels(provider: str) -> Iterator[Kernel]:
    definitions = [definition for definition in get_all_opkernel_def() if definition.provider == provider]
    if not definitions:
        raise RuntimeError(f"{provider} has no kernels: its library did not load")
    offset = maps_offset(address_of(next(definition for definition in definitions if definition.op_name == "Relu")))
    for definition in definitions:
        types = {name: frozenset(map(type_name, allowed)) for name, allowed in definition.type_constraints.items()}
        first, last = definition.version_range
        inputs = address_of(definition) + offset
        host = on_host(word(inputs + MAP_ROOT)), on_host(word(inputs + MAP_SIZE + MAP_ROOT))
        yield Kernel(definition.domain, definition.op_name, first, last, types, *host)
