"""Ops that a host defines as tensor expressions."""

import math
import operator

import ml_dtypes
import numpy as np
import pytest
from onnx import helper

import kiln
from built_models import build, build_op, invalid, refused, sample
from kiln import te
from tiny_models import value


def elementwise(function):
    def define(op, *inputs):
        i = op.axis(inputs[0].shape[0])
        results = function(*(x[i] for x in inputs))
        return [op.tensor([i], result) for result in results]

    return define


# ---- Scalars ----

COMPARISONS = [operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne]
ARITHMETIC = [operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod]
BITWISE = [operator.and_, operator.or_, operator.xor]


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16, np.int8, np.uint16, np.int64])
def test_operators_agree_with_numpy(device, dtype):
    functions = ARITHMETIC + COMPARISONS + (BITWISE if np.issubdtype(dtype, np.integer) else [])

    def everything(a, b):
        return [f(*pair) for f in functions for pair in ((a, b), (7, b))] + [-a, abs(a)]

    a = np.array([-7, 7, -7, 7, 4, 0, 100]).astype(dtype)
    b = np.array([2, -2, -2, 2, 4, 3, 64]).astype(dtype)
    expected = [array if array.dtype == bool else array.astype(dtype) for array in everything(a, b)]
    build_op(device, elementwise(everything), a, b).check([a, b], expected)


def test_functions_of_floats_agree_with_the_math_module(device):
    names = ["sqrt", "floor", "exp", "log", "tanh", "erf", "sin", "cos"]

    def everything(x):
        return [getattr(te, name)(x) for name in names] + [te.round(x), x**1.5, 1 / x, te.clamp(x, 1, 2)]

    references = [getattr(math, name) for name in names]
    references += [round, lambda x: x**1.5, lambda x: 1 / x, lambda x: min(max(x, 1), 2)]
    x = np.float32([0.25, 1.5, 2.5, 4])
    expected = [np.float32([f(v) for v in x.tolist()]) for f in references]
    build_op(device, elementwise(everything), x).check([x], expected, rtol=1e-6)


def test_division_truncates_integers_and_rounds_indices_down(device):
    x = np.int32([-7, 7])
    define = elementwise(lambda x: [x / 2, x.astype(int) / 2, x.astype(int) % 2, x << 2, x >> 1, ~x])
    expected = [np.int32([-3, 3]), np.int64([-4, 3]), np.int64([1, 1]), x << 2, x >> 1, ~x]
    build_op(device, define, x).check([x], expected)


def test_a_number_takes_the_dtype_beside_it_without_passing_through_float32(device):
    x = np.float64([0, 1])
    define = elementwise(lambda x: [x + 0.1, te.select(x > 0, 1, 0.5), te.select(x > 0, 1, 0), np.float32(2) * x])
    build_op(device, define, x).check([x], [x + 0.1, np.float32([0.5, 1]), np.int64([0, 1]), 2 * x])


# ---- Reductions and stages ----


@pytest.mark.parametrize("shape", [(3, 37), ["rows", "n"]], ids=["fixed", "dynamic"])
def test_an_extent_may_depend_on_the_output_index(device, shape):
    def suffix_sums(op, x):
        row, i = op.axes(*x.shape)
        k = op.axis(x.shape[1] - i)
        return op.tensor([row, i], te.sum([k], x[row, i + k]))

    x = sample((3, 37))
    expected = np.float32([[sum(row[i:]) for i in range(37)] for row in x.tolist()])
    build_op(device, suffix_sums, (np.float32, shape)).check([x], [expected])


@pytest.mark.parametrize("shape", [(21,), ["n"]], ids=["fixed", "dynamic"])
def test_reductions_nest_with_dependent_extents(device, shape):
    def best_run_from_each(op, x):
        i = op.axis(x.shape[0])
        length = op.axis(x.shape[0] - i + 1)
        k = op.axis(length)
        return op.tensor([i], te.max([length], te.sum([k], x[i + k])))

    x = sample((21,))
    expected = np.float32([max(sum(x[i:end].tolist()) for end in range(i, 22)) for i in range(21)])
    build_op(device, best_run_from_each, (np.float32, shape)).check([x], [expected])


@pytest.mark.parametrize("shapes", [[(40,), (7,)], [["n"], ["m"]]], ids=["fixed", "dynamic"])
def test_an_extent_may_depend_on_data(device, shapes):
    def segment_sums(op, x, offsets):
        i = op.axis(offsets.shape[0] - 1)
        start = offsets[i].astype(int)
        k = op.axis(te.minimum(offsets[i + 1].astype(int) - start, x.shape[0]))
        return op.tensor([i], te.sum([k], x[start + k]))

    x, offsets = sample((40,)), np.int32([0, 3, 3, 30, 25, 40, 40])
    expected = np.float32([sum(x[offsets[i] : offsets[i + 1]].tolist()) for i in range(6)])
    build_op(device, segment_sums, (np.float32, shapes[0]), (np.int32, shapes[1])).check([x, offsets], [expected])


def test_an_op_may_have_several_stages_and_outputs(device):
    def softmax(op, x):
        row, column, k = op.axes(*x.shape, x.shape[1])
        top = op.tensor([row], te.max([k], x[row, k]))
        weights = op.tensor([row, column], te.exp(x[row, column] - top[row]))
        first_top = te.min([k], te.select(x[row, k] == top[row], k, x.shape[1]))
        shares = weights[row, column] / te.sum([k], weights[row, k])
        return [op.tensor([row, column], shares), op.tensor([row], first_top)]

    x = sample((5, 33))
    shares = np.exp(np.float64(x)) / np.exp(np.float64(x)).sum(1, keepdims=True)
    build_op(device, softmax, x).check([x], [np.float32(shares), x.argmax(1)], rtol=1e-5)


def matmul_op():
    op = te.Op()
    a, b = op.input(np.float32, 2), op.input(np.float32, 2)
    op.require(a.shape[1] == b.shape[0], "the inner sizes {differ}")
    i, j, k = op.axes(a.shape[0], b.shape[1], a.shape[1])
    op.output(op.tensor([i, j], te.sum([k], a[i, k] * b[k, j])))
    return op


def test_a_custom_op_is_fused_and_scheduled_like_a_built_in(device):
    a, b = sample((40, 70)), sample((70, 50))

    def rules(op):
        model = build(device, lambda g, a, b: g.node("Relu", g.node(op, a, b)), a, b, ops=[("my.MatMul", matmul_op())])
        model.check([a, b], [np.maximum(a @ b, 0)])
        return [kernel.name.split()[0] for kernel in model.profile({"0": a, "1": b})]

    assert rules("my.MatMul") == rules("MatMul")


# ---- In a file ----


def shift_op():
    op = te.Op()
    x = op.input(np.float32, 1)
    by, scale = op.attribute("by", int), op.attribute("scale", float, 1)
    i = op.axis(x.shape[0])
    op.output(op.tensor([i], scale * x[(i + by) % x.shape[0]]))
    return op


def file_of(node, *more_inputs):
    graph = helper.make_graph([node], "test", [value("x", None), *more_inputs], [value("y", None)])
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("com.example", 1)]
    return helper.make_model(graph, opset_imports=opsets).SerializeToString()


def file_with_shift(**attributes):
    return file_of(helper.make_node("Shift", ["x"], ["y"], domain="com.example", name="roll", **attributes))


@pytest.fixture
def runtime(device):
    runtime = kiln.Runtime(device)
    runtime.register("com.example.Shift", shift_op())
    return runtime


def test_a_file_uses_a_registered_op_with_its_attributes(runtime):
    x = {"x": np.float32([1, 2, 3, 4])}
    assert runtime.load(file_with_shift(by=-1)).run(x)[0].tolist() == [4, 1, 2, 3]
    assert runtime.load(file_with_shift(by=2, scale=0.5)).run(x)[0].tolist() == [1.5, 2, 0.5, 1]


def test_a_branch_may_use_a_registered_op(runtime):
    def branch(name, by):
        node = helper.make_node("Shift", ["x"], [name], domain="com.example", by=by)
        return helper.make_graph([node], name, [], [value(name, None)])

    node = helper.make_node("If", ["left"], ["y"], then_branch=branch("a", 1), else_branch=branch("b", -1))
    model = runtime.load(file_of(node, value("left", [], np.bool_)))
    assert model.run({"x": np.float32([1, 2, 3]), "left": True})[0].tolist() == [2, 3, 1]
    assert model.run({"x": np.float32([1, 2, 3]), "left": False})[0].tolist() == [3, 1, 2]


def test_an_op_belongs_to_one_runtime(runtime):
    with refused(kiln.Status.UNSUPPORTED, r"com\.example\.Shift"):
        kiln.load(file_with_shift(by=1))


def test_a_model_keeps_the_op_that_it_was_loaded_with(runtime):
    model = runtime.load(file_with_shift(by=1))
    runtime.register("com.example.Shift", matmul_op())
    assert model.run({"x": np.float32([1, 2, 3])})[0].tolist() == [2, 3, 1]
    with refused(kiln.Status.INVALID_MODEL, "lacks input 1"):
        runtime.load(file_with_shift())


def test_a_node_is_held_to_the_definition(runtime):
    with refused(kiln.Status.UNSUPPORTED, 'attribute "axis"'):
        runtime.load(file_with_shift(by=1, axis=0))
    with refused(kiln.Status.INVALID_MODEL, 'attribute "by" is missing'):
        runtime.load(file_with_shift()).run({"x": np.float32([1])})
    with invalid(r'node "roll" .*must be float32 of rank 1: "x" is float32\[1, 1\]'):
        runtime.load(file_with_shift(by=1)).run({"x": np.float32([[1]])})


def test_a_requirement_is_checked_at_every_run(device):
    shapes = [(np.float32, ["m", "k"]), (np.float32, ["l", "n"])]
    model = build(device, lambda g, a, b: g.node("my.MatMul", a, b), *shapes, ops=[("my.MatMul", matmul_op())])
    a, b = sample((2, 3)), sample((3, 4))
    model.check([a, b], [a @ b])
    with invalid("the inner sizes {differ}"):
        model.run({"0": a, "1": sample((5, 4))})


# ---- Indices out of range ----


@pytest.mark.parametrize(
    "index",
    [
        lambda i, n, at: i + 1,
        lambda i, n, at: i - 1,
        lambda i, n, at: n,
        lambda i, n, at: at[i],
        lambda i, n, at: te.minimum(i * (2**62 + 2**30), n - 1),
        lambda i, n, at: te.minimum(te.maximum(at[i].astype(int), 0) * 2, n - 1),
    ],
    ids=["above", "below", "size", "data", "wrapping", "wrapping-data"],
)
@pytest.mark.parametrize("shape", [(40,), ["n"]], ids=["fixed", "dynamic"])
def test_an_index_out_of_range_is_an_error_and_never_a_stray_access(device, index, shape):
    def pick(op, x, at):
        i = op.axis(x.shape[0])
        return op.tensor([i], x[index(i, x.shape[0], at)])

    model = build_op(device, pick, (np.float32, shape), (np.int64, shape))
    with refused(kiln.Status.OUT_OF_RANGE, "out of range"):
        model.run({"0": sample((40,)), "1": np.full(40, 2**62 + 2**30)})


@pytest.mark.parametrize("table", [lambda x, i: -x[0], lambda x, i: -x[i], lambda x, i: 7.0])
def test_an_index_is_checked_even_where_the_element_does_not_depend_on_it(device, table):
    def look_up(op, x, at):
        i, j = op.axes(x.shape[0], at.shape[0])
        return op.tensor([j], op.tensor([i], table(x, i))[at[j]])

    x = np.float32([-7])
    model = build_op(device, look_up, x, (np.int64, [2]))
    model.check([x, np.int64([0, 0])], [np.float32([7, 7])])
    with refused(kiln.Status.OUT_OF_RANGE, "out of range"):
        model.run({"0": x, "1": np.int64([0, 1])})


def test_an_element_of_an_empty_tensor_is_out_of_range_only_if_it_is_needed(device):
    def first_few(op, x, count):
        i = op.axis(3)
        k = op.axis(te.minimum(count[i].astype(int), 40))
        return op.tensor([i], te.sum([k], x[k]))

    x = np.empty(0, np.float32)
    model = build_op(device, first_few, x, (np.int32, [3]))
    model.check([x, np.int32([0, 0, 0])], [np.zeros(3, np.float32)])
    with refused(kiln.Status.OUT_OF_RANGE, "out of range"):
        model.run({"0": x, "1": np.int32([0, 1, 0])})


def test_a_negative_size_and_an_unbounded_extent_are_refused(device):
    def shorter(op, x):
        i = op.axis(x.shape[0] - 5)
        return op.tensor([i], x[i])

    def count_to(op, x):
        k = op.axis(x[0])
        return op.tensor([], te.sum([k], k))

    x = np.int64([1, 2, 3])
    with invalid(r"shape \[-2\] has a negative size"):
        build_op(device, shorter, x).run({"0": x})
    with invalid("no bound"):
        build_op(device, count_to, x).run({"0": x})


# ---- Mistakes in a definition ----


def long_chain(x):
    for _ in range(1000):
        x = te.sin(x)


MISTAKES = {
    "add gets float32 and index: cast one": lambda op, x, i: x[i] + i,
    "mul gets index and the real number 0.5": lambda op, x, i: i * 0.5,
    "the number 300, which int8 cannot hold": lambda op, x, i: x[i].astype(np.int8) + 300,
    "exp takes floats, and gets index": lambda op, x, i: te.exp(i),
    "and takes bools or integers": lambda op, x, i: x[i] & x[i],
    "add takes numbers, and gets bool": lambda op, x, i: (i < 1) + (i < 2),
    "condition of select must be bool": lambda op, x, i: te.select(i, 1, 2),
    "rank 1 needs as many indices, and gets 2": lambda op, x, i: x[i, i],
    "an index must be an integer, and is float32": lambda op, x, i: x[x[i]],
    "is a tensor: index it": lambda op, x, i: x[i] + x,
    "an output must be a tensor": lambda op, x, i: op.output(x[i]),
    "unbound axis": lambda op, x, i: op.tensor([i], x[op.axis(3)]),
    "reduce over it first": lambda op, x, i: te.sum([i], x[op.axis(i)]),
    "depends on another": lambda op, x, i: te.sum([i, op.axis(i)], 1),
    "same axis twice": lambda op, x, i: op.tensor([i, i], 0),
    "not an axis": lambda op, x, i: op.tensor([i + 1], 0),
    "shape of a tensor may depend only on sizes": lambda op, x, i: op.tensor([op.axis(x[0].astype(int))], 0),
    "requirement may depend only on sizes": lambda op, x, i: op.require(x[0] > 0, ""),
    "does not belong to this op": lambda op, x, i: i + te.Op().axis(3),
    "rank 13": lambda op, x, i: op.input(np.float32, 13),
    "no dtype complex64": lambda op, x, i: x[i].astype(np.complex64),
    "operations deep": lambda op, x, i: long_chain(x[i]),
    "no truth value": lambda op, x, i: 0 < i < 3,
    "got slice": lambda op, x, i: x[1:],
    "one input and one output": lambda op, x, i: kiln.Runtime().register("my.Op", op),
    "an op of kiln's own": lambda op, x, i: kiln.Runtime().register("Relu", shift_op()),
}


@pytest.mark.parametrize("phrase", MISTAKES)
def test_a_mistake_is_reported_by_the_call_that_makes_it(phrase):
    op = te.Op()
    x = op.input(np.float32, 1)
    with invalid(phrase):
        MISTAKES[phrase](op, x, op.axis(x.shape[0]))
