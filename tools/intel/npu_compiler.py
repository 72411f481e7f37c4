"""Runs under Wine: compiles each model named on standard input. npu_compiler.py OPENVINO_LIBS PLATFORM."""

import ctypes
import json
import sys

VERDICT = "\nverdict: "  # sets an answer apart from the compiler's log


def serve(libraries: str, platform: str) -> None:
    # Through the C interface, which starts much sooner after a crash than the Python package.
    openvino = ctypes.CDLL(f"{libraries}/openvino_c.dll")
    openvino.ov_get_last_err_msg.restype = ctypes.c_char_p
    core, compiled = ctypes.c_void_p(), ctypes.c_void_p()
    if openvino.ov_core_create(ctypes.byref(core)):
        sys.exit(openvino.ov_get_last_err_msg().decode())
    config = (b"NPU_PLATFORM", platform.encode(), b"NPU_COMPILER_TYPE", b"PLUGIN")
    error = ""
    while True:
        print(VERDICT + json.dumps(error), flush=True)  # the first says that it has started
        if not (path := sys.stdin.readline().strip()):
            return
        count = ctypes.c_size_t(len(config))
        if openvino.ov_core_compile_model_from_file(core, path.encode(), b"NPU", count, ctypes.byref(compiled), *config):
            error = openvino.ov_get_last_err_msg().decode(errors="replace") or "no message"
        else:
            error = ""
            openvino.ov_compiled_model_free(compiled)


if __name__ == "__main__":
    serve(*sys.argv[1:])
