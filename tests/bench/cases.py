"""A model with one set of inputs."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import onnx
from numpy.typing import NDArray

Feeds = dict[str, NDArray[Any]]
Outputs = list[NDArray[Any]]
Run = Callable[[Feeds], Outputs]

BUILD = Path(__file__).resolve().parents[2] / "build"


def tolerance(model: Path) -> float:
    has_convolution = any(node.op_type == "Conv" for node in onnx.load(model).graph.node)
    return 2e-4 if has_convolution else 1e-5


@dataclass(frozen=True)
class Case:
    name: str
    model: Path
    feeds: Feeds
    tolerance: float  # of the relative L2 error beside ONNX Runtime

    @classmethod
    def load(cls, folder: Path) -> Self:
        model = folder / "model.onnx"
        return cls(folder.name, model, dict(np.load(folder / "inputs.npz")), tolerance(model))

    def save(self, suite: Path) -> None:
        """Adds the case to a folder that `--suite` can read."""
        folder = suite / self.name
        folder.mkdir(parents=True, exist_ok=True)
        onnx.save(onnx.load(self.model), folder / "model.onnx")
        np.savez(folder / "inputs.npz", allow_pickle=False, **self.feeds)
