"""The WebGPU provider's profile, from the kernels that the installed plugin registers. Of the source, only the C headers are read."""

from pathlib import Path

import onnxruntime
import onnxruntime_ep_webgpu
from kernel_table import (
    ABSENT,
    ON_DEVICE,
    Json,
    add_checks,
    alternatives,
    by_name,
    entries,
)
from plugin_kernels import Plugin

PROVIDER = "WebGpuExecutionProvider"
SWITCH = {"default": "0", "values": ["0", "1"]}
OPTIONS = {
    "enableInt64": SWITCH | {"doc": "adds int64 kernels, which compute in 32 bits"},
    "enableGraphCapture": SWITCH | {"doc": "adds the same kernels, and allows no copy to or from the CPU"},
    "preferredLayout": {"default": "NHWC", "values": ["NHWC", "NCHW"], "doc": "the layout of convolutions and pools"},
    "forceCpuNodeNames": {"default": "", "doc": "nodes to leave to the CPU, one a line"},
}
TRAITS = ON_DEVICE | {"capture_option": "enableGraphCapture"}
CHANNELS_LAST = {"nhwc": True, "nhwc_exempt": ["Resize", "InstanceNormalization", "GridSample"]}
CHECKS: dict[str, Json] = {
    "com.microsoft::Attention": {
        "inputs": {"3-4,6": ABSENT},
        "outputs": {"1": ABSENT},
        "attributes": {"past_present_share_buffer": [0]},
    },
}


def operators(plugin: Plugin) -> dict[str, Json]:
    plain = plugin.kernels(PROVIDER, {})
    ops, usual = entries(plain), by_name(plain)
    for option in "enableInt64", "enableGraphCapture":
        for name, kernels in by_name(plugin.kernels(PROVIDER, {option: "1"})).items():
            for rule in alternatives(kernels):
                if rule not in alternatives(usual[name]):
                    entry = ops[name]
                    if "any" not in entry:
                        entry["any"] = [{key: entry.pop(key) for key in ("opsets", "types")}]
                    entry["any"].append({"options": {option: ["1"]}} | rule)
    add_checks(ops, CHECKS)
    return ops


def describe(version: str, source: Path) -> Json:
    header: Json = {
        "ep": "webgpu",
        "devices": ["gpu"],
        "ep_version": version,
        "ort_version": onnxruntime.__version__,
        "evidence": "measured",
        "source": "The kernels that the plugin registers, checked by onnxtool probe. The adapter is taken to have float16.",
        "options": OPTIONS,
        "traits": TRAITS | CHANNELS_LAST,
        "variants": [{"if": {"options": {"preferredLayout": ["NCHW"]}}, "traits": TRAITS}],
        "every": {"predicates": ["webgpu-not-forced"]},
    }
    plugin = Plugin(onnxruntime_ep_webgpu.get_library_path(), source / "include/onnxruntime/core/session")
    return header | {"ops": operators(plugin)}
