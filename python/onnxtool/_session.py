"""Opens a model in ONNX Runtime, where `resolve` says that it should run."""

from __future__ import annotations

import pathlib
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ._arguments import Flag, Model, Scratch, model_path
from ._process import run
from ._results import Error, Record

if TYPE_CHECKING:
    import onnxruntime


def session(
    model: Model, options: onnxruntime.SessionOptions | None = None, *, dim: Mapping[str, int] | None = None, **flags: Flag
) -> onnxruntime.InferenceSession:
    """Opens a model on the device that suits it, with the provider's options that the prediction assumed.

    The flags are those of `resolve`: ep="qnn" prefers a provider, and strict=True raises instead of falling back to the CPU.
    The provider is added to options, which therefore serve one session.
    """
    for name in ("shape", "host", "ort_lib"):
        if name in flags:
            raise Error("usage", f"a session cannot take {name}; it runs here, in this Python, with the model's shapes or dim")
    try:
        import onnxruntime
    except ImportError as error:
        raise Error("no-runtime", f"a session needs ONNX Runtime ({error}): pip install onnxruntime") from error
    scratch = Scratch()
    path = model_path(model, scratch)
    choice = run("resolve", [path], {"dim": dim, **flags})
    if not choice.ok:
        raise Error("no-target", str(choice), choice)
    if "providers" not in choice:
        raise Error("no-target", f"no provider can use the {choice.device}", choice)

    if options is None:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3  # errors: it warns even of the nodes that a provider leaves to the CPU by design
    for name, size in (dim or {}).items():
        options.add_free_dimension_override_by_name(name, size)
    built_in = _add_providers(onnxruntime, options, choice.providers, choice.device)
    opened = onnxruntime.InferenceSession(path, options, providers=built_in, enable_fallback=False)
    if choice.providers and choice.providers[0].full_name not in opened.get_providers():
        raise Error("no-provider", f"{choice.ep} did not start in this Python; ONNX Runtime's log says why", choice)
    opened._onnxtool_files = (model, scratch)  # the runtime may map them, or open them again
    return opened


def _add_providers(runtime: Any, options: Any, providers: list[Record], kind: str) -> list[tuple[str, Record]] | None:
    """Returns the providers for the session's constructor, or None if options has them: it takes one or the other."""
    devices = [_plugin_device(runtime, provider, kind) for provider in providers]
    if any(provider.name in ("cuda", "tensorrt") for provider in providers):
        runtime.preload_dlls()  # those of NVIDIA's Python packages
    if not any(devices):
        return [*((provider.full_name, provider.options) for provider in providers), ("CPUExecutionProvider", Record())]
    for provider, device in zip(providers, devices):
        if device:
            options.add_provider_for_devices([device], provider.options)
        else:
            options.add_provider(provider.full_name, provider.options)
    return None


def _plugin_device(runtime: Any, provider: Record, kind: str) -> Any:
    """Registers a provider's plugin, once. A library beside the runtime's own belongs to a provider that is built in."""
    if not provider.plugin or pathlib.Path(provider.plugin).parent.samefile(pathlib.Path(runtime.__file__).parent / "capi"):
        return None
    if all(device.ep_name != provider.full_name for device in runtime.get_ep_devices()):
        runtime.register_execution_provider_library(provider.full_name, provider.plugin)
    offered = [device for device in runtime.get_ep_devices() if device.ep_name == provider.full_name]
    if not offered:
        raise Error("no-provider", f"{provider.name} offers no device")
    return min(offered, key=lambda device: device.device.type.name.lower() != kind)
