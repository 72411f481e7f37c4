"""How each provider's release is installed and asked. To add a provider, add a row to PROVIDERS."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import standins

HERE = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Provider:
    # What pip installs for a version. Dependencies are not: numpy and onnx are those of the calling Python.
    packages: Callable[[str], list[str]] = lambda _: []
    # Whether npm installs them instead.
    npm: bool = False
    # Runs once after the install, with its folder.
    prepare: Callable[[Path], None] = lambda _: None
    # The files that this reads. When one changes, the release is installed again.
    prepared_from: tuple[Path, ...] = ()
    # The variables that it needs, in which {site} is that folder, and {version} the version.
    variables: dict[str, str] = field(default_factory=dict)
    # A module here whose describe(version, source) returns the whole profile. It runs with the release installed.
    table: str = ""
    # Whether that needs a copy of ONNX Runtime's source.
    reads_source: bool = False
    # The flags with which `onnxtool probe` asks it, or None if it cannot.
    probe: list[str] | None = None
    # Whether the version is that of the profile, and not of a library which the provider calls.
    names_profile: bool = True
    # The profile's file under internal/profile/data.
    file: str = "{name}/{version}.json"


PROVIDERS = {
    "cpu": Provider(lambda version: [f"onnxruntime=={version}"], table="cpu", probe=["--ep", "cpu"]),
    "cuda": Provider(
        lambda version: [f"onnxruntime-gpu=={version}"],
        prepare=standins.build,
        prepared_from=(HERE / "standins.c", HERE / "standins.py"),
        variables={"LD_LIBRARY_PATH": "{site}/standins"},
        table="cuda",
        probe=["--ep", "cuda"],
    ),
    "dml": Provider(table="dml", reads_source=True),
    "nv_tensorrt_rtx": Provider(
        lambda version: [f"tensorrt-rtx-cu13-{part}=={version}" for part in ("libs", "bindings")],
        probe=["--ep", "nv_tensorrt_rtx", "--judge", f"{sys.executable} {HERE}/tensorrt_parser.py"],
        names_profile=False,
    ),
    "openvino": Provider(
        lambda _: ["onnxruntime-openvino==1.24.1"],
        variables={"OPENVINO_RELEASE": "{version}"},
        probe=["--ep", "openvino:npu", "--timeout", "10m", "--judge", f"{sys.executable} {HERE.parent}/intel/npu_judge.py --seconds 120"],
        names_profile=False,
    ),
    "qnn": Provider(
        # 2.3 does not start on a later runtime.
        lambda version: [f"onnxruntime=={'1.24.4' if version.startswith('2.3.') else '1.29.0'}", f"onnxruntime-qnn=={version}"],
        probe=["--ep", "qnn"],
        file="qnn/npu-{version}.json",
    ),
    "webgpu": Provider(
        lambda version: ["onnxruntime==1.31.1", f"onnxruntime-ep-webgpu=={version}"],
        variables={
            "ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER": "1",
            "LD_LIBRARY_PATH": "/usr/lib/chromium",
            "VK_ICD_FILENAMES": "/usr/lib/chromium/vk_swiftshader_icd.json",
        },
        table="webgpu",
        reads_source=True,
        probe=["--ep", "webgpu"],
    ),
    "webnn": Provider(
        lambda version: [f"onnxruntime-web@{version}"],
        npm=True,
        variables={"ORT_WEB": "{site}/node_modules/onnxruntime-web"},
        probe=["--ep", "webnn", "--judge", f"node {HERE}/webnn.mjs"],
    ),
}
