import os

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
