"""ONNX's own tests of its ops. Each passes, or is refused for a reason that docs/operators.md gives."""

import re
import warnings

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases

import kiln
from tiny_models import DTYPES, ROOT

OP_TABLE = (ROOT / "docs/operators.md").read_text().split("## Supported ops")[1]
OPS = set(re.findall(r"`(\w+)`", "".join(re.findall(r"^\| [A-Z] \|.*", OP_TABLE, re.MULTILINE))))
ELEMENT_TYPES = {helper.np_dtype_to_tensor_dtype(np.dtype(dtype)) for dtype in DTYPES}

# The names of the cases that meet a documented limit, and what the refusal says.
LIMITS = {
    r"training": "training mode",
    r"^test_scan_sum$": "opset 9",
    r"tf_crop_and_resize": "tf_crop_and_resize",
}

# Cases whose expected values kiln does not give, and why.
DISAGREEMENTS = {
    r"logsoftmax_small_log_probability.*_expanded": "the expansion itself loses the small terms, in any runtime",
    r"averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True": (
        "it counts the overhang of ceil_mode, which ONNX Runtime and kiln do not"
    ),
    r"attention_4d_causal_fp16_expanded": "it rounds to float16 within Softmax, which moves two results by 2 ulps",
}

if tuple(map(int, onnx.__version__.split(".")[:2])) < (1, 24):
    DISAGREEMENTS[r"resize_downsample_scales_\w+_align_corners"] = "this onnx does not round the resized length"

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # the generators overflow and divide by zero on purpose
    CASES = collect_testcases(None)


def all_nodes(graph):
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from all_nodes(attribute.g)


def is_within_scope(model):
    ports = [*model.graph.input, *model.graph.output]
    return (
        all(node.op_type in OPS and not node.domain for node in all_nodes(model.graph))
        and all(port.type.tensor_type.elem_type in ELEMENT_TYPES for port in ports)
        and all(opset.version >= 7 for opset in model.opset_import if not opset.domain)
    )


def is_random(model):
    return any(re.match("Random|Bernoulli|Multinomial", node.op_type) for node in all_nodes(model.graph))


def as_array(value):
    return numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)


def run(case, device):
    """Yields each output beside the expected one."""
    model = kiln.load(case.model.SerializeToString(), device)
    for inputs, outputs in case.data_sets:
        feeds = {port.name: as_array(value) for port, value in zip(case.model.graph.input, inputs, strict=True)}
        yield from zip(model.run(feeds), map(as_array, outputs), strict=True)


def look_up(table, case):
    return next((text for pattern, text in table.items() if re.search(pattern, case.name)), None)


def cases(condition):
    return [pytest.param(case, id=case.name.removeprefix("test_")) for case in CASES if condition(case)]


@pytest.mark.parametrize("case", cases(lambda case: is_within_scope(case.model) and not look_up(LIMITS, case)))
def test_supported_case_passes(case, device, request):
    if reason := look_up(DISAGREEMENTS, case):
        request.applymarker(pytest.mark.xfail(reason=reason, raises=AssertionError))
    for actual, expected in run(case, device):
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
        if is_random(case.model):
            continue
        if expected.dtype.kind in "biu":
            np.testing.assert_array_equal(actual, expected)
        else:
            # ONNX's own runner allows bfloat16 two units in the last place.
            rtol = max(case.rtol, 2**-6) if expected.dtype.name == "bfloat16" else case.rtol
            np.testing.assert_allclose(np.float64(actual), np.float64(expected), rtol=rtol, atol=case.atol)


@pytest.mark.parametrize("case", cases(lambda case: is_within_scope(case.model) and look_up(LIMITS, case)))
def test_case_beyond_a_limit_is_refused(case):
    with pytest.raises(kiln.Error, match=look_up(LIMITS, case)) as failure:
        list(run(case, "cpu"))
    assert failure.value.status == kiln.Status.UNSUPPORTED


@pytest.mark.parametrize("case", cases(lambda case: not is_within_scope(case.model)))
def test_case_with_another_op_or_type_is_refused_at_load(case):
    with pytest.raises(kiln.Error) as failure:
        kiln.load(case.model.SerializeToString())
    assert failure.value.status == kiln.Status.UNSUPPORTED, failure.value
