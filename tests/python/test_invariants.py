"""What a tensor compiler must never get wrong, by value and on every device. Output memory is poisoned first."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kiln
from built_models import Poisoned, build, build_op, sample
from kiln import te

POOLS = [("kiln.AdaptiveAveragePool", lambda values: sum(values) / len(values)), ("kiln.AdaptiveMaxPool", max)]


def windows(size, count):
    return [range(i * size // count, -(-(i + 1) * size // count)) for i in range(count)]


def adaptive_pool(x, counts, join):
    """Pools the last axes with plain loops."""
    leading = x.shape[: x.ndim - len(counts)]
    each_axis = [windows(size, count) for size, count in zip(x.shape[len(leading) :], counts, strict=True)]
    results = [
        join([x.item(*outer, *at) for at in itertools.product(*window)])
        for outer in np.ndindex(leading)
        for window in itertools.product(*each_axis)
    ]
    return np.array(results).reshape(*leading, *counts).astype(x.dtype)


def truncated_mean(values):
    return math.trunc(Fraction(sum(values), len(values)))


# ---- 1. Nested reductions are initialized once ----


def test_adaptive_average_pooling_keeps_its_partial_sums(device):
    x = np.array([[10 + 4 * h + w for w in range(4)] for h in range(3)], np.float32)
    model = build(device, lambda g, x: g.node("kiln.AdaptiveAveragePool", x, output_size=[2, 2]), x)
    model.check([x], [np.float32([[12.5, 14.5], [16.5, 18.5]])])


def pools_to_the_shape_of_another_input(device, rank):
    def both(g, x, like):
        return [g.node(op, x, g.node("Shape", like)) for op, _ in POOLS]

    return build(device, both, (np.float32, list("dhw"[-rank:])), (np.uint8, list("pqr"[-rank:])))


def check_pools(model, sizes, counts):
    x = sample(sizes)
    model.check([x, np.zeros(counts, np.uint8)], [adaptive_pool(x, counts, join) for _, join in POOLS], rtol=1e-6)


def test_adaptive_pooling_is_right_at_every_size_up_to_9(device):
    model = pools_to_the_shape_of_another_input(device, 2)
    for h, w, rows, columns in itertools.product(range(1, 10), repeat=4):
        check_pools(model, (h, w), (rows, columns))
        assert model.stats.plans_built <= 2**4  # each size is either 1 or a symbol


@pytest.mark.parametrize(
    "cases",
    [
        [((7,), (3,)), ((100,), (37,)), ((5,), (67,)), ((64,), (16,))],
        [((5, 7, 9), (2, 3, 4)), ((4, 6, 40), (2, 4, 19)), ((2, 3, 2), (5, 3, 3))],
    ],
    ids=["1d", "3d"],
)
def test_adaptive_pooling_is_right_at_dynamic_sizes_in_other_ranks(device, cases):
    model = pools_to_the_shape_of_another_input(device, len(cases[0][0]))
    for sizes, counts in cases:
        check_pools(model, sizes, counts)
    assert model.stats.plans_built == 1


@pytest.mark.parametrize(("op", "join"), POOLS, ids=["average", "max"])
@pytest.mark.parametrize(
    ("shape", "counts"),
    [
        ((2, 3, 50), [19]),
        ((1, 2, 7, 12), [3, 4]),  # only the rows' extent depends on the position
        ((1, 2, 12, 7), [4, 3]),  # only the columns'
        ((2, 19, 9, 41), [4, 17]),
        ((1, 2, 5, 6, 7), [2, 3, 4]),
    ],
)
def test_adaptive_pooling_is_right_between_fused_neighbours(device, op, join, shape, counts):
    x = sample(shape)
    model = build(device, lambda g, x: g.node("Neg", g.node(op, g.node("Abs", x), output_size=counts)), x)
    model.check([x], [-adaptive_pool(abs(x), counts, join)], rtol=1e-6)


# ---- 3. Counts and accumulators do not take the element's type ----


def extreme_planes(dtype, side):
    """Planes whose sums overflow the type, and whose means show how they were rounded."""
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    ranges = [(high, high), (low, low), (low, high), (high - 3, high), (low, low + 3)]
    random = np.random.default_rng(0)
    return [random.integers(a, b, (1, 1, side, side), dtype, endpoint=True) for a, b in ranges]


def whole_plane_means(side):
    return {
        "global": lambda g, x: g.node("kiln.GlobalAveragePool", x),
        "adaptive": lambda g, x: g.node("kiln.AdaptiveAveragePool", x, output_size=[1, 1]),
        "window": lambda g, x: g.node("kiln.AveragePool", x, kernel_shape=[side, side]),
        "reduction": lambda g, x: g.node("ReduceMean", x, [2, 3]),
    }


@pytest.mark.parametrize("spelling", whole_plane_means(0))
@pytest.mark.parametrize(
    ("dtype", "side"), [(np.int8, 32), (np.uint8, 32), (np.int16, 32), (np.uint8, 256), (np.int16, 256)]
)
def test_the_mean_of_integers_is_the_true_one_rounded_toward_zero(device, spelling, dtype, side):
    planes = extreme_planes(dtype, side)
    model = build(device, whole_plane_means(side)[spelling], planes[0])
    for x in planes:
        model.check([x], [np.full((1, 1, 1, 1), truncated_mean(x.ravel().tolist()), dtype)])


@pytest.mark.parametrize("spelling", whole_plane_means(0))
def test_the_mean_of_65536_float16s_neither_overflows_nor_stalls(device, spelling):
    x = np.random.default_rng(0).uniform(1, 200, (1, 1, 256, 256)).astype(np.float16)
    mean = math.fsum(x.ravel().tolist()) / x.size
    model = build(device, whole_plane_means(256)[spelling], x)
    model.check([x], [np.full((1, 1, 1, 1), mean, np.float16)], rtol=2**-10)


def test_integer_pooling_counts_each_window_for_itself(device):
    x = np.random.default_rng(0).integers(-128, 128, (1, 2, 37, 50), np.int8)
    model = build(device, lambda g, x: [g.node(op, x, output_size=[2, 3]) for op, _ in POOLS], x)
    model.check([x], [adaptive_pool(x, [2, 3], truncated_mean), adaptive_pool(x, [2, 3], max)])


@pytest.mark.parametrize(
    ("dtype", "value", "total"),
    [(np.int8, -128, np.int64), (np.uint8, 255, np.uint64), (np.bool_, True, np.int64), (np.float16, 64, np.float32)],
)
def test_a_custom_sum_accumulates_in_a_wide_type(device, dtype, value, total):
    def everything(op, x):
        i = op.axis(x.shape[0])
        return op.tensor([], te.sum([i], x[i]))

    x = np.full(4096, value, dtype)
    build_op(device, everything, x).check([x], [np.array(4096 * value, total)])


# ---- 4. An empty reduction writes its identity ----


def identities(dtype):
    if dtype == np.bool_:
        return {"ReduceProd": True, "ReduceMax": False, "ReduceMin": True}
    low, high = (-np.inf, np.inf) if np.issubdtype(dtype, np.floating) else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return {"ReduceSum": 0, "ReduceProd": 1, "ReduceMax": low, "ReduceMin": high}


def every_reduction(g, x, dtype, axes, keepdims):
    return [g.node(op, x, axes, keepdims=keepdims) for op in identities(dtype)]


def test_a_product_of_matrices_with_no_inner_size_is_zeros(device):
    a, b = np.empty((2, 0), np.float32), np.empty((0, 3), np.float32)
    build(device, lambda g, a, b: g.node("MatMul", a, b), a, b).check([a, b], [np.zeros((2, 3), np.float32)])


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int8, np.uint8, np.int32, np.int64, np.bool_])
@pytest.mark.parametrize(
    ("shape", "axes", "keepdims", "result"),
    [
        ((2, 0, 19), [1], 0, (2, 19)),
        ((2, 0, 19), [-2], 1, (2, 1, 19)),
        ((3, 0), [-1], 0, (3,)),
        ((0, 5), [0, -1], 1, (1, 1)),
    ],
)
def test_a_reduction_over_a_zero_size_axis_is_its_identity(device, dtype, shape, axes, keepdims, result):
    x = np.empty(shape, dtype)
    model = build(device, lambda g, x: every_reduction(g, x, dtype, axes, keepdims), x)
    model.check([x], [np.full(result, value, dtype) for value in identities(dtype).values()])


def without_the_first_two(g, x, axis):
    return g.node("Slice", x, [2], [2**62], [axis])


@pytest.mark.parametrize("dtype", [np.float32, np.int32, np.bool_])
@pytest.mark.parametrize(("shape", "axis"), [(["n"], 0), (["n", 19], 0), ([3, "n"], -1), ([2, "n", 5], -2)])
def test_a_generic_plan_writes_identities_when_an_extent_is_zero_at_run_time(device, dtype, shape, axis):
    def reductions(g, x):
        return every_reduction(g, without_the_first_two(g, x, axis), dtype, [axis], 1)

    model = build(device, reductions, (dtype, shape))
    for n in (40, 2, 3):
        x = np.full([n if size == "n" else size for size in shape], -1).astype(dtype)
        filled = {"ReduceSum": 2 - n, "ReduceProd": (-1) ** n, "ReduceMax": -1, "ReduceMin": -1}
        values = [filled[op] if n > 2 else identity for op, identity in identities(dtype).items()]
        model.check([x], [np.full([1 if size == "n" else size for size in shape], value, dtype) for value in values])
    assert model.stats.plans_built == 1


def test_a_generic_product_of_matrices_is_zeros_when_its_inner_size_is_zero_at_run_time(device):
    def product(g, a, b):
        return g.node("MatMul", without_the_first_two(g, a, 1), without_the_first_two(g, b, 0))

    model = build(device, product, (np.float32, [7, "n"]), (np.float32, ["n", 35]))
    for n in (50, 2):
        model.check([np.ones((7, n), np.float32), np.ones((n, 35), np.float32)], [np.full((7, 35), n - 2, np.float32)])
    assert model.stats.plans_built == 1


def test_a_dependent_extent_of_zero_gives_the_identity(device):
    def before_each(op, x):
        i = op.axis(x.shape[0])
        k = op.axis(i)
        terms = [te.sum([k], x[k]), te.product([k], x[k]), te.max([k], x[k]), te.product([k], x[k] < 0)]
        return [op.tensor([i], term) for term in terms]

    x = np.float32([2, 3, 5])
    expected = [np.float32(values) for values in ([0, 2, 5], [1, 2, 6], [-np.inf, 2, 3])]
    build_op(device, before_each, x).check([x], [*expected, np.array([True, False, False])])


def launches(model, x):
    return sum(kernel.launches for kernel in model.profile({"0": x}))


def test_an_empty_output_launches_nothing(device):
    x = np.empty((0, 5), np.float32)
    model = build(device, lambda g, x: g.node("ReduceSum", g.node("Exp", x), [1]), x)
    model.check([x], [np.empty((0, 1), np.float32)])
    assert launches(model, x) == 0


def test_an_output_that_is_empty_only_at_run_time_launches_nothing(device):
    model = build(device, lambda g, x: g.node("Exp", without_the_first_two(g, x, 0)), (np.float32, ["n", 5]))
    assert launches(model, np.zeros((9, 5), np.float32)) == 1
    assert launches(model, np.zeros((2, 5), np.float32)) == 0
    assert model.stats.plans_built == 1


# ---- 5. Rules decline and never fail ----


@pytest.mark.parametrize("is_dynamic", [False, True], ids=["fixed", "dynamic"])
@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((37,), [0]),
        ((5, 7, 11), [0, 1, 2]),
        ((1009, 2003), [0, 1]),
        ((131, 19), [0]),
        ((3, 131, 19), [1]),
        ((13, 5, 17), [0, 2]),
        ((100_003, 3), [0]),
    ],
    ids=["whole", "whole-3d", "whole-large", "leading", "middle", "around", "leading-long"],
)
def test_any_arrangement_of_reduce_axes_compiles_silently(device, capfd, shape, axes, is_dynamic):
    x = sample(shape)  # small integers, whose sums are exact in any order
    declared = (np.float32, list("abc"[: x.ndim])) if is_dynamic else x
    model = build(device, lambda g, x: [g.node(op, x, axes, keepdims=0) for op in ("ReduceSum", "ReduceMax")], declared)
    model.check([x], [np.asarray(join(x, tuple(axes))) for join in (np.sum, np.max)])
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("shape", [(3, 50), (9, 3, 50)])
def test_a_reduction_may_feed_a_sum_so_short_that_it_has_no_loop(device, shape):
    x = sample(shape)
    model = build(device, lambda g, x: g.node("ReduceSum", g.node("ReduceMax", x, [-1]), [-2, -1], keepdims=0), x)
    model.check([x], [np.asarray(x.max(-1).sum(-1))])


def test_a_group_that_inlines_away_to_nothing_compiles_silently(device, capfd):
    def round_trip(g, x):
        flat = g.node("Reshape", g.node("Transpose", g.node("Transpose", x)), [-1])
        return [g.node("Identity", g.node("Reshape", flat, [3, 5])), x]

    x = sample((3, 5))
    build(device, round_trip, x).check([x], [x, x])
    assert capfd.readouterr() == ("", "")


def test_a_large_whole_reduction_has_the_same_bits_with_any_number_of_threads():
    x = np.random.default_rng(0).uniform(size=3_000_017).astype(np.float32)
    graph = kiln.Graph()
    graph.output("total", graph.node("ReduceSum", graph.input("0", x.dtype, x.shape)))
    models = [Poisoned(kiln.Runtime(threads=threads).build(graph)) for threads in (1, 2, 3)]
    totals = [model.run_like([x], [np.zeros(1, np.float32)])[0] for model in models]
    assert_allclose(totals[0], math.fsum(x.tolist()), rtol=1e-5)
    assert_array_equal(totals[1:], [totals[0], totals[0]])
