"""Have both examples and onnxruntime-genai generate text from a small decoder in parts, as floats and quantized.

    python tools/decoder/hosts.py ONNXTOOL MODEL.onnx

The model is one of optimum's, with 96 tokens. The floats must give the original's text, and all hosts the same.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime as ort
import onnxruntime_genai as genai

ROOT = Path(__file__).absolute().parents[2]
PROMPT, TOKENS, END = "the other theme, then<end>", 12, 95
# Byte-pair files write a space as Ġ.
VOCABULARY = [*map(chr, range(33, 124)), "Ġ", "th", "the", "Ġthe"]
PROMPT_TOKENS = [*map(VOCABULARY.index, ["the", "Ġ", "o", "the", "r", "Ġthe", "m", "e", ",", "Ġthe", "n"]), END]


def run(*words: str | Path) -> str:
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def write_tokenizer(folder: Path) -> None:
    by_bytes = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True}
    end = {"id": END, "content": "<end>", "special": True, "single_word": False, "lstrip": False, "rstrip": False, "normalized": False}
    model = {"type": "BPE", "vocab": {text: i for i, text in enumerate(VOCABULARY)}, "merges": [["t", "h"], ["th", "e"], ["Ġ", "the"]]}
    tokenizer = {"version": "1.0", "added_tokens": [end], "pre_tokenizer": by_bytes, "decoder": by_bytes, "model": model}
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    (folder / "generation_config.json").write_text(json.dumps({"eos_token_id": END}))


def text_of(tokens: list[int]) -> str:
    return "".join(VOCABULARY[token] for token in [*tokens, END][: [*tokens, END].index(END)]).replace("Ġ", " ")


def by_original(model: Path) -> str:
    session, tokens = ort.InferenceSession(model), list(PROMPT_TOKENS)
    empty = {x.name: np.zeros((1, x.shape[1], 0, x.shape[3]), np.float32) for x in session.get_inputs() if len(x.shape) == 4}
    for _ in range(TOKENS):
        ids = np.array([tokens], np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "position_ids": np.arange(ids.size, dtype=np.int64)[None]}
        tokens.append(int(session.run(["logits"], feed | empty)[0][0, -1].argmax()))
    return text_of(tokens[-TOKENS:])


def by_genai(folder: Path) -> str:
    config = json.loads((folder / "genai_config.json").read_text())
    for stage in config["model"]["decoder"]["pipeline"]:  # the examples run on the CPU too
        next(iter(stage.values())).pop("session_options", None)
    (folder / "genai_config.json").write_text(json.dumps(config))
    model = genai.Model(str(folder))
    generator, tokens = genai.Generator(model, genai.GeneratorParams(model)), list[int]()
    generator.append_tokens(PROMPT_TOKENS)
    while len(tokens) < TOKENS and not generator.is_done():
        generator.generate_next_token()
        tokens.append(int(generator.get_next_tokens()[0]))
    return text_of(tokens)


def by_hosts(folder: Path, go_example: Path) -> dict[str, str]:
    arguments: list[str | Path] = ["--tokens", str(TOKENS), folder, folder / "tokenizer.json", PROMPT]
    return {"python": run(sys.executable, ROOT / "examples" / "generate.py", *arguments)[:-1],
            "go": run(go_example, *arguments)[:-1], "genai": by_genai(folder)}


def main(tool: str, source: Path, folder: Path) -> None:
    model, floats, integers, go_example = Path(shutil.copy(source, folder)), folder / "floats", folder / "integers", folder / "generate"
    write_tokenizer(folder)
    np.save(folder / "tokens.npy", np.random.default_rng(0).integers(0, END + 1, (16, 32)))
    run("go", "-C", ROOT / "ortgo", "build", "-o", go_example, "./examples/generate")
    run(tool, "decoder", model, "--context", "32", "--prefill", "8", "--max-size", "40kB", "--apart", "embedding,head", "--genai", "-o", floats)
    run(tool, "quantize", floats, "--feed", folder / "tokens.npy", "--ep", "qnn", "-o", integers)
    exact, rounded = {"original": by_original(model), **by_hosts(floats, go_example)}, by_hosts(integers, go_example)
    print(exact, rounded, sep="\n")
    print(json.dumps({"texts": len({*exact.values()}), "quantized_texts": len({*rounded.values()}),
                      "shortest": min(map(len, [*exact.values(), *rounded.values()]))}))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(sys.argv[1], Path(sys.argv[2]), Path(temporary))
