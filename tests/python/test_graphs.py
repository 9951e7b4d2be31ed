"""The graph builder."""

import numpy as np
import pytest

import kiln
from built_models import build, invalid, refused, sample


def test_a_built_model_is_an_ordinary_one(device):
    weights = sample((4, 3))
    graph = kiln.Graph()
    x = graph.input("x", np.float32, ["batch", None])
    graph.output("y", graph.node("Relu", graph.node("MatMul", x, graph.constant(weights))))
    expected = np.maximum(sample((2, 4)) @ weights, 0)
    weights[:] = 0  # the graph has a copy

    model = kiln.Runtime(device).build(graph)
    assert model.inputs == [kiln.ValueInfo("x", np.dtype(np.float32), ("batch", None))]
    assert [output.name for output in model.outputs] == ["y"]
    assert model.stats.plans_built == 0
    np.testing.assert_array_equal(model.run({"x": sample((2, 4))})[0], expected)


def test_nodes_take_attributes_of_each_type_and_leave_out_inputs(device):
    def compute(g, x):
        return [
            g.node("LeakyRelu", x, alpha=np.float32(0.5)),
            g.node("Einsum", x, equation="ij->ji"),
            g.node("Transpose", x, perm=(1, 0)),
            g.node("ConstantOfShape", [2], value=np.int8([7])),
            g.node("Constant", value_floats=[1, 2.5]),
            g.node("Clip", x, None, np.float32(1)),
            *g.node("Split", x, axis=np.int64(1), num_outputs=2, outputs=2),
        ]

    x = sample((3, 4))
    expected = [np.where(x < 0, x / 2, x), x.T.copy(), x.T.copy(), np.int8([7, 7]), np.float32([1, 2.5])]
    build(device, compute, x).check([x], [*expected, np.minimum(x, 1), x[:, :2], x[:, 2:]])


def test_an_attribute_may_be_a_list_of_strings(device):
    x, one = np.float32([[[-1], [3]]]), np.ones((1, 1, 1), np.float32)
    model = build(device, lambda g, x: g.node("RNN", x, one, one, hidden_size=1, activations=["Relu"]), x)
    model.check([x], [np.float32([[[[0], [3]]]])])


def test_only_the_pooling_ops_of_kiln_take_integers(device):
    x = np.int8([[[-128, -3, -100]]])
    build(device, lambda g, x: g.node("kiln.GlobalMaxPool", x), x).check([x], [np.int8([[[-3]]])])
    with invalid("must hold floats"):
        build(device, lambda g, x: g.node("GlobalMaxPool", x), x).run({"0": x})


@pytest.mark.parametrize(("opset", "share"), [(12, 1 / 6), (13, 1 / 3), (None, 1 / 3)])
def test_the_opset_decides_what_an_op_means(opset, share):
    graph = kiln.Graph(opset)
    graph.output("y", graph.node("Softmax", graph.input("x", np.float32, [1, 2, 3])))
    (y,) = kiln.Runtime().build(graph).run({"x": np.zeros((1, 2, 3), np.float32)})
    np.testing.assert_allclose(y, share, rtol=1e-6)


def test_dynamic_sizes_get_one_plan_from_the_first_call(device):
    weights = sample((24, 40))
    model = build(device, lambda g, x: g.node("Softmax", g.node("MatMul", x, weights / 64)), (np.float32, ["n", 24]))
    for n in (5, 2, 64, 131):
        x = sample((n, 24))
        scores = np.exp(np.float64(x @ weights / 64))
        model.check([x], [np.float32(scores / scores.sum(1, keepdims=True))], rtol=1e-5)
        assert model.stats.plans_built == 1


def test_a_run_outside_the_declared_range_is_refused(device):
    graph = kiln.Graph()
    graph.output("y", graph.node("Neg", graph.input("x", np.float32, ["n"])))
    graph.dimension("n", least=3, most=100, typical=64)
    model = kiln.Runtime(device).build(graph)
    for n in (3, 100):
        assert model.run({"x": np.ones(n, np.float32)})[0].tolist() == [-1] * n
    for n in (2, 101):
        with invalid('input "x"'):
            model.run({"x": np.ones(n, np.float32)})
    assert model.stats.plans_built == 1


def test_the_output_size_of_adaptive_pooling_may_be_an_input(device):
    x = np.float32([[1, 2, 3, 4]])
    model = build(device, lambda g, x, size: g.node("kiln.AdaptiveMaxPool", x, size), x, (np.int64, [None]))
    model.check([x, np.int64([2])], [np.float32([[2, 4]])])
    model.check([x, np.int64([0])], [np.empty((1, 0), np.float32)])
    with invalid("negative size"):
        model.run({"0": x, "1": np.int64([-1])})
    with invalid("needs 1 to 2 entries"):
        model.run({"0": x, "1": np.int64([1, 1, 1])})


def test_a_build_names_every_unknown_op():
    with refused(kiln.Status.UNSUPPORTED, r"Frobnicate, my\.Op"):
        build("cpu", lambda g, x: g.node("my.Op", g.node("Frobnicate", x)), sample((1,)))


MISTAKES = {
    'already has an input "x"': lambda g, x: g.input("x", np.float32, []),
    "rank 13": lambda g, x: g.input("y", np.float32, [1] * 13),
    "has the size -2": lambda g, x: g.input("y", np.float32, [-2]),
    "least <= typical <= most": lambda g, x: g.dimension("n", least=4, most=8, typical=9),
    "no input has it": lambda g, x: (g.dimension("m"), g.output("y", x), kiln.Runtime().build(g)),
    "has no output": lambda g, x: kiln.Runtime().build(g),
    "does not belong to this graph": lambda g, x: kiln.Graph().node("Relu", x),
    'attribute "alpha" must be': lambda g, x: g.node("LeakyRelu", x, alpha={}),
    "at least one output": lambda g, x: g.node("Relu", x, outputs=0),
    "the opset is 6": lambda g, x: kiln.Graph(6),
}


@pytest.mark.parametrize("phrase", MISTAKES)
def test_a_mistake_is_named(phrase):
    graph = kiln.Graph()
    x = graph.input("x", np.float32, ["n"])
    with invalid(phrase):
        MISTAKES[phrase](graph, x)


def test_run_into_writes_into_arrays_that_fit_and_refuses_others(device):
    x = sample((2, 3))
    model = build(device, lambda g, x: g.node("Neg", x), x)
    y = np.empty_like(x)
    model.run_into({"0": x}, [y])
    np.testing.assert_array_equal(y, -x)
    with invalid(r"output 0 must be float32\[2, 3\]"):
        model.run_into({"0": x}, [np.empty((3, 2), np.float32)])
    with invalid("C-contiguous"):
        model.run_into({"0": x}, [np.empty((3, 2), np.float32).T])
    with invalid("has 1 outputs"):
        model.run_into({"0": x}, [])
