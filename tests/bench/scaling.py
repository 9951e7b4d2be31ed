"""How the time to load and compile grows with the number of nodes."""

import time
from collections.abc import Callable

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

import kiln
from measure import check, open_session

WIDTH = 16
FEEDS = {"v0": np.random.default_rng(0).standard_normal((4, WIDTH), dtype=np.float32)}

# Each gives node i, which makes v{i + 1} and may read the weight w{i}.
Pattern = Callable[[int], tuple[str, list[str]]]


def chain(i: int) -> tuple[str, list[str]]:
    return [("Mul", [f"v{i}", f"w{i}"]), ("Tanh", [f"v{i}"]), ("Add", [f"v{i}", "v0"]), ("Neg", [f"v{i}"])][i % 4]


def diamonds(i: int) -> tuple[str, list[str]]:
    """Every value is read twice, so writing the result out as a tree would take exponential room."""
    return ("Sub" if i % 2 else "Max", [f"v{i}", f"v{max(i - 1, 0)}"])


def layers(i: int) -> tuple[str, list[str]]:
    x = f"v{i}"
    return [("MatMul", [x, f"w{i}"]), ("Add", [x, "v0"]), ("Tanh", [x]), ("Softmax", [x])][i % 4]


def make_model(pattern: Pattern, count: int) -> bytes:
    rng = np.random.default_rng(0)
    nodes: list[NodeProto] = [helper.make_node(*pattern(i), [f"v{i + 1}"]) for i in range(count)]
    weights = [
        numpy_helper.from_array(rng.random((WIDTH, WIDTH) if node.op_type == "MatMul" else WIDTH, np.float32), name)
        for node in nodes
        for name in node.input
        if name.startswith("w")
    ]
    source, result = (helper.make_tensor_value_info(f"v{i}", TensorProto.FLOAT, (4, WIDTH)) for i in (0, count))
    graph = helper.make_graph(nodes, "scaling", [source], [result], weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=8)
    return bytes(model.SerializeToString())


def seconds_to_result(model: bytes) -> tuple[float, float]:
    """Of kiln, at best, and of ONNX Runtime."""
    ours = []
    for _ in range(2):
        start = time.perf_counter()
        outputs = kiln.load(model, threads=1).run(FEEDS)
        ours.append(time.perf_counter() - start)
    start = time.perf_counter()
    expected = open_session(model, 1).run(None, FEEDS)
    theirs = time.perf_counter() - start
    check(outputs, expected, 1e-4)
    return min(ours), theirs


def run_scaling() -> None:
    print("ms to load and run once   2,000 nodes   20,000   ratio   ONNX Runtime   20,000")
    for pattern in (chain, diamonds, layers):
        (small, their_small), (large, their_large) = (seconds_to_result(make_model(pattern, n)) for n in (2000, 20000))
        print(
            f"{pattern.__name__:<24}{small * 1e3:>13.0f}{large * 1e3:>9.0f}{large / small:>7.1f}x"
            f"{their_small * 1e3:>15.0f}{their_large * 1e3:>9.0f}",
            flush=True,
        )
    print()
