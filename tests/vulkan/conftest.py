"""Loads the spy as this process's libvulkan.so.1, before kiln looks for one."""

import ctypes
import os
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests/python"))
os.environ["KILN_CACHE_DIR"] = ""
LIBRARY = ctypes.CDLL(ROOT / "build/tests/vulkan/libvulkan.so.1")


class Spy:
    limit_allocations = LIBRARY.spy_limit_allocations
    limit_allocation_count = LIBRARY.spy_limit_allocation_count
    require_portability = LIBRARY.spy_require_portability

    def take_counts(self, *functions):
        """How often each was called since it was last asked about."""
        return [LIBRARY.spy_take_count(f"vk{function}".encode()) for function in functions]

    def fail(self, function, result):
        LIBRARY.spy_fail(f"vk{function}".encode(), result)


@pytest.fixture(autouse=True)
def spy(capfd):
    import vulkan_validation

    vulkan_validation.enable()
    LIBRARY.spy_reset()
    yield Spy()
    vulkan_validation.assert_silent(capfd)
