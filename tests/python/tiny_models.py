"""Small models for the tests of the Python package and the command."""

import os
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
from onnx import helper, numpy_helper

import kiln

ROOT = Path(__file__).resolve().parents[2]

DTYPES = [
    np.bool_, np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32, np.uint64,
    np.float16, ml_dtypes.bfloat16, np.float32, np.float64,
]  # fmt: skip


def value(name, shape, dtype=np.float32):
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)


def serialize(nodes, inputs, outputs, constants=None):
    initializers = [numpy_helper.from_array(array, name) for name, array in (constants or {}).items()]
    graph = helper.make_graph(nodes, "test", inputs, outputs, initializers)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)]).SerializeToString()


def identity(shape=None, dtype=np.float32, source="x", results=("y",)):
    nodes = [helper.make_node("Identity", [source], [name]) for name in results]
    return serialize(nodes, [value(source, shape, dtype)], [value(name, shape, dtype) for name in results])


def difference(shape=("batch", 3), dtype=np.float32):
    """y = a - b, which shows any mix-up of the inputs."""
    inputs = [value("a", shape, dtype), value("b", shape, dtype)]
    return serialize([helper.make_node("Sub", ["a", "b"], ["y"])], inputs, [value("y", shape, dtype)])


def product(side):
    """y = a @ b for square matrices."""
    inputs = [value("a", (side, side)), value("b", (side, side))]
    node = helper.make_node("MatMul", ["a", "b"], ["y"], name="projection")
    return serialize([node], inputs, [value("y", (side, side))])


def lookup():
    """y = [10, 20, 30][index]."""
    node = helper.make_node("Gather", ["table", "index"], ["y"])
    return serialize([node], [value("index", [2], np.int64)], [value("y", [2])], {"table": np.float32([10, 20, 30])})


def run_python(code, **environment):
    """Runs code in a new interpreter that imports the same kiln."""
    environment = os.environ | {"PYTHONPATH": str(Path(kiln.__file__).parents[1])} | environment
    return subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True, timeout=120)
