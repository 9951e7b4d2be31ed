"""The suite that `./dev bench` exports, on Vulkan. It takes minutes in software, so it runs only when it is named."""

import sys
from pathlib import Path

import numpy as np
import pytest

import kiln
from text_models import reference

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests/bench"))
from cases import tolerance  # noqa: E402
from measure import check  # noqa: E402

WORKLOADS = sorted(path.parent for path in (ROOT / "build/suite").glob("*/model.onnx"))


@pytest.mark.parametrize("device", ["vulkan", "vulkan:minimum"])
@pytest.mark.parametrize("workload", WORKLOADS, ids=lambda path: path.name)
def test_workload_agrees_with_onnx_runtime_in_one_submission(workload, device, spy):
    path, feeds = workload / "model.onnx", dict(np.load(workload / "inputs.npz"))
    model = kiln.load(path, device)
    model.prepare(feeds)
    spy.take_counts("QueueSubmit")
    check(model.run(feeds), reference(path.read_bytes())(feeds), tolerance(path))
    assert spy.take_counts("QueueSubmit") == [1]
    assert model.stats.cpu_fallback_kernels == 0
