import os
from collections import Counter, defaultdict

import numpy as np
import pytest

import kiln
import vulkan_validation

# A disk cache would hide the compilations that tests count. Those of the cache give it a folder of their own.
os.environ["KILN_CACHE_DIR"] = ""


DEVICES = list(kiln.devices())
if "vulkan" in DEVICES:
    DEVICES.append("vulkan:minimum")
    vulkan_validation.enable()


@pytest.fixture(scope="session")
def vulkan_instance():
    """While one runtime lasts, the others need not load the driver and the layer again."""
    return kiln.Runtime("vulkan")


@pytest.fixture(params=DEVICES)
def device(request):
    """Each usable device in turn. Tests of numerical results take this."""
    if not request.param.startswith("vulkan"):
        yield request.param
        return
    request.getfixturevalue("vulkan_instance")
    capfd = request.getfixturevalue("capfd")
    yield request.param
    vulkan_validation.assert_silent(capfd)


@pytest.fixture
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def check(device):
    """Compares a node's outputs with the given ones, or else with ONNX Runtime's."""

    def compare(op, *expected, tolerance=1e-5):
        for actual, wanted in zip(op.run(device), expected or op.by_runtime(), strict=True):
            if actual.dtype.kind == "f":
                np.testing.assert_allclose(actual, wanted, rtol=tolerance, atol=tolerance, strict=True)
            else:
                np.testing.assert_array_equal(actual, wanted, strict=True)

    return compare


def pytest_terminal_summary(terminalreporter):
    """Counts, for each device, the outcomes of ONNX's deterministic node tests on plain tensors."""
    counts = defaultdict(Counter)
    for status in ["passed", "failed"]:
        for report in terminalreporter.getreports(status):
            if entry := dict(report.user_properties).get("node_suite"):
                device, expected = entry
                counts[device][expected if status == "passed" else "wrong"] += 1
    for device, count in counts.items():
        terminalreporter.write_line(
            f"ONNX node tests on {device}: {count['passed']} of {count.total()} pass "
            f"({count['passed'] / count.total():.1%}), {count['refused']} are refused, "
            f"{count['disputed']} are disputed, {count['wrong']} are wrong"
        )
