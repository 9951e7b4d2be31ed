"""Functions that a model defines for itself."""

import numpy as np
import onnx.parser
import pytest

import kiln
from text_models import assert_all_close, normal, reference

X = normal(2, 3)


def with_functions(graph, *functions):
    """A function is its text, or that and its header."""
    text = f'<ir_version: 10, opset_import: ["": 18, "f": 1]> test {graph}'
    for function in functions:
        body, header = function if isinstance(function, tuple) else (function, 'opset_import: ["": 18, "f": 1]')
        text += f'\n<domain: "f", {header}> {body}'
    return onnx.parser.parse_model(text).SerializeToString()


def run(model, **feeds):
    return kiln.load(model).run(feeds or {"x": X})


def leaky(alpha):
    return np.where(X > 0, X, np.float32(alpha) * X)


def test_attributes_come_from_the_call_then_the_default_then_the_op():
    model = with_functions(
        """(float[2, 3] x) => (a, b, c, d, e) {
          a = f.Leak<slope = 0.5>(x)
          b = f.Leak(x)
          c = f.Outer<amount = 0.125>(x)
          d = f.Outer(x)
          e = f.Bare(x)
        }""",
        "Leak<slope: float = 0.25>(v) => (w) { w = LeakyRelu<alpha: float = @slope>(v) }",
        "Outer<amount>(v) => (w) { w = f.Leak<slope: float = @amount>(v) }",
        "Bare<slope>(v) => (w) { w = LeakyRelu<alpha: float = @slope>(v) }",
    )
    assert_all_close(run(model), [leaky(0.5), leaky(0.25), leaky(0.125), leaky(0.25), leaky(0.01)])


def test_overloads_are_told_apart():
    model = with_functions(
        "(float[2, 3] x) => (a, b) { a = f.Act:neg(x)  b = f.Act(x) }",
        ("Act(v) => (w) { w = Neg(v) }", 'overload: "neg", opset_import: ["": 18]'),
        "Act(v) => (w) { w = Abs(v) }",
    )
    assert_all_close(run(model), [-X, abs(X)])


def test_a_body_has_the_meaning_of_its_own_opset():
    x = normal(2, 3, 4)
    model = with_functions(
        "(float[2, 3, 4] x) => (y) { y = f.Old(x) }",
        ("Old(v) => (w) { w = Softmax<axis = 1>(v) }", 'opset_import: ["": 11]'),
    )
    assert_all_close(run(model, x=x), [np.exp(x) / np.exp(x).sum(axis=(1, 2), keepdims=True)])


def test_operands_may_be_left_out_repeated_or_passed_through():
    model = with_functions(
        """(float[2, 3] x) => (a, b, c, d) <float top = {0.5}> {
          a, b, c = f.Bound(x, , top)
          , d = f.Bound(x)
        }""",
        "Bound(v, low, high) => (w, w, v) { w = Clip(v, low, high) }",
    )
    assert_all_close(run(model), [np.minimum(X, 0.5), np.minimum(X, 0.5), X, X])


def test_calls_and_subgraphs_nest_in_each_other(device):
    model = with_functions(
        """(float[2, 3] x, int64 trips) => (y) <bool yes = {1}> {
          y = Loop(trips, yes, x) <body = body(int64 i, bool c, float[2, 3] s) => (bool c2, float[2, 3] t) {
            c2 = Identity(c)
            u = f.Step<by = 2.0>(s)
            t = f.Step<by = -3.0>(u)
          }>
        }""",
        """Step<by>(s) => (t) {
          total = ReduceSum<keepdims = 0>(s)
          zero = Constant<value_float = 0.0>()
          up = Greater(total, zero)
          t = If(up) <then_branch = a() => (float[2, 3] r) { k = Constant<value_float: float = @by>()  r = Mul(s, k) },
                      else_branch = b() => (float[2, 3] r) { r = Neg(s) }>
        }""",
    )
    feeds = {"x": X, "trips": np.array(3)}
    assert_all_close(kiln.load(model, device).run(feeds), reference(model)(feeds))


def test_a_graph_that_is_passed_in_keeps_the_names_of_its_caller():
    model = with_functions(
        """(float[2, 3] x, bool c) => (y) { y = f.Either<branch = g() => (float[2, 3] r) { r = Neg(x) }>(c) }""",
        "Either<branch>(x) => (y) { y = If(x) <then_branch: graph = @branch, else_branch: graph = @branch> }",
    )
    for condition in (False, True):
        assert_all_close(run(model, x=X, c=np.array(condition)), [-X])


def test_an_error_names_the_call_and_the_node():
    model = with_functions("(float[2, 3] x) => (y) { y = f.Square(x) }", "Square(v) => (w) { w = MatMul(v, v) }")
    with pytest.raises(kiln.Error, match=r'node "y/w" \(MatMul\)'):
        run(model)


CALL = "(float[2, 3] x) => (y) { y = f.A(x) }"


@pytest.mark.parametrize(
    ("graph", "functions", "cause"),
    [
        (CALL, ["A(v) => (w) { w = f.A(v) }"], '"f.A" calls itself'),
        (CALL, ["A(v) => (w) { w = f.B(v) }", "B(v) => (w) { w = f.A(v) }"], '"f.A" calls itself'),
        (CALL, ["A(v) => (w) { w = Neg(v) }"] * 2, "defined twice"),
        (CALL, ["A(v) => (w) { w = Neg(x) }"], '"x" is not defined'),
        (CALL, ["A(v) => (w) { u = Neg(v) }"], '"w" is not defined'),
        (CALL, ["A() => (w) { w = Constant<value_int = 1>() }"], "has 0 and 1"),
        (CALL, ["A(v, u) => (u) { w = Neg(v) }"], "leaves out"),
        (CALL, ["A(v) => (w) { w = Frobnicate(v) }"], "unsupported op: Frobnicate"),
        ("(float[2, 3] x) => (y) { y = f.A:other(x) }", ["A(v) => (w) { w = Neg(v) }"], 'overload "other"'),
        ("(float[2, 3] x) => (y) { y = Elu<alpha: float = @a>(x) }", [], "outside any function"),
    ],
)
def test_mistakes_are_named(graph, functions, cause):
    with pytest.raises(kiln.Error, match=cause):
        kiln.load(with_functions(graph, *functions))
