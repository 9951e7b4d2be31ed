"""Finds the lines of a text file that are nearest in meaning to a query.

Needs `pip install huggingface_hub tokenizers`.
"""

import argparse
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Padding, Tokenizer

import kiln

BATCH = 32


class Embedder:
    def __init__(self, source: str, device: str) -> None:
        def find(file: str) -> Path:
            return Path(source, file) if Path(source).is_dir() else Path(hf_hub_download(source, file))

        self.model = kiln.load(find("onnx/model.onnx"), device)
        self.tokenizer = Tokenizer.from_file(find("tokenizer.json")).compile()

    def __call__(self, texts: list[str]) -> NDArray[np.float32]:
        """A unit vector for each text, along the mean of its tokens' states."""
        encodings = self.tokenizer.encode_batch(texts, padding=Padding())
        ids = np.array([encoding.ids for encoding in encodings])
        mask = np.array([encoding.attention_mask for encoding in encodings])
        feeds = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        states, *_ = self.model.run({value.name: feeds[value.name] for value in self.model.inputs})
        sums = (states * mask[..., None]).sum(axis=1)
        return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True), np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("query")
    parser.add_argument("file", type=Path, nargs="?", default=Path(__file__).with_name("sentences.txt"))
    parser.add_argument(
        "--model",
        default="Xenova/all-MiniLM-L6-v2",
        help="a name on Hugging Face or a folder, with onnx/model.onnx and tokenizer.json (default: %(default)s)",
    )
    parser.add_argument("--count", type=int, default=3, help="lines to show (default: %(default)s)")
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()

    # Lines of like length share a batch, which spares padding.
    lines = sorted(filter(str.strip, arguments.file.read_text().splitlines()), key=len)
    if not lines:
        parser.error(f"{arguments.file} has no text")
    embed = Embedder(arguments.model, arguments.device)
    vectors = np.concatenate([embed(lines[start : start + BATCH]) for start in range(0, len(lines), BATCH)])
    scores = vectors @ embed([arguments.query])[0]
    for index in np.argsort(-scores)[: arguments.count]:
        print(f"{scores[index]:.2f}  {lines[index]}")


if __name__ == "__main__":
    main()
