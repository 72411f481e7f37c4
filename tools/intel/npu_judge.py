"""Ask ONNX Runtime's OpenVINO provider and the compiler of Intel's NPU about models, on Linux and without the chip.

The provider is the real one, and is shown a device NPU (npu_device.cc). Each partition that it compiles for that
device goes to the compiler in OpenVINO's Windows wheel, under Wine (npu_compiler.py). Needs onnxruntime-openvino,
c++, wine and micromamba. Reads the path of a model from each line, and answers as `onnxtool probe --judge` wants it.
"""

import argparse
import ctypes
import hashlib
import importlib.util
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import IO, Any

import numpy as np
from npu_compiler import VERDICT

Json = dict[str, Any]

HERE = Path(__file__).parent
PROVIDER = "OpenVINOExecutionProvider"
UNREADABLE = "OpenVINO cannot read a partition"
# Wine's own C++ library lacks what OpenVINO needs; the Windows Python brings Microsoft's.
OVERRIDES = "mscoree=;mshtml=;msvcp140,msvcp140_1,msvcp140_2,vcruntime140,vcruntime140_1=n;winedbg.exe=d"
# What the runtime appends to the name of a node that it makes anew.
RENAMED = re.compile(r"(_token_\d+|_new_reshape|/duplicated|/\w+Fusion/?)+$")


def install(target: Path, *command: str | Path) -> Path:
    """Run a command whose last argument is what it makes, unless that is there from a run that has ended well."""
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as folder:
            subprocess.run([*command, Path(folder, target.name)], check=True, stdin=subprocess.DEVNULL, stdout=sys.stderr)
            Path(folder, target.name).rename(target)
    return target


class Compiler:
    """One Wine process for all partitions, started again after a crash."""

    def __init__(self, cache: Path, version: str, platform: str, seconds: float) -> None:
        python = install(
            cache / "windows-python", "micromamba", "create", "--yes", "--quiet", "--no-pyc", "--platform", "win-64",
            "--channel", "conda-forge", "python=3.11", "--prefix")
        wheel = install(
            cache / f"openvino-windows-{version}", sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile",
            "--platform", "win_amd64", "--python-version", "3.11", f"openvino=={version}", "--target")
        self.command: list[str | Path] = ["wine", python / "python.exe", "-S", HERE / "npu_compiler.py", f"Z:{wheel}/openvino/libs", platform]
        self.environment = {"WINEPREFIX": str(cache / "wine"), **os.environ, "WINEDEBUG": "-all", "WINEDLLOVERRIDES": OVERRIDES}
        self.seconds = seconds
        self.process: subprocess.Popen[str] | None = None

    def start(self) -> subprocess.Popen[str]:
        # Wine's services would hold on to the pipes of the program that starts them, and hide its end.
        quiet = subprocess.DEVNULL
        subprocess.run(["wine", "cmd", "/c", "exit"], env=self.environment, stdin=quiet, stdout=quiet, stderr=quiet, check=True)
        process = subprocess.Popen(
            self.command, env=self.environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
            text=True, errors="replace")
        assert process.stdout
        error, log = read_verdict(process.stdout)
        if error is None:
            print(f"the compiler does not start: {log}", file=sys.stderr)
            os._exit(1)  # an exception would be lost in the provider's call
        return process

    def compile(self, partition: Path) -> str:
        """Return why the compiler fails, or nothing."""
        process = self.process = self.process or self.start()
        assert process.stdin and process.stdout
        print(f"Z:{partition}", file=process.stdin, flush=True)
        limit = threading.Timer(self.seconds, process.kill)
        limit.start()
        error, log = read_verdict(process.stdout)
        limit.cancel()
        if error is None:
            self.process = None
            return f"{'it hangs' if process.wait() < 0 else 'it crashes'}: {' '.join(log.split())[-300:]}"
        return error and explain(error, log)


def read_verdict(lines: IO[str]) -> tuple[str | None, str]:
    """Return the compiler's error, or None if it has ended, and what it has logged."""
    log = ""
    for line in lines:
        if line.startswith(VERDICT.lstrip()):
            return json.loads(line.removeprefix(VERDICT.lstrip())), log
        log += line
    return None, log


def explain(error: str, log: str) -> str:
    """The first error in the log tells more than the last, which is all that the exception has."""
    logged = re.search(r"\[ERROR\] \S+ \[\S+\] (.*)", log)
    last = re.split(r"Compiler returned msg:|Exception from \S+", error)[-1]
    return " ".join(f"{logged[1][:400] if logged else ''} | {last[:300]}".split())


class Provider:
    def __init__(self, cache: Path, compiler: Compiler, partition: Path) -> None:
        spec = importlib.util.find_spec("onnxruntime")
        assert spec and spec.origin, "install onnxruntime-openvino"
        libraries, source = Path(spec.origin).parent / "capi", HERE / "npu_device.cc"
        stamp = hashlib.sha256(source.read_bytes() + bytes(libraries)).hexdigest()[:8]
        library = install(
            cache / f"npu-device-{stamp}.so", "c++", "-std=c++17", "-shared", "-fPIC", source,
            f"-L{libraries}", f"-Wl,-rpath,{libraries},--disable-new-dtags", "-lopenvino", "-o")
        self.errors: list[str] = []  # of each partition of the model

        def verdict() -> bool:
            self.errors.append(compiler.compile(partition))
            return not self.errors[-1]

        device = ctypes.CDLL(str(library), ctypes.RTLD_GLOBAL)
        self.path, self.callback = bytes(partition), ctypes.CFUNCTYPE(ctypes.c_bool)(verdict)
        ctypes.c_char_p.in_dll(device, "npu_partition_path").value = self.path
        ctypes.c_void_p.in_dll(device, "npu_verdict").value = ctypes.cast(self.callback, ctypes.c_void_p).value
        self.ort = importlib.import_module("onnxruntime")
        self.ort.set_default_logger_severity(4)

    def ask(self, model: str) -> Json:
        self.errors.clear()
        options = self.ort.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
        try:
            session = self.ort.InferenceSession(model, options, [(PROVIDER, {"device_type": "NPU"})], enable_fallback=False)
        except Exception as error:  # noqa: BLE001 - the runtime's errors share no narrower base
            return self.failure(str(error))
        record = session.get_provider_graph_assignment_info()
        answer: Json = {"partitions": sum(entry.ep_name == PROVIDER for entry in record), "taken": [], "left": []}
        for entry in record:
            answer["taken" if entry.ep_name == PROVIDER else "left"] += (RENAMED.sub("", node.name) for node in entry.get_nodes())
        if not any(self.errors) and len(self.errors) < answer["partitions"]:  # those with free dims are compiled for the sizes of each run
            try:
                session.run(None, {value.name: sample(value.type, value.shape) for value in session.get_inputs()})
            except Exception as error:  # noqa: BLE001
                if not any(self.errors):
                    print(f"{model} does not run on made-up inputs: {str(error).strip()[-200:]}", file=sys.stderr)
                    return {"no_answer": True}
        return self.failure("") if any(self.errors) else answer

    def failure(self, message: str) -> Json:
        if any(self.errors):
            return {"fallback": max(self.errors)}
        if UNREADABLE in message:
            return {"failure": UNREADABLE}
        if "intel_cpu" in message:  # the stand-in for the chip, which says nothing about the chip
            return {"no_answer": True}
        return {"failure": " ".join(message.split())}


def sample(kind: str, shape: list[int | str | None]) -> Any:
    element = kind.removeprefix("tensor(").removesuffix(")")
    free = 64 if len(shape) > 3 else 16
    return np.ones([dim if isinstance(dim, int) else free if axis else 1 for axis, dim in enumerate(shape)], {"float": "float32"}.get(element, element))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--platform", default="4000", help="3720, 4000, 5010, 5020 or 6010")
    parser.add_argument("--openvino", default=os.environ.get("OPENVINO_RELEASE", "2026.5.1"), help="the release whose compiler is asked")
    parser.add_argument("--seconds", type=float, default=600, help="after which the compiler is taken to hang")
    parser.add_argument("--cache", type=Path, default=os.environ.get("CACHE", Path.home() / ".cache/onnxtool-ci"), help="for what it installs")
    arguments = parser.parse_args()
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # the libraries print
    cache = arguments.cache.resolve()
    with tempfile.TemporaryDirectory() as folder:
        provider = Provider(cache, Compiler(cache, arguments.openvino, arguments.platform, arguments.seconds), Path(folder, "partition.xml"))
        for line in sys.stdin:
            print(json.dumps(provider.ask(line.strip())), file=answers, flush=True)


if __name__ == "__main__":
    main()
