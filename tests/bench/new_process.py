"""Loads a workload and runs it in this process, then prints the seconds to the first result and the peak megabytes.

It imports only the runtime that it measures. Usage: new_process.py kiln|onnxruntime WORKLOAD THREADS
"""

import functools
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np


def memory_megabytes(field: str) -> float:
    """A figure from the kernel's account of this process."""
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def loader(runtime: str, threads: int) -> Callable[[Path], Callable[[Any], Any]]:
    if runtime == "kiln":
        import kiln

        return lambda path: kiln.load(path, threads=threads).run
    from measure import open_session

    return lambda path: functools.partial(open_session(path, threads).run, None)


def main(runtime: str, workload: str, threads: str) -> None:
    load = loader(runtime, int(threads))
    feeds = dict(np.load(Path(workload, "inputs.npz")))
    start = time.perf_counter()
    run = load(Path(workload, "model.onnx"))
    run(feeds)
    seconds = time.perf_counter() - start
    for _ in range(2):
        run(feeds)
    print(seconds, memory_megabytes("VmHWM"))


if __name__ == "__main__":
    main(*sys.argv[1:])
