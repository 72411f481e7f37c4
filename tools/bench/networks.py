"""Stand-ins, with random weights, for two networks that have no published ONNX file to download."""

import numpy as np
import onnx
from graphs import Builder, floats
from onnx import numpy_helper

IMAGE = (3, 224, 224)


class Exporter(Builder):
    """Writes layers as PyTorch's TorchScript exporter does: numbers are Constant nodes, and shapes are computed."""

    def __init__(self) -> None:
        super().__init__()
        self.rng = np.random.default_rng(0)

    def weight(self, *shape: int) -> str:
        name = f"w{len(self.weights)}"
        self.weights.append(numpy_helper.from_array(self.rng.standard_normal(shape, np.float32) / 32, name))
        return name

    def number(self, value: float | list[int]) -> str:
        dtype = np.float32 if isinstance(value, float) else np.int64
        return self.op("Constant", value=numpy_helper.from_array(np.array(value, dtype)))

    def dim(self, x: str, axis: int) -> str:
        return self.op("Gather", self.op("Shape", x), self.number(axis), axis=0)

    def reshape(self, x: str, *dims: int | str) -> str:
        parts = [self.op("Unsqueeze", d, self.number([0])) if isinstance(d, str) else self.number([d]) for d in dims]
        return self.op("Reshape", x, self.op("Concat", *parts, axis=0))

    def conv(self, x: str, before: int, after: int, side: int, stride: int = 1) -> str:
        weights = self.weight(after, before, side, side), self.weight(after)
        return self.op("Conv", x, *weights, kernel_shape=[side] * 2, strides=[stride] * 2, pads=[(side - 1) // 2] * 4)

    def linear(self, x: str, before: int, after: int) -> str:
        return self.op("Add", self.op("MatMul", x, self.weight(before, after)), self.weight(after))

    def norm(self, x: str, width: int) -> str:
        return self.op("LayerNormalization", x, self.weight(width), self.weight(width))

    def gelu(self, x: str) -> str:
        gate = self.op("Add", self.op("Erf", self.op("Div", x, self.number(2**0.5))), self.number(1.0))
        return self.op("Mul", self.op("Mul", x, gate), self.number(0.5))

    def roll(self, x: str, shift: int) -> str:
        for axis in (1, 2):
            ranges = (shift, 1 << 62), (0, shift)
            parts = [self.op("Slice", x, *(self.number([n]) for n in (*ends, axis))) for ends in ranges]
            x = self.op("Concat", *parts, axis=axis)
        return x


def resnet50() -> onnx.ModelProto:
    b, before = Exporter(), 64
    x = b.op("Relu", b.conv("image", 3, before, 7, 2))
    x = b.op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for stage, blocks in enumerate((3, 4, 6, 3)):
        width = 64 << stage
        for block in range(blocks):
            stride = 2 if stage and not block else 1
            y = b.op("Relu", b.conv(b.op("Relu", b.conv(x, before, width, 1)), width, width, 3, stride))
            skip = x if block else b.conv(x, before, 4 * width, 1, stride)
            x, before = b.op("Relu", b.op("Add", b.conv(y, width, 4 * width, 1), skip)), 4 * width
    x = b.linear(b.op("Flatten", b.op("GlobalAveragePool", x)), before, 1000)
    return b.model(floats("image", shape=(1, *IMAGE)), floats(x, shape=(1, 1000)))


def window_attention(b: Exporter, x: str, width: int) -> str:
    window, heads = 7, width // 32
    tokens = window * window
    batch, height, breadth = (b.dim(x, axis) for axis in range(3))
    rows, columns = (b.op("Div", side, b.number(window)) for side in (height, breadth))
    x = b.op("Transpose", b.reshape(x, batch, rows, window, columns, window, width), perm=[0, 1, 3, 2, 4, 5])
    x = b.reshape(x, b.op("Mul", b.op("Mul", batch, rows), columns), tokens, width)
    qkv = b.reshape(b.linear(x, width, 3 * width), b.dim(x, 0), b.dim(x, 1), 3, heads, 32)
    qkv = b.op("Transpose", qkv, perm=[2, 0, 3, 1, 4])
    q, k, v = (b.op("Gather", qkv, b.number(i), axis=0) for i in range(3))
    scores = b.op("MatMul", b.op("Mul", q, b.number(32**-0.5)), b.op("Transpose", k, perm=[0, 1, 3, 2]))
    bias = b.op("Transpose", b.reshape(b.weight(tokens * tokens, heads), tokens, tokens, -1), perm=[2, 0, 1])
    y = b.op("MatMul", b.op("Softmax", b.op("Add", scores, bias)), v)
    y = b.linear(b.reshape(b.op("Transpose", y, perm=[0, 2, 1, 3]), b.dim(x, 0), b.dim(x, 1), width), width, width)
    y = b.op("Transpose", b.reshape(y, batch, rows, columns, window, window, width), perm=[0, 1, 3, 2, 4, 5])
    return b.reshape(y, batch, height, breadth, width)


def swin() -> onnx.ModelProto:
    """Swin-T with a batch of any size, less the masks of its shifted windows."""
    b, x, before = Exporter(), "image", 3
    for stage, blocks in enumerate((2, 2, 6, 2)):
        width, patch = 96 << stage, 2 if stage else 4
        x = b.norm(b.op("Transpose", b.conv(x, before, width, patch, patch), perm=[0, 2, 3, 1]), width)
        for block in range(blocks):
            y = b.norm(x, width)
            y = b.roll(window_attention(b, b.roll(y, 3), width), -3) if block % 2 else window_attention(b, y, width)
            x = b.op("Add", x, y)
            x = b.op("Add", x, b.linear(b.gelu(b.linear(b.norm(x, width), width, 4 * width)), 4 * width, width))
        x, before = b.op("Transpose", x, perm=[0, 3, 1, 2]), width
    x = b.linear(b.op("Flatten", b.op("GlobalAveragePool", x)), before, 1000)
    return b.model(floats("image", shape=("batch", *IMAGE)), floats(x, shape=("batch", 1000)))
