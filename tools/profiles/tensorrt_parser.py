"""Ask TensorRT-RTX's ONNX parser which nodes it takes. It needs no GPU, and neither the provider nor the builder is asked.

The parser names one refusal at a time, so each stretch of nodes that is left is put to it again, as the provider does.
Paths of models come on the standard input, and each gets a line of JSON, as `onnxtool probe --judge` expects.

    python tools/profiles/update.py nv_tensorrt_rtx 1.7.1.116
    python tools/profiles/update.py nv_tensorrt_rtx 1.7.1.116 --run python tools/accuracy/tensorrt.py MODEL...
"""

import itertools
import json
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field

import onnx
import onnxruntime
import tensorrt_rtx_libs  # noqa: F401  It loads the libraries for the bindings.
from onnx import NodeProto, TensorProto

import tensorrt_rtx_bindings as trt  # isort: skip

# What the provider lets through to the parser: at the graph's edge, and within.
EDGE_TYPES = {TensorProto.DataType.Value(name) for name in ["FLOAT", "FLOAT16", "BFLOAT16", "BOOL", "INT4", "INT8", "UINT8", "INT32", "INT64", "FLOAT8E4M3FN"]}
INNER_TYPES = EDGE_TYPES | {TensorProto.DOUBLE, TensorProto.FLOAT4E2M1}

MISSING_PLUGIN = re.compile(r"plugin registry|failed to load \w+ plugin")

LOGGER = trt.Logger(trt.Logger.INTERNAL_ERROR)
BUILDER = trt.Builder(LOGGER)
trt.init_libnvinfer_plugins(LOGGER, "")


class NoVerdict(Exception):
    """The parser failed for want of a plugin or a driver, or the model does not tell it a type."""


class Stuck(Exception):
    """The parser failed without blaming a node. The provider asks again until it gives up, and then takes nothing."""


@dataclass
class Answer:
    partitions: list[list[NodeProto]] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def reads(node: NodeProto) -> Iterator[str]:
    """Yield the names that a node reads, in its subgraphs too."""
    yield from filter(None, node.input)
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from reads(inner)
        yield from (output.name for output in attribute.g.output)


def is_verdict(error: str) -> bool:
    """Tell a refusal from a fault of this machine. The parser adds a complaint about the driver to any error of its API."""
    before, driver, _ = error.partition("[checkMacros")
    return not MISSING_PLUGIN.search(before) and (not driver or "Error Code" in before)


class Model:
    def __init__(self, model: onnx.ModelProto, path: str):
        self.model, self.path, graph = model, path, model.graph
        self.constants = {tensor.name: tensor for tensor in graph.initializer}
        self.values = {value.name: value for value in (*graph.value_info, *graph.output, *graph.input)}
        self.outputs = {value.name for value in graph.output}

    def elem(self, name: str) -> int:
        if name in self.constants:
            return int(self.constants[name].data_type)
        return int(self.values[name].type.tensor_type.elem_type if name in self.values else TensorProto.UNDEFINED)

    def excerpt(self, nodes: list[NodeProto]) -> bytes:
        read = dict.fromkeys(name for node in nodes for name in reads(node))
        made = dict.fromkeys(name for node in nodes for name in node.output if name)
        known = self.values.keys() | {name for node in self.model.graph.node for name in node.output}
        inputs = [name for name in read if name in known and name not in made and name not in self.constants]
        outputs = [name for name in made if name in self.outputs or name not in read]
        if not all(map(self.elem, inputs)):
            raise NoVerdict("the type of a value between two partitions is not known")
        # Where inference knows no type of a result, it is as a rule that of the first input.
        guess = onnx.helper.make_tensor_type_proto(self.elem(nodes[-1].input[0]) if nodes[-1].input else TensorProto.FLOAT, None)
        graph = onnx.helper.make_graph(
            nodes,
            "excerpt",
            [self.values[name] for name in inputs],
            [self.values[name] if self.elem(name) else onnx.helper.make_value_info(name, guess) for name in outputs],
            [self.constants[name] for name in read if name in self.constants],
        )
        model = onnx.helper.make_model(graph, opset_imports=self.model.opset_import, ir_version=self.model.ir_version)
        return bytes(model.SerializeToString())

    def parse(self, nodes: list[NodeProto]) -> tuple[list[list[NodeProto]], list[str]]:
        """Return the stretches around what the parser refuses, and its errors."""
        network = BUILDER.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
        parser = trt.OnnxParser(network, LOGGER)
        data = self.excerpt(nodes)
        parser.supports_model_v2(data, self.path)
        errors = [parser.get_error(i) for i in range(parser.num_errors)]
        if not all(is_verdict(error.desc()) for error in errors):
            raise NoVerdict(errors[0].desc())
        stretches = [[nodes[i] for i in parser.get_subgraph_nodes(k)] for k in range(parser.num_subgraphs)]
        return stretches, [f"{error.node_operator()}: {error.desc()}" for error in errors]

    def divide(self, stretches: list[list[NodeProto]], answer: Answer) -> None:
        pending = stretches[::-1]
        while pending:
            nodes = pending.pop()
            parts, errors = self.parse(nodes)
            answer.errors += errors
            if not errors:
                answer.partitions.append(nodes)
            elif sum(map(len, parts)) == len(nodes):
                raise Stuck
            else:
                pending += parts[::-1]

    def can_merge(self, taken: list[NodeProto]) -> bool:
        """Report whether no path leaves the taken nodes and comes back."""
        made, outside = {name for node in taken for name in node.output if name}, set[str]()
        for node in self.model.graph.node:
            if made.isdisjoint(node.output):
                if any(name in made or name in outside for name in reads(node)):
                    outside.update(node.output)
            elif not outside.isdisjoint(reads(node)):
                return False
        return True

    def ask(self) -> Answer:
        def fits(names: Iterator[str], types: set[int]) -> bool:
            return all(self.elem(name) in types | {TensorProto.UNDEFINED} for name in names)

        answer, graph = Answer(), self.model.graph
        if not fits((value.name for value in (*graph.input, *graph.output) if value.name not in self.constants), EDGE_TYPES):
            return answer
        runs = itertools.groupby(graph.node, lambda node: fits(itertools.chain(node.input, node.output), INNER_TYPES))
        try:
            self.divide([list(run) for offered, run in runs if offered], answer)
        except Stuck:
            return Answer(errors=answer.errors)
        taken = [node for partition in answer.partitions for node in partition]
        if taken and self.can_merge(taken):
            answer.partitions = [taken]
        return answer


def loads_on_cpu(path: str) -> bool:
    try:
        onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    except Exception:  # noqa: BLE001  The runtime's errors have no common base.
        return False
    return True


def reply(path: str) -> dict[str, object]:
    model = onnx.shape_inference.infer_shapes(onnx.load(path))
    try:
        answer = Model(model, path).ask()
    except NoVerdict:
        return {"no_answer": True}
    taken = {node.name for partition in answer.partitions for node in partition}
    left = {node.name for node in model.graph.node} - taken
    if left and not loads_on_cpu(path):  # whether the CPU has what is left is no question for the parser
        return {"no_answer": True}
    return {"partitions": len(answer.partitions), "taken": sorted(taken), "left": sorted(left)}


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(reply(line.rstrip("\n"))), flush=True)
