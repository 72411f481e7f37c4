"""Finds the command, and runs it."""

from __future__ import annotations

import functools
import importlib.util
import json
import os
import pathlib
import shutil
import subprocess
import sys
import warnings
from collections.abc import Mapping, Sequence
from typing import IO

from ._arguments import Flag, Model, Scratch, flag_words, model_path
from ._results import CommandWarning, Error, Record, Result

_CLEAR_LINE = b"\r\x1b[K"


@functools.cache
def executable() -> str:
    package = pathlib.Path(__file__).parent
    # The first is where a wheel has it on Windows, the second where `pip install --target` puts it.
    for path in (package / "onnxtool.exe", package.parent / "bin" / "onnxtool"):
        if path.is_file():
            return str(path)
    from importlib import metadata  # slow to import

    for wheel in metadata.distributions(name="onnxfit", path=[str(package.parent)]):
        for file in wheel.files or []:
            if file.name == "onnxtool" and os.path.isfile(str(file.locate())):
                return os.path.realpath(str(file.locate()))
    if found := shutil.which("onnxtool"):
        return found
    raise Error("not-found", "the command onnxtool is neither with this module nor on PATH; install the wheel again")


def environment() -> dict[str, str]:
    """Has the command use the ONNX Runtime that this Python would import, unless the user names another."""
    variables = dict(os.environ)
    runtime = importlib.util.find_spec("onnxruntime")
    if runtime and runtime.origin and not variables.get("ONNXTOOL_ORT_LIB"):
        folder = pathlib.Path(runtime.origin).parent / "capi"
        if any(folder.glob("libonnxruntime.*")) or (folder / "onnxruntime.dll").exists():
            variables["ONNXTOOL_ORT_LIB"] = str(folder)
    return variables


def in_notebook() -> bool:
    return any(name in sys.modules for name in ("ipykernel", "marimo"))


def run(command: str, models: Sequence[Model], flags: Mapping[str, Flag], keep: Scratch | None = None) -> Result:
    """Runs a command, and raises what it reports as an error. The result holds on to keep."""
    scratch = Scratch()
    saved, printed = scratch.place("result.json"), scratch.place("report.txt")
    line = [executable(), command, *flag_words(flags, scratch), f"--save-json={saved}", "--"]
    line += [model_path(model, scratch) for model in models]
    with printed.open("wb") as stdout:
        status, log = _call(line, stdout)

    def tidy(text: str) -> str:
        return text.replace(scratch.folder + os.sep, "")

    for entry in log:
        if entry.startswith("warning: "):
            warnings.warn(tidy(entry.removeprefix("warning: ")), CommandWarning, stacklevel=_depth())
    documents = [json.loads(text, object_hook=Record) for text in saved.read_bytes().splitlines()] if saved.exists() else []
    if not documents or status not in (0, 1, 2):
        refused = status == 2 and not saved.exists() and bool(log) and log[-1].startswith("onnxtool: ")
        message = "\n".join(log).removeprefix("onnxtool: ") or f"{command} gave no result, and exit status {status}"
        raise Error("usage" if refused else "failed", tidy(message))
    result = Result(documents[-1], tidy(printed.read_text(encoding="utf-8", errors="replace")), status == 0, keep)
    if "error" in result:
        raise Error(result.error.code, tidy(f"{result.error.message}\n{result}".rstrip()), result)
    if len(documents) > 1:
        raise Error("usage", f"the pattern matches {len(documents)} models; call {command} once for each")
    return result


def _depth() -> int:
    """Returns the stack level, for our caller, of the user's own line."""
    frame, level = sys._getframe(1), 1
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    return level


def _call(line: list[str], stdout: IO[bytes]) -> tuple[int, list[str]]:
    watched = in_notebook() or bool(sys.stderr and sys.stderr.isatty())
    variables = {"ONNXTOOL_PROGRESS": "1" if watched else "0", **environment()}
    with subprocess.Popen(line, bufsize=0, stdin=subprocess.DEVNULL, stdout=stdout, stderr=subprocess.PIPE, env=variables) as process:
        assert process.stderr
        try:
            log = _follow(process.stderr)
        except BaseException:
            try:
                process.wait(2)  # an interrupt has usually reached it too
            except subprocess.TimeoutExpired:
                process.terminate()
                process.wait()
            raise
    return process.returncode, log


def _follow(stderr: IO[bytes]) -> list[str]:
    """Returns the lines that the command logs, and meanwhile shows its line of progress, without escape codes."""
    log, rest, shown = [], b"", ""
    while chunk := stderr.read(1 << 16):
        *lines, rest = (rest + chunk).split(b"\n")
        log += [line.rpartition(_CLEAR_LINE)[2].decode(errors="replace") for line in lines]
        _, cleared, after = rest.rpartition(_CLEAR_LINE)
        rest, progress = cleared + after, after.decode(errors="replace") if cleared else ""
        if progress != shown:
            print(f"\r{' ' * len(shown)}\r{progress}", end="", file=sys.stderr, flush=True)
            shown = progress
    return log
