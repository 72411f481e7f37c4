"""One function for each command. A rewrite with no output keeps its model for as long as its result lives."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import cast

from ._arguments import Flag, Model, Path, Scratch
from ._process import in_notebook, run
from ._results import Error, Result


def _given(*models: Model | None) -> list[Model]:
    return [model for model in models if model is not None]


def _write(command: str, models: Sequence[Model], output: Path | None, flags: Mapping[str, Flag], name: str = "") -> Result:
    """A model that the command says no to must not pass for a good one, so here that raises."""
    keep = Scratch()
    if output is None and models and not flags.get("dry_run"):
        output = keep.place(name or f"{command}.onnx")
    result = run(command, models, {"output": output, **flags}, keep)
    if result.ok:
        return result
    if failure := result.get("failure"):
        raise Error(failure.code, f"{failure.message}\n\n{result}", result)
    raise Error("not-passed", f"the result of {command} does not pass:\n\n{result}", result)


def inspect(model: Model, **flags: Flag) -> Result:
    """Shows what is in a model: inputs, outputs, operators, weights and cost."""
    return run("inspect", [model], flags)


def compat(model: Model | None = None, **flags: Flag) -> Result:
    """Predicts where each node will run, as in compat("m.onnx", ep="qnn").targets[0].partitions."""
    return run("compat", _given(model), flags)


def check(model: Model | None = None, **flags: Flag) -> Result:
    """Lists a model's errors as findings. The result is false if there is one."""
    return run("check", _given(model), flags)


def diff(first: Model, second: Model | None = None, output: Path | None = None, **flags: Flag) -> Result:
    """Compares two models, with run=True by their results, or one on a provider and the CPU. True if they agree."""
    return run("diff", _given(first, second), {"output": output, **flags})


def view(model: Model, output: Path | None = None, **flags: Flag) -> Result:
    """Draws a model and where it will run. With no output, the page shows in the notebook or else in the browser."""
    if in_notebook():
        return _write("view", [model], output, flags, "view.html")
    return run("view", [model], {"output": output, **flags})


def fit(model: Model | None = None, output: Path | None = None, **flags: Flag) -> Result:
    """Rewrites a model until a provider takes it, as in fit("m.onnx", "npu.onnx", ep="qnn", dim={"batch": 1})."""
    return _write("fit", _given(model), output, flags)


def quantize(model: Model, output: Path | None = None, **flags: Flag) -> Result:
    """Quantizes a model for a provider, as in quantize("m.onnx", "int.onnx", ep="qnn", feed=[{"x": array}, ...])."""
    return _write("quantize", [model], output, flags)


def decoder(model: Model, output: Path | None = None, **flags: Flag) -> Result:
    """Gives a language model fixed shapes, as in decoder("m.onnx", "folder", context=1024)."""
    return _write("decoder", [model], output, flags, "decoder")


def compile(models: Model | Sequence[Model], output: Path | None = None, **flags: Flag) -> Result:
    """Compiles a model, or a list that shares weights, for a chip, as in compile("m.onnx", "ctx.onnx", ep="qnn", soc="SM8650")."""
    several = isinstance(models, Sequence) and not isinstance(models, (str, bytes))
    return _write("compile", cast("Sequence[Model]", models if several else [models]), output, flags)


def bench(model: Model, **flags: Flag) -> Result:
    """Times a model on this machine, and measures its memory."""
    return run("bench", [model], flags)


def reduce(model: Model, output: Path | None = None, **flags: Flag) -> Result:
    """Cuts a model that a provider fails on down to a small one with the same fault."""
    return _write("reduce", [model], output, flags)


def simplify(model: Model | None = None, output: Path | None = None, **flags: Flag) -> Result:
    """Folds constants and removes needless nodes, as in simplify(model_proto).load()."""
    return _write("simplify", _given(model), output, flags)


def convert(model: Model, output: Path | None = None, **flags: Flag) -> Result:
    """Changes a model's opset, precision or storage, as in convert("m.onnx", "half.onnx", fp16=True)."""
    return _write("convert", [model], output, flags)


def extract(model: Model, output: Path | None = None, **flags: Flag) -> Result:
    """Cuts a part out of a model, as in extract("m.onnx", outputs=["features"]), or splits it."""
    return _write("extract", [model], output, flags)


def merge(first: Model, second: Model, output: Path | None = None, **flags: Flag) -> Result:
    """Joins two models, as in merge("a.onnx", "b.onnx", join={"features": "x"})."""
    return _write("merge", [first, second], output, flags)


def edit(model: Model, output: Path | None = None, **flags: Flag) -> Result:
    """Makes small changes, in the order of the keywords, as in edit("m.onnx", rename={"x": "image"})."""
    return _write("edit", [model], output, flags)


def devices(**flags: Flag) -> Result:
    """Lists this machine's hardware, and the providers that can use it."""
    return run("devices", [], flags)


def resolve(model: Model | None = None, **flags: Flag) -> Result:
    """Chooses the provider and device that a model should run on."""
    return run("resolve", _given(model), flags)


def probe(**flags: Flag) -> Result:
    """Checks what onnxtool believes of a provider against the real one."""
    return run("probe", [], flags)


def version() -> Result:
    """Names this build, and the versions of ONNX and of the providers that it knows."""
    return run("version", [], {})
