"""Prepares a workload on PyTorch, eager or compiled, with TF32 off."""

from collections.abc import Callable
from pathlib import Path

import torch
import torch.nn.functional as F

from gpu_results import Prepared, Result
from gpu_workloads import Large

OPS: dict[str, Callable[..., object]] = {
    "Identity": torch.clone,
    "Add": torch.add,
    "Gelu": F.gelu,
    "Softmax": lambda x: x.softmax(-1),
    "LayerNormalization": lambda x, scale, bias: F.layer_norm(x, scale.shape, scale, bias),
    "MatMul": torch.matmul,
}


def prepare(workload: Path | Large, compiled: bool) -> Prepared:
    on_gpu = torch.cuda.is_available()
    device = "cuda" if on_gpu else "cpu"
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.allow_tf32 = False
    torch.set_grad_enabled(False)
    torch.manual_seed(0)

    if isinstance(workload, Large):
        function = OPS[workload.op]
        inputs = [
            torch.rand(shape, device=device).mul(2).sub(1).to(getattr(torch, workload.dtype))
            for shape in workload.shapes
        ]
    else:
        from make_suite import SUITE  # torchvision is slow to import

        module, examples = SUITE[workload.name]()
        function = module.eval().to(device)
        inputs = [tensor.to(device) for tensor in examples]
    if compiled:
        function = torch.compile(function, mode="reduce-overhead")

    # Waiting for one stream is the quickest way that PyTorch has.
    wait = torch.cuda.current_stream().synchronize if on_gpu else lambda: None

    def call() -> None:
        function(*inputs)
        wait()

    for _ in range(3):  # compiles, records the graph and replays it
        call()
    return Prepared(call, Result())
