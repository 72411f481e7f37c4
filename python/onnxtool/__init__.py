"""Learn where ONNX Runtime will run a model, and rewrite it until the NPU or GPU takes it.

Each function runs the command of its name, and its keywords are that command's flags:

    report = onnxtool.compat("model.onnx", ep="qnn", dim={"batch": 1})
    print(report, report.targets[0].partitions)

`onnxtool COMMAND --help` lists them.
"""

from ._arguments import Flag, Model
from ._commands import (
    bench,
    check,
    compat,
    compile,
    convert,
    decoder,
    devices,
    diff,
    edit,
    extract,
    fit,
    inspect,
    merge,
    probe,
    quantize,
    reduce,
    resolve,
    simplify,
    version,
    view,
)
from ._results import CommandWarning, Error, Record, Result
from ._session import session

__version__ = "0+source"  # a wheel has its own here

__all__ = [
    "CommandWarning",
    "Error",
    "Flag",
    "Model",
    "Record",
    "Result",
    "bench",
    "check",
    "compat",
    "compile",
    "convert",
    "decoder",
    "devices",
    "diff",
    "edit",
    "extract",
    "fit",
    "inspect",
    "merge",
    "probe",
    "quantize",
    "reduce",
    "resolve",
    "session",
    "simplify",
    "version",
    "view",
]
