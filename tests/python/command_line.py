"""Runs the kiln command as a shell would."""

import subprocess
from pathlib import Path

from tiny_models import ROOT


def command(*arguments, model=None, code=0):
    if model is not None:
        Path("m.onnx").write_bytes(model)
    result = subprocess.run([ROOT / "build/kiln", *arguments], capture_output=True, text=True, timeout=120)
    assert result.returncode == code, result.stderr
    return result
