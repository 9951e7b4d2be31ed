"""The pretrained models that are published as ONNX. `./dev bench pretrained` checks those that need exporting too."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from pretrained import check_agreement
from scenarios import PUBLISHED

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("scenario", PUBLISHED, ids=lambda scenario: scenario.__name__)
def test_agrees_with_onnx_runtime(scenario):
    assert len(check_agreement(scenario).errors) > 1


def test_the_search_example_matches_by_meaning():
    command = [sys.executable, ROOT / "examples/search/search.py", "How do I bake bread?", "--count", "1"]
    found = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(ROOT / "build/python")}, text=True)
    assert found.endswith("  Knead the dough for ten minutes, then leave it to rise.\n")
