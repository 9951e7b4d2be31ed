"""Each op in every dtype and version that its schema has, and at other sizes than ONNX's tests use.

It takes one in eight of these variants, or with KILN_TEST_ALL_VARIANTS=1 all of them.
"""

import os
import re
import zlib

import numpy as np
import pytest

import kiln
from node_variants import in_older_versions, in_other_dtypes, originals, resized

ONE_IN = 1 if os.environ.get("KILN_TEST_ALL_VARIANTS") else 8
TOLERANCES = {"float16": 1e-2, "bfloat16": 6e-2, "float32": 1e-4, "float64": 1e-4}

# Variants that say nothing about kiln, or that docs/operators.md lists as refused.
LEFT_OUT = [
    r"^(bitcast|unpack)_.*-[xX]-",  # the attributes fix the width
    r"^castlike_.*-like-u?int",  # ONNX does not define the cast of a NaN or an infinity
    r"^gridsample-(X-u?int|Grid-bfloat16)",  # the reference rounds after each axis
    r"^reduce_log_sum_exp.*large_sum-data-bfloat16",  # the reference sums in bfloat16
    r"^reduce_sum_square.*-uint32",  # the reference gives another dtype
    r"^scatter_elements_mean-data-bool",
    r"^quantizelinear-y_scale-int32",
]

pytestmark = pytest.mark.filterwarnings("ignore")  # the reference's, about the values in these variants


def sample(variants):
    def is_taken(name):
        return zlib.crc32(name.encode()) % ONE_IN == 0 and not any(re.search(pattern, name) for pattern in LEFT_OUT)

    return [pytest.param(variant, id=variant.name) for variant in variants if is_taken(variant.name)]


def agree(actual, expected):
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return False
    if tolerance := TOLERANCES.get(actual.dtype.name):
        return np.allclose(np.float64(actual), np.float64(expected), tolerance, tolerance, equal_nan=True)
    return np.array_equal(actual, expected)


def all_agree(actual, expected):
    return all(agree(*pair) for pair in zip(actual, expected, strict=True))


def load(variant):
    return kiln.load(variant.model().SerializeToString())


def run_unless_refused(model, feeds):
    try:
        return model.run(feeds)
    except kiln.Error as error:
        assert error.status in (kiln.Status.INVALID_ARGUMENT, kiln.Status.OUT_OF_RANGE), error
        return None


@pytest.mark.parametrize(
    "variant",
    sample(variant for original in originals(per_op=1) for variant in in_other_dtypes(original))
    + sample(variant for original in originals(per_op=3) for variant in in_older_versions(original)),
)
def test_other_dtype_or_version_agrees_with_the_runtime_or_the_reference(variant):
    actual = load(variant).run(variant.feeds)
    verdicts = [all_agree(actual, expected) for expected in variant.by_others()]
    if not verdicts:
        pytest.skip("it runs, but nothing else does")
    assert any(verdicts)


@pytest.mark.parametrize("original", sample(originals(per_op=2)))
def test_plan_for_changing_sizes_agrees_with_one_for_exact_sizes_down_to_none(original):
    generic = load(original)
    generic.run(original.feeds)
    for variant in [*resized(original, lambda size: size + 3), *resized(original, lambda size: 0)]:
        actual, expected = run_unless_refused(generic, variant.feeds), run_unless_refused(load(variant), variant.feeds)
        assert (actual is None) == (expected is None), variant.name
        assert actual is None or all_agree(actual, expected), variant.name
