"""Install a provider's release, ask it, and print the changes that its profile needs.

A provider with a table of kernels is asked for that first. Then `onnxtool probe` puts small models to it, and prints where the
profile is still wrong; for a provider without a table, with entries that would mend it.
The exit status is 1 if anything needs to change.

    python tools/profiles/update.py cuda 1.32.0 --write
    python tools/profiles/update.py qnn 2.7.0 --probe '--op Gather,Resize'
    python tools/profiles/update.py cuda 1.32.0 --run onnxtool compat --ep cuda --live model.onnx
"""

import argparse
import importlib
import json
import multiprocessing
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import zlib
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import stored
from kernel_table import Json
from providers import PROVIDERS, Provider

ROOT = Path(__file__).resolve().parents[2]
DISAGREES = 1  # the exit status of onnxtool probe
CACHE = Path(os.environ.get("CACHE") or Path.home() / ".cache/onnxtool-ci") / "releases"


def install(provider: Provider, packages: list[str], site: Path) -> None:
    stamp = site / "installed"
    wanted = " ".join(packages + [str(zlib.crc32(path.read_bytes())) for path in provider.prepared_from])
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print("installing", *packages, file=sys.stderr)
    shutil.rmtree(site, ignore_errors=True)
    quietly = ["--quiet", "--disable-pip-version-check", "--no-cache-dir", "--no-compile"]
    pip = [sys.executable, "-m", "pip", "install", *quietly, "--no-deps", "--target"]
    npm = ["npm", "install", "--silent", "--no-audit", "--ignore-scripts", "--prefix"]
    subprocess.run([*(npm if provider.npm else pip), site, *packages], check=True)
    provider.prepare(site)
    stamp.write_text(wanted)


def activate(provider: Provider, site: Path, version: str) -> None:
    """Have the programs that this one starts use the release in site."""
    sys.path.insert(0, str(site))
    os.environ.update(PYTHONPATH=str(site), ORT_DISABLE_TELEMETRY="1")
    os.environ.update({name: value.format(site=site, version=version) for name, value in provider.variables.items()})
    if (site / "onnxruntime").is_dir():
        os.environ["ONNXTOOL_ORT_LIB"] = str(site)
    if plugins := list(site.glob("onnxruntime_*/**/libonnxruntime_providers_*.so")):
        os.environ["ONNXTOOL_EP_LIB"] = os.pathsep.join(map(str, plugins))


def describe(module: str, version: str, source: Path | None) -> Json:
    profile: Json = importlib.import_module(module).describe(version, source)
    return profile


def ask_table(provider: Provider, path: Path, source: Path | None, draft: Path) -> bool:
    """Write the profile that the release's table gives to draft, and report whether it differs from ours."""
    # The loader reads its variables only when a process starts.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
        wanted = child.submit(describe, provider.table, stored.version_of(path), source).result()
    older = stored.previous(path)
    base = stored.read(older) if older else {}
    lines = list(stored.changes(stored.read(path) if path.exists() else base, wanted))
    print("\n".join(lines) or f"The table of kernels agrees with {path.relative_to(ROOT)}.", flush=True)
    draft.write_text(stored.text(wanted, base))
    return bool(lines)


def probe(*flags: str | Path) -> bool:
    """Print the cases on which the release disagrees with the profile, and report whether the command says so."""
    with tempfile.TemporaryDirectory() as scratch:
        onnxtool = os.environ.get("ONNXTOOL") or Path(scratch, "onnxtool")
        if "ONNXTOOL" not in os.environ:
            subprocess.run(["go", "build", "-C", ROOT, "-o", onnxtool, "./cmd/onnxtool"], check=True)
        result = subprocess.run([onnxtool, "probe", *flags], check=False)
    if result.returncode != DISAGREES:
        result.check_returncode()
    return result.returncode == DISAGREES


def learn(flags: list[str], learnt: Path) -> bool:
    """Probe, print the entries that would mend the profile, and report whether there are any."""
    probe(*flags, "-o", learnt)
    entries = json.loads(learnt.read_text()).get("ops", {}) if learnt.exists() else {}
    for names, entry in entries.items():
        print(f"+ {names}: {json.dumps(entry)}")
    return bool(entries)


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("provider", choices=PROVIDERS)
    parser.add_argument("version", help="the provider's version, such as 1.32.0")
    parser.add_argument("--write", action="store_true", help="store the profile that the table of kernels gives")
    parser.add_argument("--probe", default="--sample 400", metavar="FLAGS", help="the cases to probe, or '' for none (default: %(default)s)")
    parser.add_argument("--source", type=Path, help="a copy of ONNX Runtime's source, for dml and webgpu")
    parser.add_argument("--cache", type=Path, default=CACHE, help="where releases are kept (default: %(default)s)")
    parser.add_argument("--run", nargs=argparse.REMAINDER, help="only install the release, and run this command with it")
    given = parser.parse_args()
    if not all(part.isdigit() for part in given.version.split(".")):
        parser.error(f"{given.version!r} is no version; write it as in 1.32.0")
    if PROVIDERS[given.provider].reads_source and not given.source and not given.run:
        parser.error(f"{given.provider} needs --source")
    if given.source and not given.source.is_dir():
        parser.error(f"--source {given.source}: there is no such folder")
    if given.run == []:
        parser.error("--run needs a command")
    if given.run and not shutil.which(given.run[0]):
        parser.error(f"--run: there is no command {given.run[0]}")
    if given.write and not PROVIDERS[given.provider].table:
        parser.error(f"{given.provider} has no table of kernels, so its profile is written by hand")
    return given


def main(given: argparse.Namespace) -> bool:
    provider: Provider = PROVIDERS[given.provider]
    if packages := provider.packages(given.version):
        site = given.cache.resolve() / f"{given.provider}-{given.version}"
        install(provider, packages, site)
        activate(provider, site, given.version)
    if given.run:
        os.execvp(given.run[0], given.run)
    path = stored.DATA / provider.file.format(name=given.provider, version=given.version)
    flags = [*provider.probe, *shlex.split(given.probe)] if provider.probe and given.probe else []
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch, "draft.json")
        if not provider.table:
            version = ["--ep-version", given.version] if provider.names_profile else []
            return bool(flags) and learn([*flags, *version], draft)
        differs = ask_table(provider, path, given.source, draft)
        if given.write:
            shutil.copyfile(draft, path)
        disagrees = bool(flags) and probe(*flags, "--profile", draft)
        return disagrees or differs and not given.write


if __name__ == "__main__":
    try:
        sys.exit(main(arguments()))
    except subprocess.CalledProcessError as error:
        print(f"{shlex.join(map(str, error.cmd))} failed", file=sys.stderr)
        sys.exit(2)
    except (OSError, RuntimeError) as error:  # Python's own status would say that the profile needs to change
        print(error, file=sys.stderr)
        sys.exit(2)
