"""Convolutions that the CPU does with fewer multiplications, against plain sums in float64."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from onnx import helper

import kiln
from tiny_models import serialize, value

# The transforms multiply the rounding error of a direct sum, about 2e-7, by up to ten.
TOLERANCE = 3e-6


def convolve(x, w, pads, strides):
    rank = x.ndim - 2
    padded = np.pad(np.float64(x), [(0, 0), (0, 0), *zip(pads[:rank], pads[rank:], strict=True)])
    windows = sliding_window_view(padded, w.shape[2:], tuple(range(2, x.ndim)))
    windows = windows[(slice(None), slice(None), *(slice(None, None, stride) for stride in strides))]
    sums = np.tensordot(windows, np.float64(w), ([1, *range(x.ndim, x.ndim + rank)], list(range(1, w.ndim))))
    return np.moveaxis(sums, -1, 1)


def load(shape, w, pads, strides):
    nodes = [
        helper.make_node("Conv", ["x", "w"], ["c"], pads=pads, strides=strides),
        helper.make_node("Relu", ["c"], ["y"]),
    ]
    return kiln.load(serialize(nodes, [value("x", shape)], [value("y", None)], {"w": w}))


def check(model, x, w, pads, strides):
    expected = np.maximum(convolve(x, w, pads, strides), 0)
    (actual,) = model.run({"x": x})
    assert actual.shape == expected.shape
    assert np.linalg.norm(actual - expected) <= TOLERANCE * np.linalg.norm(expected)
    return 2 * expected.size * w[0].size


@pytest.mark.parametrize(
    ("shape", "kernel", "pads", "strides"),
    [
        ((1, 64, 56, 56), (64, 3, 3), [1, 1, 1, 1], [1, 1]),
        ((2, 40, 37, 61), (50, 3, 3), [0, 2, 1, 0], [1, 1]),
        ((1, 256, 7, 7), (256, 3, 3), [1, 1, 1, 1], [1, 1]),
        ((1, 48, 19, 23), (48, 5, 5), [2, 2, 2, 2], [1, 1]),
        ((1, 96, 31, 30), (80, 3, 3), [1, 1, 1, 1], [2, 1]),
        ((1, 96, 17, 17), (96, 1, 5), [0, 2, 0, 2], [1, 1]),
        ((3, 128, 203), (128, 3), [1, 1], [1]),
        ((1, 32, 6, 13, 14), (32, 3, 3, 3), [1] * 6, [1, 1, 1]),
    ],
)
def test_it_is_right_with_fewer_operations(shape, kernel, pads, strides):
    random = np.random.default_rng(0)
    x = random.standard_normal(shape, np.float32)
    w = random.standard_normal((kernel[0], shape[1], *kernel[1:]), np.float32)
    model = load(shape, w, pads, strides)
    direct = check(model, x, w, pads, strides)
    assert sum(kernel.flops for kernel in model.profile({"x": x})) < 0.8 * direct


def test_an_output_of_one_tile_may_read_one_row_of_another_tensor():
    random = np.random.default_rng(0)
    x, w, e = (random.standard_normal(s, np.float32) for s in [(32, 64, 4, 4), (64, 64, 3, 3), (4, 64, 1, 1)])
    nodes = [
        helper.make_node("Softmax", ["e"], ["rows"], axis=1),
        helper.make_node("Gather", ["rows", "first"], ["bias"]),
        helper.make_node("Conv", ["x", "w"], ["c"], pads=[1] * 4),
        helper.make_node("Add", ["c", "bias"], ["y"]),
    ]
    inputs = [value("x", x.shape), value("e", e.shape)]
    model = kiln.load(serialize(nodes, inputs, [value("y", None)], {"w": w, "first": np.int64(0)}))
    expected = convolve(x, w, [1] * 4, [1, 1]) + np.exp(e[0]) / np.exp(e[0]).sum()
    assert np.linalg.norm(model.run({"x": x, "e": e})[0] - expected) <= TOLERANCE * np.linalg.norm(expected)


def test_one_plan_serves_images_of_any_size():
    random = np.random.default_rng(0)
    w = random.standard_normal((48, 48, 3, 3), np.float32)
    model = load((1, 48, "height", "width"), w, [1] * 4, [1, 1])
    for size in [(40, 64), (53, 70), (2, 3), (7, 130), (64, 5), (50, 51)]:
        check(model, random.standard_normal((1, 48, *size), np.float32), w, [1] * 4, [1, 1])
    assert model.stats.plans_built == 2
