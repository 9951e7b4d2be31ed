"""examples/engine, on an X server of its own and under the validation layer."""

import os
import re
import subprocess

import numpy as np

import vulkan_validation
from tiny_models import ROOT

ENGINE = ROOT / "build/engine"
WIDTH, HEIGHT, SPLIT = 960, 544, 320
WATER = (26, 10, 5)  # blue first, as the file has it


def play(*arguments):
    vulkan_validation.enable()
    environment = os.environ | {"SDL_VIDEODRIVER": "x11", "VK_LOADER_DEBUG": "layer"}
    command = ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1024x600x24", ENGINE, *map(str, arguments)]
    printed = subprocess.run(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert printed.returncode == 0, printed.stdout[-4000:]
    assert re.search("Insert instance layer .?VK_LAYER_KHRONOS_validation", printed.stdout)
    assert not re.search(vulkan_validation.MESSAGE, printed.stdout), printed.stdout[-4000:]
    return int(re.search(r"frames, (\d+) decisions", printed.stdout)[1])


def test_fish_are_steered_and_drawn_and_glow_beyond_the_split(tmp_path):
    screenshot = tmp_path / "frame.bmp"
    assert play("--frames", 8, "--budget", 10**8, "--screenshot", screenshot) == 8
    pixels = np.frombuffer(screenshot.read_bytes()[-4 * WIDTH * HEIGHT :], np.uint8).reshape(HEIGHT, WIDTH, 4)
    brightness = pixels[..., :3].sum(axis=-1, dtype=int) - sum(WATER)
    plain, filtered = brightness[:, :SPLIT], brightness[:, SPLIT:]
    assert abs(np.median(plain)) <= 1
    assert np.median(filtered) > 10
    assert all(0.01 < np.mean(side > 200) < 0.2 for side in (plain, filtered))


def test_a_small_budget_spreads_a_decision_over_frames():
    assert play("--frames", 4, "--budget", 1) < 4


def test_a_missing_library_is_named():
    failed = subprocess.run([ENGINE], env=os.environ | {"KILN_LIBRARY": "./absent.so"}, capture_output=True, text=True)
    assert (failed.returncode, "cannot load kiln from ./absent.so" in failed.stderr) == (1, True)
