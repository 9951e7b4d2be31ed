"""ONNX's own tests of its ops. Each passes, or is refused for a reason that docs/operators.md gives."""

import re
import warnings

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases
from onnx.reference import ReferenceEvaluator

import kiln
from tiny_models import DTYPES, ROOT

OP_TABLE = (ROOT / "docs/operators.md").read_text().split("## Supported ops")[1]
OPS = set(re.findall(r"`(\w+)`", "".join(re.findall(r"^\| [A-Z] \|.*", OP_TABLE, re.MULTILINE))))
ELEMENT_TYPES = {helper.np_dtype_to_tensor_dtype(np.dtype(dtype)) for dtype in DTYPES}

# The names of the cases that meet a documented limit, and what the refusal says.
LIMITS = {
    r"training": "training mode is out of scope",
    r"image_decoder": "image decoding is out of scope",
}


def by_reference(case, feeds, recorded):
    return ReferenceEvaluator(case.model).run(None, feeds), case.rtol


def by_runtime(case, feeds, recorded):
    return onnxruntime.InferenceSession(case.model.SerializeToString()).run(None, feeds), case.rtol


def by_exact_inverse_dft(case, feeds, recorded):
    y = np.fft.ifft(np.float64(feeds["x"]) @ [1, 1j], axis=1)
    return [np.float32(np.stack([y.real, y.imag], axis=-1))], case.rtol


def within_two_half_ulps(case, feeds, recorded):
    return recorded, 2 * 2**-10


# Cases whose recorded outputs are not what their graphs mean, and what they are held to instead. They do not count as
# passes. docs/operators.md explains each.
DISPUTED = {
    r"logsoftmax_small_log_probability.*_expanded(_ver18)?$": by_reference,
    r"averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True": by_runtime,
    r"^test_dft_inverse(_opset19)?$": by_exact_inverse_dft,
    r"attention_4d_causal_fp16_expanded": within_two_half_ulps,
}

if tuple(map(int, onnx.__version__.split(".")[:2])) < (1, 24):
    DISPUTED[r"resize_downsample_scales_\w+_align_corners"] = by_runtime  # this onnx does not round the length

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # the generators overflow and divide by zero on purpose
    CASES = collect_testcases(None)


def all_nodes(graph):
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from all_nodes(attribute.g)


def look_up(table, case):
    return next((text for pattern, text in table.items() if re.search(pattern, case.name)), None)


def is_plain(case):
    """In the default domain, and with only tensors of NumPy's types, or bfloat16, going in and out."""
    graph = case.model.graph
    types = {port.type.tensor_type.elem_type for port in [*graph.input, *graph.output]}
    return types <= ELEMENT_TYPES and not any(node.domain for node in all_nodes(graph))


def is_random(case):
    draws = any(re.match("Random|Bernoulli|Multinomial", node.op_type) for node in all_nodes(case.model.graph))
    return draws or bool(re.match(r"test_training_dropout(?!_zero_ratio)", case.name))


def refusal(case):
    """What kiln must say about a plain case that it does not run."""
    lacks_op = any(node.op_type not in OPS for node in all_nodes(case.model.graph))
    return look_up(LIMITS, case) or ("unsupported op" if lacks_op else None)


def is_supported(case):
    return is_plain(case) and not refusal(case)


def outcome(case):
    return "refused" if refusal(case) else "disputed" if look_up(DISPUTED, case) else "passed"


def as_array(value):
    return numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)


def assert_matches(case, actual, expected, rtol):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if is_random(case):
        return
    if expected.dtype.kind in "biu":
        np.testing.assert_array_equal(actual, expected)
    else:
        # ONNX's own runner allows bfloat16 two units in the last place.
        rtol = max(rtol, 2**-6) if expected.dtype.name == "bfloat16" else rtol
        np.testing.assert_allclose(np.float64(actual), np.float64(expected), rtol=rtol, atol=case.atol)


def check(case, device):
    model = kiln.load(case.model.SerializeToString(), device)
    for inputs, outputs in case.data_sets:
        feeds = {port.name: as_array(value) for port, value in zip(case.model.graph.input, inputs, strict=True)}
        results = model.run(feeds)
        recorded, oracle = list(map(as_array, outputs)), look_up(DISPUTED, case)
        wanted, rtol = oracle(case, feeds, recorded) if oracle else (recorded, case.rtol)
        for actual, expected in zip(results, wanted, strict=True):
            assert_matches(case, actual, expected, rtol)


def cases(condition):
    return [pytest.param(case, id=case.name.removeprefix("test_")) for case in CASES if condition(case)]


@pytest.mark.parametrize("case", cases(is_plain))
def test_plain_case_passes_or_meets_a_listed_limit(case, device, record_property):
    if not is_random(case):
        record_property("node_suite", (device, outcome(case)))
    if not refusal(case):
        check(case, device)
        return
    with pytest.raises(kiln.Error, match=refusal(case)) as failure:
        check(case, device)
    assert failure.value.status == kiln.Status.UNSUPPORTED


def test_at_least_98_percent_of_the_deterministic_cases_are_held_to_their_recorded_outputs():
    outcomes = [outcome(case) for case in CASES if is_plain(case) and not is_random(case)]
    assert outcomes.count("passed") >= 0.98 * len(outcomes)


@pytest.mark.parametrize("case", cases(lambda case: not is_plain(case)))
def test_case_with_another_domain_or_type_passes_or_is_refused(case):
    try:
        check(case, "cpu")
    except kiln.Error as error:
        assert error.status == kiln.Status.UNSUPPORTED, error
