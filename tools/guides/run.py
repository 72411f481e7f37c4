"""Runs the commands and the Python of manual pages as a reader would, each page in a new folder.

    python tools/guides/run.py README.md docs/guides/python.md

Blocks fenced as sh, console and python run in their order, and Python's share their variables. In a console block, "$ "
begins a command, and the lines below it must be in its output, in that order; "..." stands for any text. Lines that
install something are left out. A comment on the line before a block, which readers do not see, says more:

    <!-- not run: WHY -->
    <!-- exit status 1 -->      for the block's last command
    <!-- given: COMMAND -->     runs first, with $REPOSITORY set; it may stand anywhere
"""

import os
import pathlib
import re
import subprocess
import sys
import tempfile
import textwrap
import time
from collections.abc import Iterator
from typing import Any

PART = re.compile(
    r"<!-- given: (?P<given>(?s:.*?)) -->"
    r"|(?:<!-- (?P<note>not run: .*|exit status \d+) -->\s*?)?^(?P<indent> *)```(?P<kind>\w*)\n(?P<body>(?s:.*?))^(?P=indent)```",
    re.MULTILINE,
)
INSTALL = re.compile(r"(python3? -m |py -m |uv )?(pipx? install|tool install|venv)|go install|(\.|source) \S+/activate")


class Mismatch(Exception):
    pass


def commands(kind: str, body: str) -> Iterator[tuple[str, list[str]]]:
    """Yields each command, with the lines that the page shows of its output."""
    body = body.replace("\\\n", " ")
    if kind == "sh":
        yield from ((line, []) for line in body.splitlines() if line.strip() and not line.startswith("#"))
    else:
        for piece in re.split(r"^\$ ", body, flags=re.MULTILINE)[1:]:
            command, *shown = piece.splitlines()
            yield command, shown


def run(command: str, shown: list[str], status: int = 0) -> None:
    started = time.monotonic()
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
    )
    print(f"{time.monotonic() - started:5.1f} s  {' '.join(command.split())}", flush=True)
    if done.returncode != status:
        raise Mismatch(f"exit status {done.returncode}, and not {status}:\n{done.stdout}")
    rest = " ".join(done.stdout.split())
    for words in (" ".join(piece.split()) for line in shown for piece in line.split("...")):
        if words not in rest:
            raise Mismatch(f"the page shows {words!r}, but the output is:\n{done.stdout}")
        rest = rest[rest.index(words) + len(words) :]


def follow(page: pathlib.Path) -> None:
    text, blocks = page.read_text(encoding="utf-8"), 0
    variables: dict[str, Any] = {"__name__": "__main__"}
    for part in PART.finditer(text):
        note, line = part["note"] or "", text.count("\n", 0, part.start("given" if part["given"] else "body"))
        try:
            if part["given"]:
                run(part["given"], [])
            elif part["kind"] == "python" and not note.startswith("not run"):
                exec(compile("\n" * line + textwrap.dedent(part["body"]), page, "exec"), variables)  # noqa: S102
                blocks += 1
            elif part["kind"] in ("sh", "console") and not note.startswith("not run"):
                steps = [step for step in commands(part["kind"], textwrap.dedent(part["body"])) if not INSTALL.match(step[0])]
                for number, step in enumerate(steps, 1):
                    run(*step, int(note.split()[-1]) if note and number == len(steps) else 0)
                blocks += bool(steps)
        except Mismatch as mismatch:
            sys.exit(f"{page}:{line}: {mismatch}")
    if not blocks:
        sys.exit(f"{page} has nothing to run")
    print(f"{page.name}: {blocks} blocks ran")


def main() -> None:
    os.environ |= {"REPOSITORY": str(pathlib.Path(__file__).absolute().parents[2]), "BROWSER": "true"}
    for page in [pathlib.Path(name).absolute() for name in sys.argv[1:]]:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            follow(page)
            os.chdir(page.parent)


if __name__ == "__main__":
    main()
