"""Read the built-in profiles, and write one as its differences from another."""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from kernel_table import Json

DATA = Path(__file__).resolve().parents[2] / "internal/profile/data"
# The fields that a profile states even where they are those of the one that it extends.
IDENTITY = ("ep", "devices", "ep_version", "ort_version")


def numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))


def version_of(path: Path) -> str:
    return path.stem.rpartition("-")[2]


def sibling(path: Path, version: str) -> Path:
    return path.with_stem(path.stem.removesuffix(version_of(path)) + version)


def previous(path: Path) -> Path | None:
    """Return the newest profile of the same provider and device that is older."""
    older = [other for other in path.parent.glob(sibling(path, "[0-9]*").name) if numbers(version_of(other)) < numbers(version_of(path))]
    return max(older, key=lambda other: numbers(version_of(other)), default=None)


def single_ops(profile: Json) -> Json:
    return {name: entry for names, entry in profile.get("ops", {}).items() for name in names.split("|")}


def read(path: Path) -> Json:
    """Return a profile with all that it inherits, and an entry for each operator."""
    own: Json = json.loads(path.read_text())
    extended = own.pop("extends", None)
    base = read(sibling(path, extended.partition("@")[2])) if extended else {}
    ops = single_ops(base) | single_ops(own)
    return base | own | {"ops": {name: entry for name, entry in ops.items() if entry is not None}}


def differences(base: Json, wanted: Json) -> Json:
    """Return the fields and entries that turn one whole profile into another."""
    header = {key: value for key, value in wanted.items() if key != "ops" and base.get(key) != value}
    old, new = base.get("ops", {}), wanted["ops"]
    return header | {"ops": {name: new.get(name) for name in sorted(old | new) if old.get(name) != new.get(name)}}


def changes(base: Json, wanted: Json) -> Iterator[str]:
    """Yield the differences as the lines of a diff."""
    changed = differences(base, wanted)
    ops = changed.pop("ops")
    for old, new in (base, changed), (base.get("ops", {}), ops):
        for name, value in new.items():
            if name in old:
                yield f"- {name}: {json.dumps(old[name])}"
            if value is not None:
                yield f"+ {name}: {json.dumps(value)}"


def text(profile: Json, base: Json) -> str:
    """Return a file that extends base, if there is one, with a line for each entry under all names that share it."""
    header: Json = {"format": 1} | {key: profile[key] for key in IDENTITY}
    if base:
        header["extends"] = f"{base['ep']}@{base['ep_version']}"
    header |= differences(base, profile)
    names: dict[str, list[str]] = defaultdict(list)
    for name, entry in header.pop("ops").items():
        names[json.dumps(entry)].append(name)
    fields = [f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in header.items()]
    if lines := ",\n".join(f"    {json.dumps('|'.join(sharing))}: {entry}" for entry, sharing in names.items()):
        fields.append(f'  "ops": {{\n{lines}\n  }}')
    return "{\n" + ",\n".join(fields) + "\n}\n"
