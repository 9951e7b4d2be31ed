from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import kiln
from single_nodes import Fed, Graph, assert_agrees
from text_models import normal

f32 = np.float32


def rounded_to_bfloat16(x):
    return np.float64(x.astype(ml_dtypes.bfloat16))


@pytest.mark.parametrize(("rows", "depth", "has_weights"), [(1, 64, True), (19, 37, True), (33, 48, False)])
def test_bfloat16_is_used_only_on_request(rows, depth, has_weights):
    a, b = normal(rows, depth), normal(depth, 70)
    graph = Graph()
    model = graph.model(graph.add("MatMul", Fed(a), b if has_weights else Fed(b)))
    assert_agrees(kiln.load(model).run(graph.feeds)[0], a @ b)
    if "avx512_bf16" in Path("/proc/cpuinfo").read_text():
        a, b = rounded_to_bfloat16(a), rounded_to_bfloat16(b)
    assert_agrees(kiln.load(model, allow_bf16=True).run(graph.feeds)[0], f32(a @ b))


def test_bfloat16_convolutions_round_only_their_operands():
    graph = Graph()
    x, w = (f32(rounded_to_bfloat16(normal(*shape))) for shape in [(1, 9, 11, 12), (40, 9, 3, 3)])
    graph.check(kiln.Runtime(allow_bf16=True), graph.add("Conv", Fed(x), w, pads=[1] * 4))


def test_winograd_products_are_not_rounded():
    graph = Graph()
    y = graph.add("Conv", Fed(normal(1, 64, 32, 32)), normal(64, 64, 3, 3), pads=[1] * 4)
    exact, allowed = (kiln.load(graph.model(y), allow_bf16=allows).run(graph.feeds)[0] for allows in (False, True))
    np.testing.assert_array_equal(allowed, exact)
