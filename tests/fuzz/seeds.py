"""Writes models for the ONNX fuzzer to start from: `seeds.py FOLDER`. They add to those that CI replays."""

import sys
import warnings
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases

MOST_BYTES = 3000


def with_constants(model: onnx.ModelProto, inputs: list[object]) -> bytes:
    """Short inputs after the first are mostly axes and sizes, which a mutation can reach only in the file."""
    for port, array in list(zip(model.graph.input, inputs, strict=True))[1:]:
        if isinstance(array, np.ndarray | np.generic) and array.ndim <= 1 and array.size <= 12:
            model.graph.initializer.append(numpy_helper.from_array(np.asarray(array), port.name))
    for dim in model.graph.input[0].type.tensor_type.shape.dim[-1:] if len(inputs) == 1 else []:
        dim.dim_param = "n"
    for output in model.graph.output:
        output.ClearField("type")
    model.ClearField("producer_name")
    model.graph.ClearField("name")
    return model.SerializeToString()


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore")
    for case in collect_testcases(None):
        contents = with_constants(case.model, case.data_sets[0][0])
        if len(contents) <= MOST_BYTES and "expanded" not in case.name:
            (folder / case.name).write_bytes(contents)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
