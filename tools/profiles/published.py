"""Read kernels from a copy of ONNX Runtime's source: its published table, and the registrations behind it."""

import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from kernel_table import OPEN_END, Kernel, type_name

DOMAINS = {"kOnnxDomain": "", "kMSDomain": "com.microsoft"}
REGISTRATION = re.compile(r"ONNX_OPERATOR_\w*KERNEL_EX\(\s*(\w+)\s*,\s*(\w+)([^;]*?)(?=;|ONNX_OPERATOR_|\Z)")
HOST_OPERAND = re.compile(r"(In|Out)putMemoryType\(\s*(?:\w+::)*OrtMemTypeCPU\w+\s*,\s*(?:\w+::)*(\w+)\s*\)")


def table(source: Path, provider: str) -> list[Kernel]:
    """Return a provider's part of docs/OperatorKernels.md."""
    text = (source / "docs/OperatorKernels.md").read_text()
    section = text.split(f"## Operators implemented by {provider}")[1].split("\n## ")[0]
    kernels, domain, op = [], "", ""
    for line in section.splitlines():
        if heading := re.search(r"Operator Domain:\*\* \*([\w.]+)\*", line):
            domain = "" if heading[1] == "ai.onnx" else heading[1]
        elif row := re.fullmatch(r"\|(\w*)\|.*\|\[?(\d+)(?:, (\d+)\]|(\+))?\|(.*)\|", line):
            op = row[1] or op
            last = OPEN_END if row[4] else int(row[3] or row[2])
            for choice in re.split(r"<br/?>\s*or\s*<br/?>", row[5]):
                variables = re.findall(r"\*\*(\w+)\*\* = ([^<]*)", choice)
                types = {name: frozenset(map(type_name, allowed.strip().split(", "))) for name, allowed in variables}
                kernels.append(Kernel(domain, op, int(row[2]), last, types))
    return kernels


def expanded(path: Path) -> str:
    """Return a file with its own macros written out, by the C preprocessor."""
    text = re.sub(r"^\s*#\s*(include|error)\b.*", "", path.read_text(), flags=re.MULTILINE)
    return subprocess.run(["cpp", "-P", "-w"], input=text, capture_output=True, text=True, check=True).stdout


def position(word: str, path: Path, text: str) -> int:
    """Return the value of a number, or of a constant of the file or a header beside it."""
    if word.isdigit():
        return int(word)
    for scope in [text, *(header.read_text() for header in sorted(path.parent.glob("*.h")))]:
        if found := re.search(rf"\b{word}\s*=\s*(\d+)", scope):
            return int(found[1])
    raise ValueError(f"{path}: the value of {word} is not known")


def host_operands(folders: list[Path]) -> Iterator[Kernel]:
    """Yield the kernels that the files register, with only their names and the operands in host memory."""
    for path in sorted(path for folder in folders for path in folder.rglob("*.c[cp]*")):
        # The QOrdered operators name their inputs by an enum without values, and no exporter writes them.
        if "putMemoryType" not in path.read_text() or "qordered" in path.name:
            continue
        text = expanded(path)
        for op, domain, definition in REGISTRATION.findall(text):
            kernel = Kernel(DOMAINS.get(domain, domain), op)
            for side, word in HOST_OPERAND.findall(definition):
                (kernel.host_inputs if side == "In" else kernel.host_outputs).add(position(word, path, text))
            yield kernel


def add_host_operands(kernels: list[Kernel], registered: list[Kernel]) -> None:
    by_name = {kernel.name: kernel for kernel in kernels}
    for other in registered:
        if kernel := by_name.get(other.name):
            kernel.host_inputs |= other.host_inputs
            kernel.host_outputs |= other.host_outputs
