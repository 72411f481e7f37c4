"""The build backend for `pip install` from a checkout or a git URL. The release tool does the work."""

import pathlib
import platform
import shutil
import subprocess
import sys
import sysconfig


class UnsupportedOperation(Exception):
    """Front ends know this name, and go on to the wheel."""


def target() -> str:
    """Names this Python's platform. The command loads its runtime, so an emulated Python needs an emulated command."""
    machine = sysconfig.get_platform().removeprefix("win-") if sys.platform == "win32" else platform.machine()
    arch = {"x86_64": "amd64", "aarch64": "arm64"}.get(machine, machine)
    if sys.platform == "linux":
        return f"linux_{arch}" if platform.libc_ver()[0] == "glibc" else f"linux_{arch}_static"
    return f"{'windows' if sys.platform == 'win32' else sys.platform}_{arch}"


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    go = shutil.which("go")
    if not go:
        sys.exit("Building onnxtool needs Go 1.26 or later on PATH (https://go.dev/dl/). A wheel of a release needs none.")
    folder = str(pathlib.Path(wheel_directory).absolute())
    built = subprocess.run(
        [go, "run", "-C", "tools", "./release", "-wheel", folder, target()], stdout=subprocess.PIPE, text=True, check=False
    )
    if built.returncode != 0:
        sys.exit("Go could not build onnxtool; its messages are above.")
    return built.stdout.strip()


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    raise UnsupportedOperation("the repository is the source distribution; build a wheel from it")
