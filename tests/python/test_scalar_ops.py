"""Each scalar op on each dtype, bit for bit at the edges. GPUs build many of these from other instructions."""

import itertools

import ml_dtypes
import numpy as np
import pytest
from onnx import helper

import kiln
from tiny_models import DTYPES, serialize, value

FLOATS = [np.float16, ml_dtypes.bfloat16, np.float32, np.float64]
INTEGERS = [dtype for dtype in DTYPES if np.dtype(dtype).kind in "iu"]

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def edges(dtype):
    """Without float32's subnormals, which a Vulkan device may flush."""
    if dtype is np.bool_:
        return np.array([False, True])
    powers = [2**bits + step for bits in (7, 8, 11, 15, 16, 24, 31, 32, 40, 53, 63) for step in (-1, 0, 1)]
    ties = [2**bits + 2 ** (bits - kept) + step for bits in (30, 62) for kept in (8, 24) for step in (0, 1)]
    whole = [0, 1, 2, 3, 7, 10, 33, 64, 65519, 65520, 0x123456789ABCDEF, *powers, *ties]
    if dtype in INTEGERS:
        return np.unique(np.array([sign * n % 2**64 for n in whole for sign in (1, -1)], np.uint64).astype(dtype))
    fractions = [0.1, 0.5, 1.5, 2.5, 1 + 2**-11, 1 + 2**-11 + 2**-40, 2**-14, 2**-15, 2**-24, 2**-25, 3 * 2**-25]
    sizes = np.array([*whole, *fractions, 2.0**64, np.inf], np.float64)
    return np.array([*sizes, *-sizes, np.nan]).astype(dtype)


def run_nodes(device, nodes, **feeds):
    inputs = [value(name, x.shape, x.dtype) for name, x in feeds.items()]
    outputs = [helper.make_empty_tensor_value_info(node.output[0]) for node in nodes]
    return kiln.load(serialize(nodes, inputs, outputs), device).run(feeds)


def assert_same(actual, expected, what):
    assert actual.dtype == expected.dtype, what
    if actual.dtype in FLOATS:
        actual, expected = np.float64(actual), np.float64(expected)
        np.testing.assert_array_equal(np.signbit(actual[expected == 0]), np.signbit(expected[expected == 0]), what)
    np.testing.assert_array_equal(actual, expected, what)


def check_binary(device, dtype, expectations):
    a, b = (grid.ravel() for grid in np.meshgrid(edges(dtype), edges(dtype)))
    nodes = [helper.make_node(op, ["a", "b"], [f"y{i}"], **given) for i, (op, given, _) in enumerate(expectations)]
    for actual, (op, given, function) in zip(run_nodes(device, nodes, a=a, b=b), expectations, strict=True):
        assert_same(actual, function(a, b), f"{op} {given}")


COMMON = [
    ("Add", {}, np.add),
    ("Sub", {}, np.subtract),
    ("Mul", {}, np.multiply),
    ("Mod", {"fmod": 1}, np.fmod),
    ("Less", {}, np.less),
    ("LessOrEqual", {}, np.less_equal),
    ("Equal", {}, np.equal),
]


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_ops(device, dtype):
    more = [("Div", {}, lambda a, b: (a - np.fmod(a, b)) // b), ("Mod", {}, np.mod), ("Max", {}, np.maximum)]
    if np.dtype(dtype).kind == "u":
        more += [
            ("BitShift", {"direction": "LEFT"}, np.left_shift),
            ("BitShift", {"direction": "RIGHT"}, np.right_shift),
        ]
    check_binary(device, dtype, COMMON + more)


@pytest.mark.parametrize("dtype", FLOATS)
def test_float_ops(device, dtype):
    check_binary(device, dtype, COMMON)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_quotient_and_root_are_exact_where_they_can_be_and_otherwise_within_an_ulp(device, dtype):
    nodes = [helper.make_node("Div", ["a", "b"], ["quotient"]), helper.make_node("Sqrt", ["a"], ["root"])]
    whole = np.arange(1, 4000, dtype=dtype)
    special = [0.0, -0.0, 1.0, -4.0, np.inf, -np.inf, np.nan]
    a, b = np.array([*itertools.product(special, special), (2.0**127, 2.0**127)], dtype).T
    rough = np.random.default_rng(0).lognormal(0, 5, (2, 4000)).astype(dtype)
    a, b = np.concatenate([whole * whole, a, rough[0]]), np.concatenate([whole, b, rough[1]])
    for actual, expected in zip(run_nodes(device, nodes, a=a, b=b), [a / b, np.sqrt(a)], strict=True):
        assert_same(actual[:-4001], expected[:-4001], "exact")
        np.testing.assert_array_max_ulp(actual[-4001:], expected[-4001:], 1)


def test_quotient_of_tiny_numbers_is_accurate(device):
    a = np.float32(np.geomspace(1e-37, 1e-28, 4000))
    b = np.float32(np.geomspace(1e-3, 1, 4000))
    (actual,) = run_nodes(device, [helper.make_node("Div", ["a", "b"], ["y"])], a=a, b=b)
    np.testing.assert_array_max_ulp(actual, a / b, 3)


@pytest.mark.parametrize("source", DTYPES)
def test_casts_match_the_cpu(device, source):
    """NumPy neither saturates nor always rounds once. test_ops.py holds the CPU to known values."""
    if device == "cpu":
        pytest.skip("it is the reference")
    nodes = [
        helper.make_node("Cast", ["x"], [f"y{i}"], to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))
        for i, dtype in enumerate(DTYPES)
    ]
    for actual, expected in zip(*(run_nodes(each, nodes, x=edges(source)) for each in (device, "cpu")), strict=True):
        assert_same(actual, expected, f"to {expected.dtype}")


@pytest.mark.parametrize(
    ("op", "function", "reach", "ulps"),
    [("Exp", np.exp, 80, 2), ("Log", np.log, 1e4, 1.5), ("Tanh", np.tanh, 10, 3), ("Sin", np.sin, 1e5, 2.5)],
)
def test_elementary_functions_keep_their_documented_errors(device, op, function, reach, ulps):
    x = np.float32(np.random.default_rng(0).uniform(0 if op == "Log" else -reach, reach, 20000))
    (actual,) = run_nodes(device, [helper.make_node(op, ["x"], ["y"])], x=x)
    exact = function(np.float64(x))
    assert np.max(np.abs(actual - exact) / np.spacing(np.abs(np.float32(exact)))) <= ulps
