"""What only an NVIDIA GPU can show: replayed graphs, and tensors and streams shared with PyTorch."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from onnx import helper

import kiln
from tiny_models import difference, serialize, value

pytestmark = [
    pytest.mark.skipif("cuda" not in kiln.devices(), reason="needs an NVIDIA GPU"),
    pytest.mark.parametrize("device", ["cuda"]),
]

SIDE = 64
# GPU cycles that outlast the host's part of a test, so that a missing wait shows.
DELAY = 200_000_000


def fifth_power():
    """Products from the right and the left in turn, which make enough kernels for a graph."""
    nodes = [helper.make_node("MatMul", ["x0", f"x{i}"] if i % 2 else [f"x{i}", "x0"], [f"x{i + 1}"]) for i in range(4)]
    return serialize(nodes, [value("x0", ("n", "n"))], [value("x4", ("n", "n"))])


def matrix(seed, side=SIDE):
    """Its powers are exact in float32."""
    return np.random.default_rng(seed).integers(-1, 2, (side, side)).astype(np.float32)


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def test_graph_follows_new_addresses(device):
    model = kiln.load(fifth_power(), device)
    inputs = [model.to_device(matrix(seed)) for seed in range(12)]
    outputs = [model.run({"x0": x})[0] for x in inputs]
    for seed, output in enumerate(outputs):
        np.testing.assert_array_equal(output.numpy(), np.linalg.matrix_power(matrix(seed), 5))


def test_graph_follows_new_sizes(device):
    model = kiln.load(fifth_power(), device)
    for side in [8, 8, 8, *range(9, 40, 3), 8, 9]:
        x = matrix(side, side)
        np.testing.assert_array_equal(model.run({"x0": x})[0], np.linalg.matrix_power(x, 5))


def test_model_serves_several_threads(device):
    model = kiln.load(fifth_power(), device)
    with ThreadPoolExecutor(4) as pool:
        outputs = list(pool.map(lambda seed: model.run({"x0": matrix(seed)})[0], range(100)))
    for seed, output in enumerate(outputs):
        np.testing.assert_array_equal(output, np.linalg.matrix_power(matrix(seed), 5))


def test_tensors_pass_to_and_from_torch_without_a_copy(device, torch):
    model = kiln.load(difference(), device)
    a, b = torch.randn(2, 4, 3, device="cuda")
    (y,) = model.run({"a": a, "b": b})
    assert torch.equal(torch.from_dlpack(y), a - b)
    assert torch.from_dlpack(y).data_ptr() == torch.from_dlpack(y).data_ptr()
    assert torch.from_dlpack(model.to_device(a)).data_ptr() == a.data_ptr()


def test_torch_tensor_may_be_misaligned(device, torch):
    a, b = torch.randn(2, 1 + 1024 * 3, device="cuda")[:, 1:].unflatten(1, (1024, 3))
    assert a.data_ptr() % 16 and b.data_ptr() % 16
    (y,) = kiln.load(difference(), device).run({"a": a, "b": b})
    assert torch.equal(torch.from_dlpack(y), a - b)


@pytest.mark.parametrize("where", ["default stream", "side stream", "shared stream"])
def test_run_waits_for_torch(device, torch, where):
    model = kiln.load(difference(), device)
    a, b = torch.zeros(2, 4, 3, device="cuda")
    model.run({"a": a.fill_(1), "b": b})
    stream = torch.cuda.default_stream() if where == "default stream" else torch.cuda.Stream()
    with torch.cuda.stream(stream):
        torch.cuda._sleep(DELAY)
        a.fill_(7)
        (y,) = model.run_on_device({"a": a, "b": b}, stream.cuda_stream if where == "shared stream" else 0)
    np.testing.assert_array_equal(y.numpy(), np.full((4, 3), 7))
