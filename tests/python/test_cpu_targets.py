"""A CPU target is a value with a name, whether or not it is this machine's."""

import numpy as np
import pytest

import kiln
from text_models import parse

PRODUCT = parse("(float[24, 40] a, float[40, 72] b) => (y) { p = MatMul(a, b) y = Softmax(p) }")
FEEDS = {
    "a": np.linspace(0, 1, 960, dtype="f").reshape(24, 40),
    "b": np.linspace(0, 1, 2880, dtype="f").reshape(40, 72),
}


@pytest.mark.parametrize(
    ("target", "present", "absent"),
    [
        ("cpu:avx512", "zmm", "fmla"),
        ("cpu:avx2", "ymm", "zmm"),
        ("cpu:x86-64-v3", "ymm", "zmm"),
        ("cpu:sse4", "xmm", "ymm"),
        ("cpu:neon", "fmla", "xmm"),
    ],
)
def test_code_keeps_to_the_named_instruction_set(target, present, absent):
    code = b"".join(kiln.load(PRODUCT).dump("asm", FEEDS, target).values()).decode()
    assert present in code
    assert absent not in code


@pytest.mark.parametrize("device", ["cpu:avx2", "cpu:sse4", "cpu:sse2", "cpu:neon"])
def test_a_lesser_instruction_set_runs_or_is_refused_by_name(device):
    try:
        model = kiln.load(PRODUCT, device=device)
    except kiln.Error as error:
        assert f"this processor lacks {device[4:]}" in str(error)
        return
    weights = np.exp(FEEDS["a"].astype("d") @ FEEDS["b"])
    np.testing.assert_allclose(model.run(FEEDS)[0], weights / weights.sum(1, keepdims=True), rtol=1e-4)
