"""The regression cases of tests/cases."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import kiln
from tiny_models import ROOT

CASES = ROOT / "tests/cases"


def numbered(folder, prefix):
    return sorted(folder.glob(f"{prefix}_*"), key=lambda path: int(path.stem.rpartition("_")[2]))


def assert_matches(actual, expected):
    if expected.dtype.kind == "f":
        np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=1e-5, equal_nan=True, strict=True)
    else:
        np.testing.assert_array_equal(actual, expected, strict=True)


@pytest.mark.parametrize("case", sorted({path.parent.name for path in CASES.glob("*/model.onnx")}))
def test_case_gives_the_recorded_outputs(case, device):
    model = kiln.load(CASES / case / "model.onnx", device)
    data_sets = numbered(CASES / case, "test_data_set")
    assert data_sets
    for data in data_sets:
        inputs = [onnx.load_tensor(path) for path in numbered(data, "input")]
        outputs = model.run({tensor.name: numpy_helper.to_array(tensor) for tensor in inputs})
        for actual, path in zip(outputs, numbered(data, "output"), strict=True):
            assert_matches(actual, numpy_helper.to_array(onnx.load_tensor(path)))
