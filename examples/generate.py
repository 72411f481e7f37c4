"""Generate text from a folder that `onnxtool decoder` wrote.

    pip install onnxruntime numpy "tokenizers<1"
    python generate.py out smollm2/tokenizer.json "The capital of France is"
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime as ort
from tokenizers import Tokenizer


class Host:
    """Keeps the caches of one sequence, and runs the graphs of a call one after the other."""

    def __init__(self, folder: Path) -> None:
        self.manifest = json.loads((folder / "decoder.json").read_text(encoding="utf-8"))
        if self.manifest["format"] != 1 or self.manifest.get("inputs"):
            raise SystemExit("this example takes version 1 of the manifest, and a model without an encoder")
        files = {*self.manifest["prefill"]["files"], *self.manifest["decode"]["files"]}
        # For an NPU, name its provider here.
        self.sessions = {file: ort.InferenceSession(folder / file, providers=["CPUExecutionProvider"]) for file in files}
        self.caches = {cache["input"]: np.zeros(cache["shape"], cache["type"]) for cache in self.manifest["caches"]}
        self.position = 0

    def call(self, stage: dict[str, Any], tokens: list[int]) -> int:
        """Append up to stage["tokens"] tokens, and return the likeliest next one."""
        length = len(tokens)
        values: dict[str, Any] = {
            "input_ids": np.array([tokens + [0] * (stage["tokens"] - length)], np.int64),
            "position": np.array([self.position], np.int32), "length": np.array([length], np.int32), **self.caches}
        for session in (self.sessions[file] for file in stage["files"]):
            feed = {x.name: values[x.name].astype(np.int32, copy=False) if x.type == "tensor(int32)" else values[x.name]
                    for x in session.get_inputs()}
            values.update(zip((y.name for y in session.get_outputs()), session.run(None, feed), strict=True))
        for cache in self.manifest["caches"]:
            slots, entries = (np.moveaxis(values[cache[end]], cache["axis"], 0) for end in ("input", "output"))
            slots[self.position : self.position + length] = entries[:length]
        self.position += length
        return int(values["logits"].argmax())

    def generate(self, prompt: list[int], most: int) -> Iterator[int]:
        context, width = self.manifest["context"], self.manifest["prefill"]["tokens"]
        if not 0 < len(prompt) <= context:
            raise SystemExit(f"the prompt must have from 1 to {context} tokens, not {len(prompt)}")
        for start in range(0, len(prompt), width):
            token = self.call(self.manifest["prefill"], prompt[start : start + width])
        for count in range(1, most + 1):
            if token in self.manifest.get("end_tokens", []):
                return
            yield token
            if count == most or self.position == context:
                return
            token = self.call(self.manifest["decode"], [token])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Generate text from a folder that onnxtool decoder wrote.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("tokenizer", help="the model's tokenizer.json")
    parser.add_argument("prompt")
    parser.add_argument("--tokens", type=int, default=64, help="the most to generate")
    arguments = parser.parse_args()
    tokenizer = Tokenizer.from_file(arguments.tokenizer)
    answer = Host(arguments.folder).generate(tokenizer.encode(arguments.prompt).ids, arguments.tokens)
    print(tokenizer.decode(list(answer)))
