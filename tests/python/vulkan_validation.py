"""Khronos's validation layer, which checks every call, runs SPIRV-Tools on every module, and looks for races."""

import gc
import os
import re

MESSAGE = r"Validation (Error|Warning|Performance)"


def enable():
    """For Vulkan instances that are made from now on. The loader skips a layer that is not installed."""
    os.environ["VK_INSTANCE_LAYERS"] = "VK_LAYER_KHRONOS_validation"
    os.environ["VK_LAYER_ENABLES"] = "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT"


def assert_silent(capfd):
    """The layer prints what it finds, and finds leaks when a device is closed."""
    gc.collect(0)
    printed = capfd.readouterr().out
    assert not re.search(MESSAGE, printed), printed[:4000]
