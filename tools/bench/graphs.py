"""Graphs of any size, each of a form that is apt to make a pass superlinear."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

SHAPE = (1, 4, 8, 8)


class Builder:
    """Collects the nodes and weights of one graph, whose names all start with a prefix."""

    def __init__(self, prefix: str = "") -> None:
        self.prefix = prefix
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[TensorProto] = []

    def op(self, op: str, *inputs: str, **attributes: Any) -> str:
        name = f"{self.prefix}v{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name], name + "_node", **attributes))
        return name

    def weight(self, *shape: int) -> str:
        """Add a weight that equals no other."""
        name = f"{self.prefix}w{len(self.weights)}"
        self.weights.append(numpy_helper.from_array(np.full(shape, 2 + len(self.weights), np.float32), name))
        return name

    def graph(self, inputs: Sequence[onnx.ValueInfoProto], outputs: Sequence[onnx.ValueInfoProto]) -> onnx.GraphProto:
        return helper.make_graph(self.nodes, self.prefix + "graph", inputs, outputs, self.weights)

    def model(self, inputs: Sequence[onnx.ValueInfoProto], outputs: Sequence[onnx.ValueInfoProto]) -> onnx.ModelProto:
        return helper.make_model(self.graph(inputs, outputs), ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


def floats(*names: str, shape: Sequence[int | str] = SHAPE) -> list[onnx.ValueInfoProto]:
    return [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name in names]


def chain(size: int) -> onnx.ModelProto:
    """One path, on which most nodes cancel."""
    b, x = Builder(), "x"
    while len(b.nodes) < size:
        x = b.op("Transpose", b.op("Mul", x, b.weight(8)), perm=[0, 2, 3, 1])
        x = b.op("Sigmoid", b.op("Transpose", b.op("Identity", x), perm=[0, 3, 1, 2]))
    return b.model(floats("x"), floats(x))


def wide(size: int) -> onnx.ModelProto:
    """One value that feeds every branch, and one node that joins them."""
    b = Builder()
    x = b.op("Relu", "x")
    branches = [b.op("Tanh", b.op("Add", b.op("Identity", x), b.weight(8))) for _ in range(size // 3)]
    return b.model(floats("x"), floats(b.op("Concat", *branches, axis=0), shape=(len(branches), *SHAPE[1:])))


def ports(size: int) -> onnx.ModelProto:
    """Unconnected branches, each with its own input and output, and a batch of any size."""
    b, shape = Builder(), ("batch", *SHAPE[1:])
    inputs = [f"x{i}" for i in range(size // 4)]
    outputs = [b.op("Identity", b.op("Reshape", b.op("Tanh", x), b.op("Shape", x))) for x in inputs]
    return b.model(floats(*inputs, shape=shape), floats(*outputs, shape=shape))


def residual(size: int) -> onnx.ModelProto:
    """Blocks with one shared weight, a skip, and an operator that chips refuse: many partitions."""
    b, x = Builder(), "x"
    kernel = b.weight(4, 4, 1, 1)
    while len(b.nodes) < size:
        y = b.op("Hardmax", b.op("Relu", b.op("Conv", x, kernel)))
        x = b.op("Tanh", b.op("Add", x, y))
    return b.model(floats("x"), floats(x))


def nested(size: int, depth: int = 10) -> onnx.ModelProto:
    """A row of If nodes, each nested to a depth, whose branches read outer values."""

    def branch(prefix: str, x: str, levels: int) -> onnx.GraphProto:
        b = Builder(prefix)
        y = b.op("Tanh", b.op("Identity", x))
        return b.graph([], floats(choose(b, y, levels) if levels else y))

    def choose(b: Builder, x: str, levels: int) -> str:
        prefix = f"{b.prefix}{len(b.nodes)}"
        deeper, flat = branch(prefix + "t", x, levels - 1), branch(prefix + "e", x, 0)
        return b.op("If", "go", then_branch=deeper, else_branch=flat)

    top, x = Builder(), "x"
    for _ in range(size // (5 * depth)):
        x = choose(top, x, depth)
    return top.model([*floats("x"), helper.make_tensor_value_info("go", TensorProto.BOOL, [])], floats(x))


FORMS: dict[str, Callable[[int], onnx.ModelProto]] = {f.__name__: f for f in (chain, wide, ports, residual, nested)}


def write_huge(path: Path) -> None:
    """Write a model with 3 GiB of external weights, in a file that is mostly holes."""
    side, layers = 4096, 48
    size = 4 * side * side
    b, x, data = Builder(), "x", path.with_suffix(".data")
    with data.open("wb") as file:
        for i in range(layers):
            file.seek(i * size)
            file.write(np.float32(2 + i).tobytes())
            weight = TensorProto(name=f"w{i}", data_type=TensorProto.FLOAT, dims=(side, side))
            weight.data_location = TensorProto.EXTERNAL
            for key, value in (("location", data.name), ("offset", i * size), ("length", size)):
                weight.external_data.add(key=key, value=str(value))
            b.weights.append(weight)
            x = b.op("Identity", b.op("Tanh", b.op("MatMul", x, weight.name)))
        file.truncate(layers * size)
    path.write_bytes(b.model(floats("x", shape=(1, side)), floats(x, shape=(1, side))).SerializeToString())
