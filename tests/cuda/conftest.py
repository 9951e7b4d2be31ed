"""Loads the stand-in as this process's libcuda.so.1, before kiln looks for one."""

import ctypes
import gc
import os
from pathlib import Path

import pytest

os.environ["KILN_CACHE_DIR"] = ""
LIBRARY = ctypes.CDLL(Path(__file__).resolve().parents[2] / "build/tests/cuda/libcuda.so.1")
LIBRARY.stand_in_take_log.restype = ctypes.c_char_p


class Driver:
    library = LIBRARY

    def take_log(self):
        """The lines since the last call, split into words. No rule may have been broken."""
        lines = LIBRARY.stand_in_take_log().decode().splitlines()
        assert [line for line in lines if line.startswith("violation")] == []
        assert LIBRARY.stand_in_context_depth() == 0
        return [line.split() for line in lines]

    def take_calls(self):
        """Leaves out the switching of contexts."""
        return [name for name, *_ in self.take_log() if name.startswith("cu") and not name.startswith("cuCtx")]

    def take_kernels(self):
        """The blocks and parameters of each kernel that a stream reached."""
        return [[int(word) for word in words] for name, *words in self.take_log() if name == "kernel"]

    def assert_all_is_freed(self):
        gc.collect()
        self.take_log()
        assert LIBRARY.stand_in_live_objects() == 0


@pytest.fixture(autouse=True)
def driver():
    driver = Driver()
    yield driver
    LIBRARY.stand_in_fail_after(-1, 0)
    LIBRARY.stand_in_set_free_bytes(ctypes.c_size_t(1 << 30))
    driver.assert_all_is_freed()
