"""Fetch MiniLM, and write samples for it from the sentences of Python's manual.

Usage: python tools/quantize/minilm.py FOLDER
"""

import json
import re
import shutil
import sys
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
import onnx
from huggingface_hub import hf_hub_download

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
LENGTH = 32
COUNTS = {"calibration": 48, "test": 8}


def encode(sentence: str, vocabulary: dict[str, int]) -> dict[str, np.ndarray]:
    """Keep the words that the vocabulary has whole, which spares a tokenizer."""
    words = [word for word in re.findall(r"\w+|[^\w\s]", sentence.lower()) if word in vocabulary]
    tokens = [vocabulary[word] for word in ["[CLS]", *words[: LENGTH - 2], "[SEP]"]]
    ids = np.array([tokens + [0] * (LENGTH - len(tokens))], np.int64)
    return {"input_ids": ids, "attention_mask": (ids != 0).astype(np.int64), "token_type_ids": np.zeros_like(ids)}


def main(folder: Path) -> None:
    shutil.copyfile(hf_hub_download(REPOSITORY, "onnx/model.onnx"), folder / "model.onnx")
    # The scorer reads any model as if it had opset 21.
    onnx.save(onnx.version_converter.convert_version(onnx.load(folder / "model.onnx"), 21), folder / "reference.onnx")
    vocabulary = json.loads(Path(hf_hub_download(REPOSITORY, "tokenizer.json")).read_text())["model"]["vocab"]
    text = " ".join(" ".join(topics.values()).split())
    sentences = iter(sorted(set(re.findall(r"(?<=\. )[A-Z][a-z ,]{80,}\.", text)), key=lambda sentence: sentence[::-1]))
    for split, count in COUNTS.items():
        (folder / split).mkdir()
        for index in range(count):
            np.savez(folder / split / f"{index}.npz", allow_pickle=False, **encode(next(sentences), vocabulary))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
