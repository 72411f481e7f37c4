"""List the kernels of a plugin provider, which has no published table and no call that lists them.

A plugin declares each kernel through the runtime's table of functions for providers. We put
functions of our own into that table, in this process, which take notes and pass each call on.
"""

import ctypes
import mmap
import re
from collections.abc import Callable
from ctypes import (
    CFUNCTYPE,
    POINTER,
    byref,
    c_char_p,
    c_int,
    c_size_t,
    c_uint32,
    c_void_p,
)
from pathlib import Path
from typing import Any

import onnx
import onnxruntime
from kernel_table import HOST_MEMORY, RENAMED, Kernel

API_VERSION = 24
MEMBER = re.compile(r"ORT_API2_STATUS\(\s*(\w+)|ORT_API_T\([^,]+,\s*(\w+)|(ORT_CLASS_RELEASE)|ORT_API_CALL\s*\*\s*(\w+)")
# The C interface numbers these three otherwise than ONNX.
ELEMENTS = {24: "uint2", 25: "int2", 26: "float8e8m0"}


class Table:
    """A struct of functions, whose order is read from the header that declares it."""

    def __init__(self, address: int, header: Path, struct: str) -> None:
        body = header.read_text().split(f"\nstruct {struct} {{")[1].split("\n};")[0]
        body = re.sub(r"/\*.*?\*/|//[^\n]*", "", body, flags=re.DOTALL)
        self.names = ["".join(match) for match in MEMBER.findall(body)]
        self.address = address
        self.replacements: list[object] = []  # to keep them alive

    def slot(self, name: str) -> c_void_p:
        return c_void_p.from_address(self.address + self.names.index(name) * ctypes.sizeof(c_void_p))

    def raw(self, name: str, *arguments: Any) -> Any:
        return CFUNCTYPE(c_void_p)(self.slot(name).value or 0)(*arguments)

    def call(self, name: str, *arguments: Any) -> None:
        if self.raw(name, *arguments):
            raise RuntimeError(f"{name} failed")

    def make(self, name: str, *arguments: Any) -> c_void_p:
        result = c_void_p()
        self.call(name, *arguments, byref(result))
        return result

    def watch(self, name: str, parameters: list[Any], note: Callable[..., object]) -> None:
        """Have note called with the arguments after each call of a function."""
        signature, slot = CFUNCTYPE(c_void_p, *parameters), self.slot(name)
        original = signature(slot.value or 0)

        def replacement(*arguments: Any) -> Any:
            status = original(*arguments)
            note(*arguments)
            return status

        function = signature(replacement)
        self.replacements.append(function)
        page = ctypes.addressof(slot) & -mmap.PAGESIZE
        if ctypes.CDLL(None).mprotect(c_void_p(page), c_size_t(mmap.PAGESIZE), mmap.PROT_READ | mmap.PROT_WRITE):
            raise OSError("the table of functions cannot be written")
        slot.value = ctypes.cast(function, c_void_p).value


class Recorder:
    """Follows the plugin's builders, and keeps each kernel that it registers."""

    def __init__(self, api: Table) -> None:
        self.kernels: list[Kernel] = []
        self.open: dict[int, Kernel] = {}  # by the address of a builder or a definition
        self.type_names: dict[int, str] = {}
        out = POINTER(c_void_p)
        api.watch("GetTensorDataType", [c_int, out], self.name_type)
        api.watch("CreateKernelDefBuilder", [out], lambda builder: self.open.update({builder[0]: Kernel()}))
        api.watch("KernelDefBuilder_SetOperatorType", [c_void_p, c_char_p], lambda b, op: self.set(b, op=op.decode()))
        api.watch("KernelDefBuilder_SetDomain", [c_void_p, c_char_p], lambda b, name: self.set(b, domain=name.decode()))
        api.watch("KernelDefBuilder_SetSinceVersion", [c_void_p, c_int, c_int], lambda b, i, j: self.set(b, first=i, last=j))
        api.watch("KernelDefBuilder_SetInputMemType", [c_void_p, c_size_t, c_int], self.place_input)
        api.watch("KernelDefBuilder_SetOutputMemType", [c_void_p, c_size_t, c_int], self.place_output)
        api.watch("KernelDefBuilder_AddTypeConstraint", [c_void_p, c_char_p, out, c_size_t], self.constrain)
        api.watch("KernelDefBuilder_Build", [c_void_p, out], lambda b, built: self.open.update({built[0]: self.open[b]}))
        api.watch("KernelRegistry_AddKernel", [c_void_p] * 4, lambda _, built, *__: self.kernels.append(self.open[built]))

    def set(self, builder: int, **fields: object) -> None:
        vars(self.open[builder]).update(fields)

    def name_type(self, element: int, result: Any) -> None:
        name = ELEMENTS.get(element) or onnx.TensorProto.DataType.Name(element).lower()
        self.type_names[result[0]] = RENAMED.get(name, name)

    def constrain(self, builder: int, variable: bytes, types: Any, count: int) -> None:
        self.open[builder].types[variable.decode()] = frozenset(self.type_names[types[i]] for i in range(count))

    def place_input(self, builder: int, index: int, memory: int) -> None:
        if memory in HOST_MEMORY:
            self.open[builder].host_inputs.add(index)

    def place_output(self, builder: int, index: int, memory: int) -> None:
        if memory in HOST_MEMORY:
            self.open[builder].host_outputs.add(index)


class Plugin:
    """A plugin, registered with the installed runtime. Headers is the folder of ONNX Runtime's C headers."""

    def __init__(self, library: str, headers: Path) -> None:
        runtime = ctypes.CDLL(str(next(Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so.*"))))
        runtime.OrtGetApiBase.restype = POINTER(CFUNCTYPE(c_void_p, c_uint32))
        self.api = Table(runtime.OrtGetApiBase()[0](API_VERSION), headers / "onnxruntime_c_api.h", "OrtApi")
        self.ep_api = Table(self.api.raw("GetEpApi"), headers / "onnxruntime_ep_c_api.h", "OrtEpApi")
        self.recorder = Recorder(self.ep_api)
        self.env = self.api.make("CreateEnv", 3, b"kernels")
        self.api.call("RegisterExecutionProviderLibrary", self.env, b"plugin", library.encode())

    def device(self, provider: str) -> c_void_p:
        devices, count = POINTER(c_void_p)(), c_size_t()
        self.api.call("GetEpDevices", self.env, byref(devices), byref(count))
        for i in range(count.value):
            if ctypes.string_at(self.api.raw("EpDevice_EpName", c_void_p(devices[i]))).decode() == provider:
                return c_void_p(devices[i])
        raise RuntimeError(f"{provider} offers no device")

    def kernels(self, provider: str, options: dict[str, str]) -> list[Kernel]:
        """Start the provider with these options. It may register its kernels only once for each set of them."""
        self.recorder.kernels = []
        strings = c_char_p * len(options)
        keys, values = strings(*map(str.encode, options)), strings(*map(str.encode, options.values()))
        settings, device = self.api.make("CreateSessionOptions"), byref(self.device(provider))
        append = "SessionOptionsAppendExecutionProvider_V2"
        self.api.call(append, settings, self.env, device, c_size_t(1), keys, values, c_size_t(len(options)))
        text = '<ir_version: 8, opset_import: ["": 17]> g (float[4] x) => (float[4] y) { y = Relu(x) }'
        model = onnx.parser.parse_model(text).SerializeToString()
        self.api.make("CreateSessionFromArray", self.env, model, c_size_t(len(model)), settings)
        return self.recorder.kernels
