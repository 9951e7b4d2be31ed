"""Runs ONNX models with kernels compiled just in time.

>>> model = kiln.load("model.onnx")
>>> (scores,) = model.run({"image": pixels})
"""

import os
from collections.abc import Callable

from kiln import te
from kiln._native import DeviceTensor, Graph, Model, Runtime, Value, devices
from kiln._records import CacheInfo, Error, KernelProfile, Stats, Status, ValueInfo

__all__ = [
    "CacheInfo",
    "DeviceTensor",
    "Error",
    "Graph",
    "KernelProfile",
    "Model",
    "Runtime",
    "Stats",
    "Status",
    "Value",
    "ValueInfo",
    "devices",
    "load",
    "te",
]


def load(
    path_or_bytes: str | os.PathLike[str] | bytes | bytearray | memoryview,
    device: str = "cpu",
    threads: int | None = None,
    *,
    allow_tf32: bool = False,
    external_data: Callable[[str, int, int], bytes] | None = None,
    allow_bf16: bool = False,
) -> Model:
    """Reads an ONNX model into a runtime of its own. Nothing is compiled until it is prepared or run.

    With no number of threads, it uses as many as the process may. `allow_tf32` lets a CUDA GPU round the operands of
    float32 contractions to 11 bits for speed, and `allow_bf16` a CPU with AVX-512 BF16 to 8 bits.

    For a model's bytes, `external_data(location, offset, size)` gives the weights that lie in other files.
    """
    return Runtime(device, threads, allow_tf32=allow_tf32, allow_bf16=allow_bf16).load(
        path_or_bytes, external_data=external_data
    )
