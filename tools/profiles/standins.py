"""Build standins.c into the libraries that ONNX Runtime's CUDA provider asks for. Needs a C compiler and binutils."""

import re
import subprocess
from pathlib import Path

SOURCE = Path(__file__).with_suffix(".c")
LIBRARY = re.compile(rb"\0(lib(?:cu|nv)\w+\.so[.\d]*)(?=\0)")
# Newer releases open cuDNN and cuFFT themselves, so the names of the calls are strings, and not only symbols.
CALL = re.compile(rb"\0((?:__cuda|cuda|cublas|cudnn|cufft|curand|cu)[A-Z]\w+)(?=\0)")
OPENED = {"libcudnn.so.9"}
SYSTEM = re.compile("GLIBC|CXXABI|GCC")


def device_code(provider: Path) -> tuple[int, int]:
    """Return the offset and length of the code for the GPU."""
    sections = subprocess.check_output(["readelf", "--sections", "--wide", provider], text=True)
    offset, length = sections.partition(".nv_fatbin")[2].split()[2:4]
    return int(offset, 16), int(length, 16)


def build(site: Path) -> None:
    """Write one library into site/standins, under each name that the runtime in site needs."""
    # The runtime lists no kernels unless its TensorRT provider loads too.
    cuda, tensorrt = (site / f"onnxruntime/capi/libonnxruntime_providers_{name}.so" for name in ("cuda", "tensorrt"))
    start, length = device_code(cuda)
    with cuda.open("rb") as file:
        code = file.read(start) + tensorrt.read_bytes()
    # Nothing will read the GPU's code, which is most of the file. Where holes cannot be made, it stays.
    subprocess.run(["fallocate", "--punch-hole", f"--offset={start}", f"--length={length}", cuda], check=False)
    imported = subprocess.check_output(["nm", "--dynamic", "--undefined-only", cuda, tensorrt], text=True)
    symbols = {name for name, version in re.findall(r" U (\w+)@?(\S*)", imported) if not SYSTEM.match(version)}
    calls = (symbols | {name.decode() for name in CALL.findall(code)}) - {"Provider_GetHost"}
    names = {name.decode() for name in LIBRARY.findall(code)} | OPENED
    folder = site / "standins"
    folder.mkdir(exist_ok=True)
    rest, versions = folder / "rest.c", folder / "versions.map"
    aliases = "".join(f'long {call}(void) __attribute__((weak, alias("succeed")));\n' for call in sorted(calls))
    rest.write_text("static long succeed(void) { return 0; }\n" + aliases)
    versions.write_text("".join(f"{name} {{}};\n" for name in sorted(names)))
    subprocess.run(["cc", "-shared", "-fPIC", f"-Wl,--version-script={versions}", "-o", folder / "standins.so", SOURCE, rest], check=True)
    for name in names:
        (folder / name).unlink(missing_ok=True)
        (folder / name).symlink_to("standins.so")
