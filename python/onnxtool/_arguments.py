"""Turns Python's values into the words of a command line, and into files where they need one."""

from __future__ import annotations

import datetime
import itertools
import numbers
import os
import pathlib
import shutil
import tempfile
import weakref
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Protocol, TypeAlias

from ._results import Error


class _Message(Protocol):
    def SerializeToString(self) -> bytes: ...


class _Array(Protocol):
    def __array__(self) -> Any: ...


Path: TypeAlias = "str | os.PathLike[str]"

Model: TypeAlias = "Path | _Message | bytes"
"""A path, an onnx.ModelProto, its bytes, or the result of a rewrite."""

Flag: TypeAlias = "Model | float | datetime.timedelta | _Array | Mapping[Any, Any] | Iterable[Any] | None"
"""A flag's value. True sets a switch, a list repeats the flag, and a dict gives it each NAME=VALUE."""

_DURATIONS = ("timeout", "duration", "time_limit")


class Scratch:
    """A temporary folder, made when it is first needed, that lasts as long as this object."""

    def __init__(self) -> None:
        self.folder = ""

    def place(self, name: str) -> pathlib.Path:
        """Returns a path that is not yet taken."""
        if not self.folder:
            self.folder = tempfile.mkdtemp(prefix="onnxtool-")
            weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)
        first = pathlib.Path(self.folder, name)
        others = (first.with_stem(f"{first.stem}{number}") for number in itertools.count(2))
        return next(path for path in itertools.chain([first], others) if not path.exists())


def model_path(model: Model, scratch: Scratch) -> str:
    if isinstance(model, (str, os.PathLike)):
        return os.fspath(model)
    if not isinstance(model, bytes):
        if not hasattr(model, "SerializeToString"):
            raise TypeError(f"a model is a path, an onnx.ModelProto or its bytes, not a {type(model).__name__}")
        try:
            model = model.SerializeToString()
        except Exception as error:  # each implementation of protobuf has its own
            advice = "if it reaches 2 GiB, pass the path of onnx.save(model, path, save_as_external_data=True)"
            raise Error("usage", f"the model cannot be serialised ({error}); {advice}") from error
    path = scratch.place("model.onnx")
    path.write_bytes(model)
    return str(path)


def flag_words(flags: Mapping[str, Flag], scratch: Scratch) -> Iterator[str]:
    for name, value in flags.items():
        flag = "--" + name.replace("_", "-")
        if name in ("format", "save_json", "help"):
            raise Error("usage", f"{flag} is for the command line; a result is both the report and its JSON")
        if name == "ort_version" and isinstance(value, float):
            raise Error("usage", 'give ort_version as a string, such as "1.30": as a number, that is 1.3')
        if value is True:
            yield flag
        elif name in _DURATIONS and isinstance(value, (int, float)):
            yield f"{flag}={value:f}s"
        elif value is not None and value is not False:
            yield from (f"{flag}={word}" for word in (_feeds if name == "feed" else _words)(value, scratch))


def _is_path(value: object) -> bool:
    return isinstance(value, (str, os.PathLike))


def _is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not (_is_path(value) or isinstance(value, bytes) or hasattr(value, "__array__"))


def _words(value: Any, scratch: Scratch) -> list[str]:
    if not _is_list(value):
        return [_word(value, scratch)]
    if isinstance(value, Mapping):
        return [f"{key}={_word(item, scratch)}" for key, item in value.items()]
    return [word for item in value for word in _words(item, scratch)]


def _word(value: Any, scratch: Scratch) -> str:
    if isinstance(value, numbers.Number):
        return str(int(value) if isinstance(value, bool) else value)
    if isinstance(value, datetime.timedelta):
        return f"{value.total_seconds():f}s"
    if _is_list(value):
        return ",".join(_word(item, scratch) for item in value)
    if hasattr(value, "__array__"):
        path = scratch.place("array.npy")
        with path.open("wb") as file:
            _write_array(file, value)
        return str(path)
    return model_path(value, scratch)


def _feeds(feed: Any, scratch: Scratch) -> list[str]:
    """Writes samples one at a time, so that they may come from a generator."""
    words, folder = [], scratch.place("samples")
    for number, sample in enumerate(feed if _is_list(feed) and not isinstance(feed, Mapping) else [feed]):
        if _is_path(sample) or isinstance(sample, Mapping) and any(map(_is_path, sample.values())):
            words += _words(sample, scratch)
            continue
        if not isinstance(sample, Mapping) and not hasattr(sample, "__array__"):
            raise TypeError(f"a sample is an array, or a dict of arrays by input name, not a {type(sample).__name__}")
        if not folder.exists():
            folder.mkdir()
            words.append(str(folder))
        with zipfile.ZipFile(folder / f"{number}.npz", "w") as archive:  # numpy.savez reserves some names
            for name, array in sample.items() if isinstance(sample, Mapping) else [("input_0", sample)]:
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    _write_array(member, array)
    if not words:
        raise Error("usage", "feed holds no sample; a generator can be used only once")
    return words


def _write_array(file: Any, array: Any) -> None:
    import numpy

    numpy.save(file, numpy.asarray(array), allow_pickle=False)
