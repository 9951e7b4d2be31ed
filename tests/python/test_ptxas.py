"""NVIDIA's assembler accepts the kernels of the suite's models. This shows nothing about their results.

It takes one in eight of ONNX's own tests, or with KILN_TEST_ALL_PTX=1 all of them.
"""

import os
import zlib

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import test_cases
import test_node_suite as nodes
from ptxas import ARCHITECTURES, assemble_model
from tiny_models import serialize, value

ONE_IN = 1 if os.environ.get("KILN_TEST_ALL_PTX") else 8
CASES = sorted(path.parent.name for path in test_cases.CASES.glob("*/model.onnx"))

# The models above are too small for tiles and tensor cores.
LARGE = {
    "MatMul": [(250, 512), (512, 1000)],
    "Conv": [(1, 64, 28, 28), (128, 64, 3, 3)],
    "Softmax": [(512, 1000)],
    "LayerNormalization": [(512, 768), (768,)],
    "ReduceSum": [(1000, 1000)],
    "Transpose": [(500, 1000)],
}


@pytest.fixture(params=ARCHITECTURES)
def assemble(request, tmp_path):
    def run(model, feeds):
        (tmp_path / "model.onnx").write_bytes(model)
        options = []
        for index, (name, array) in enumerate(feeds.items()):
            if array.dtype.name != "bfloat16":  # which .npy lacks, and which decides no shape
                np.save(tmp_path / f"{index}.npy", array)
                options.append(f"--input={name}={tmp_path}/{index}.npy")
        usages = list(assemble_model(tmp_path / "model.onnx", request.param, options))
        assert all(usage.registers > 0 for usage in usages)
        return usages

    return run


def is_sampled(case):
    return nodes.is_supported(case) and zlib.crc32(case.name.encode()) % ONE_IN == 0


@pytest.mark.parametrize("case", nodes.cases(is_sampled))
def test_node_assembles(case, assemble):
    inputs = zip(case.model.graph.input, case.data_sets[0][0], strict=True)
    assemble(case.model.SerializeToString(), {port.name: nodes.as_array(array) for port, array in inputs})


@pytest.mark.parametrize("case", CASES)
def test_regression_case_assembles(case, assemble):
    folder = test_cases.CASES / case
    inputs = [onnx.load_tensor(path) for path in folder.glob("test_data_set_0/input_*.pb")]
    assemble((folder / "model.onnx").read_bytes(), {tensor.name: numpy_helper.to_array(tensor) for tensor in inputs})


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
@pytest.mark.parametrize("op", LARGE)
def test_large_kernel_assembles_without_spills(op, dtype, assemble):
    inputs = [value(f"x{i}", shape, dtype) for i, shape in enumerate(LARGE[op])]
    node = helper.make_node(op, [port.name for port in inputs], ["y"])
    usages = assemble(serialize([node], inputs, [value("y", None, dtype)]), {})
    assert usages
    assert [usage for usage in usages if usage.spilled_bytes] == []
