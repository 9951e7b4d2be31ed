"""What one node gives, where ONNX Runtime and the reference evaluator do not dispute it."""

import warnings

import ml_dtypes
import numpy as np
import onnxruntime
from onnx import defs, helper
from onnx.reference import ReferenceEvaluator

from tiny_models import value

OPSET = defs.onnx_opset_version()
RUNTIME_OPSET = 23
HALVES = (np.dtype(np.float16), np.dtype(ml_dtypes.bfloat16))
# The reference loops in Python, so for large tensors it is asked only where ONNX Runtime has no kernel.
MOST_FOR_REFERENCE = 1500
MOST_FOR_REFERENCE_ALONE = 20_000


class Rejected(Exception):
    """The node is invalid at some size, or has no one right answer."""


def is_float(dtype):
    return dtype.kind == "f" or dtype in HALVES


def scale_of(array):
    return float(np.abs(np.float64(array)).max(initial=0))


def distance(a, b):
    """Infinite, unless the two are floats of one shape or are equal."""
    if (a.dtype, a.shape) != (b.dtype, b.shape):
        return np.inf
    if not is_float(a.dtype):
        return 0.0 if np.array_equal(a, b) else np.inf
    difference = scale_of(np.float64(a) - np.float64(b))
    return difference if np.isfinite(difference) else np.inf


class Oracle:
    def __init__(self, node, feeds):
        inputs = [value(name, [None] * x.ndim, x.dtype) for name, x in feeds.items()]
        graph = helper.make_graph([node], "node", inputs, [*map(helper.make_empty_tensor_value_info, node.output)])
        self.model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", RUNTIME_OPSET)], ir_version=10)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        try:
            self.session = onnxruntime.InferenceSession(self.model.SerializeToString(), options)
        except Exception:
            self.session = None
        self.model.opset_import[0].version = OPSET
        self.evaluator = None

    def by_reference(self, feeds):
        self.evaluator = self.evaluator or ReferenceEvaluator(self.model)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return [np.asarray(y) for y in self.evaluator.run(None, feeds)]

    def __call__(self, feeds, confirm):
        largest = max((x.size for x in feeds.values()), default=0)
        # ONNX Runtime cannot pass bfloat16, and may crash on an empty tensor.
        has_runtime = self.session and all(x.size and x.dtype != HALVES[1] for x in feeds.values())
        if not has_runtime and largest > MOST_FOR_REFERENCE_ALONE:
            raise Rejected("too slow")
        try:
            results = self.session.run(None, feeds) if has_runtime else self.by_reference(feeds)
            is_cheap = largest <= MOST_FOR_REFERENCE or not any(is_float(x.dtype) for x in feeds.values())
            others = self.by_reference(feeds) if has_runtime and confirm and is_cheap else results
        except Exception as error:
            raise Rejected("invalid") from error
        if any(not distance(a, b) <= 1e-4 * scale_of(a) for a, b in zip(results, others, strict=True)):
            raise Rejected("disputed")
        return results
