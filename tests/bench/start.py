"""The time from nothing to a first result, and the peak memory, of each workload in a new process."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import new_process


def measure(runtime: str, workload: Path, threads: int, cache: str) -> list[float]:
    command = [sys.executable, new_process.__file__, runtime, str(workload), str(threads)]
    report = subprocess.check_output(command, env=os.environ | {"KILN_CACHE_DIR": cache}, text=True)
    return [float(figure) for figure in report.split()]


def measure_all(workload: Path, threads: int) -> NDArray[np.float64]:
    """Seconds and megabytes, of kiln with an empty cache, kiln with a warm one, and ONNX Runtime."""
    with tempfile.TemporaryDirectory() as cache:
        return np.array([measure(runtime, workload, threads, cache) for runtime in ("kiln", "kiln", "onnxruntime")]).T


def run_start(workloads: list[Path], threads: int) -> None:
    columns = f"{'cold':>9}{'warm':>9}{'ONNX Runtime':>14}"
    print(f"Each workload in a new process with threads={threads}: medians of 3")
    print(f"{'':<24}{'ms to load and run once':>32}{'peak MB':>32}\n{'workload':<24}{columns}{columns}")
    totals = np.zeros(3)
    for workload in workloads:
        seconds, megabytes = np.median([measure_all(workload, threads) for _ in range(3)], axis=0)
        totals += seconds
        figures = "".join(f"{a:>9.0f}{b:>9.0f}{c:>14.0f}" for a, b, c in (seconds * 1e3, megabytes))
        print(f"{workload.name:<24}{figures}", flush=True)
    cold, warm, theirs = totals * 1e3
    print(f"{'sum':<24}{cold:>9.0f}{warm:>9.0f}{theirs:>14.0f}")
    print(f"{'times ONNX Runtime':<24}{cold / theirs:>8.2f}x{warm / theirs:>8.2f}x\n")
