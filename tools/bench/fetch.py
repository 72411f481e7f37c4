"""Put the files that bench.py names in place: `fetch.py FILE...`. Each name says what the file holds."""

import shutil
import sys
from pathlib import Path

import graphs
import huggingface_hub
import networks

PUBLISHED = {
    "minilm": ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
    "piper": ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
}
NETWORKS = {"resnet50": networks.resnet50, "swin": networks.swin}


def write(name: str, path: Path) -> None:
    if name in PUBLISHED:
        shutil.copyfile(huggingface_hub.hf_hub_download(*PUBLISHED[name]), path)
    elif name in NETWORKS:
        path.write_bytes(NETWORKS[name]().SerializeToString())
    elif name == "huge":
        graphs.write_huge(path)
    else:
        form, size = name.split("-")
        path.write_bytes(graphs.FORMS[form](int(size)).SerializeToString())


if __name__ == "__main__":
    for file in map(Path, sys.argv[1:]):
        write(file.stem, file.with_suffix(".part"))
        file.with_suffix(".part").replace(file)
