"""Fetches the pretrained models that are not published as ONNX, and exports each to OUT/<name>.

Between them they use both of PyTorch's exporters and Optimum. Usage: make_pretrained.py OUT [NAME ...]
"""

import sys
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import timm
import torch
import transformers
from optimum.exporters.onnx import main_export


def resnet18(folder: Path) -> None:
    model = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True).eval()
    torch.onnx.export(
        model,
        (torch.zeros(2, 3, 224, 224),),
        folder / "model.onnx",
        input_names=["pixels"],
        dynamo=True,
        dynamic_shapes=({0: "batch", 2: "height", 3: "width"},),
    )


def vit(folder: Path) -> None:
    model = transformers.ViTForImageClassification.from_pretrained("google/vit-base-patch16-224").eval()
    torch.onnx.export(
        model,
        (torch.zeros(2, 3, 224, 224),),
        folder / "model.onnx",
        input_names=["pixels"],
        opset_version=17,
        dynamo=False,
        dynamic_axes={"pixels": {0: "batch"}},
    )


def distilgpt2(folder: Path) -> None:
    main_export("distilbert/distilgpt2", folder, task="text-generation-with-past", do_validation=False)


def whisper(folder: Path) -> None:
    main_export("openai/whisper-tiny", folder, task="automatic-speech-recognition-with-past", do_validation=False)
    np.save(folder / "mel_filters.npy", transformers.WhisperFeatureExtractor.from_pretrained(folder).mel_filters)


EXPORTS: dict[str, Callable[[Path], None]] = {
    export.__name__: export for export in (resnet18, vit, distilgpt2, whisper)
}


def main(out: str, *names: str) -> None:
    warnings.simplefilter("ignore")  # the tracer warns about every Python-side shape
    for name in names or EXPORTS:
        folder = Path(out, name)
        folder.mkdir(parents=True, exist_ok=True)
        EXPORTS[name](folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
