"""What a command gives back."""

from __future__ import annotations

import html
import pathlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import onnx

_handed_out: set[object] = set()


class Record(dict[str, Any]):
    """An object of the command's JSON. It is a dict whose keys are attributes too."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"no field {name!r} among {', '.join(self)}") from None

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]

    @property
    def values(self) -> Any:
        """The field of this name, which a tensor has, or else dict's method."""
        return self.get("values", super().values)


class Result(Record):
    """A command's JSON document. It prints as the command's report, and stands for the model that was written."""

    ok: bool
    """False if the answer is no, as when a gate is missed or `check` finds an error. So is the result itself."""

    def __init__(self, document: Record, text: str, ok: bool, keep: object = None) -> None:
        super().__init__(document)
        self.ok, self._text, self._keep = ok, text.rstrip(), keep

    @property
    def paths(self) -> list[pathlib.Path]:
        """The models or pictures that were written, without their data files. Temporary ones then last until Python exits."""
        _handed_out.add(self._keep)
        return list(_written(self))

    def __fspath__(self) -> str:
        paths = list(_written(self))
        if not paths:
            raise Error("usage", "this result stands for no model, as nothing was written")
        if len(paths) > 1:
            raise Error("usage", f"{len(paths)} models were written; choose among the result's .paths")
        return str(paths[0])

    def load(self) -> onnx.ModelProto:
        """Returns the model that was written, with its weights. This needs the package onnx."""
        import onnx

        return onnx.load(self.__fspath__())

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        for path in _written(self):
            if path.suffix.lower() in (".html", ".htm", ".svg"):
                page = html.escape(path.read_text(encoding="utf-8"))
                style = "width: 100%; height: 720px; border: 1px solid #8886; resize: vertical"
                return f'<iframe title="onnxtool" sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'
        return f'<pre style="white-space: pre; overflow-x: auto">{html.escape(self._text)}</pre>'


def _written(part: object) -> Iterator[pathlib.Path]:
    """Every command describes a file that it writes in the same way, but in a place of its own."""
    if isinstance(part, list):
        for item in part:
            yield from _written(item)
    elif isinstance(part, dict):
        if part.get("dry_run") is False and "path" in part:
            yield pathlib.Path(part["path"])
        yield from _written(list(dict.values(part)))


class Error(Exception):
    """A command failed. `code` says how, and does not change between releases. `result` is what it had to say, if anything."""

    def __init__(self, code: str, message: str, result: Result | None = None) -> None:
        super().__init__(code, message)
        self.code, self.message, self.result = code, message, result

    def __str__(self) -> str:
        return self.message


class CommandWarning(UserWarning):
    """A warning that the command printed."""
