"""Continues a text with a language model, choosing the likeliest token at each step.

Needs `pip install huggingface_hub tokenizers`, and a decoder with a KV cache in the form that Optimum exports:

    optimum-cli export onnx --model distilbert/distilgpt2 distilgpt2
"""

import argparse
import itertools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Tokenizer

import kiln


def empty_cache(model: kiln.Model) -> dict[str, NDArray[Any]]:
    cache = {}
    for value in model.inputs:
        match value.shape:
            case (_, int(heads), _, int(width)):
                cache[value.name] = np.zeros((1, heads, 0, width), value.dtype)
    return cache


def generate(model: kiln.Model, prompt: list[int]) -> Iterator[int]:
    """The cache grows at each step, and from the third step on that compiles nothing."""
    cache, names = empty_cache(model), [value.name for value in model.inputs]
    tokens, past = prompt, 0
    while True:
        length = past + len(tokens)
        feeds = cache | {
            "input_ids": np.array([tokens]),
            "attention_mask": np.ones((1, length), np.int64),
            "position_ids": np.arange(past, length)[None],
        }
        logits, *present = model.run({name: feeds[name] for name in names})
        cache = dict(zip(cache, present, strict=True))
        tokens, past = [int(logits[0, -1].argmax())], length
        yield tokens[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", help="a folder that has model.onnx, or a name on Hugging Face with onnx/model.onnx")
    parser.add_argument("prompt")
    parser.add_argument("--tokens", type=int, default=64, help="the most to add (default: %(default)s)")
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()

    def find(file: str, on_hub: str = "") -> Path:
        folder = Path(arguments.model)
        return folder / file if folder.is_dir() else Path(hf_hub_download(arguments.model, on_hub + file))

    model = kiln.load(find("model.onnx", on_hub="onnx/"), arguments.device)
    tokenizer = Tokenizer.from_file(find("tokenizer.json")).compile()
    ends = np.ravel(json.loads(find("config.json").read_text())["eos_token_id"])
    prompt = tokenizer.encode(arguments.prompt).ids
    if not prompt:
        parser.error("the prompt is empty")

    print(arguments.prompt, end="", flush=True)
    text = tokenizer.decode_stream(prompt)
    for token in itertools.islice(generate(model, prompt), arguments.tokens):
        if token in ends:
            break
        print(text.step(token) or "", end="", flush=True)
    print()


if __name__ == "__main__":
    main()
