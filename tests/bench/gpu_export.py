"""Exports in parallel the workloads that OUT lacks, then prints all the chosen names on one line.

Usage: gpu_export.py OUT PART...
"""

import contextlib
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import torch

from make_suite import SUITE, write


def export(out: str, name: str) -> None:
    with contextlib.redirect_stdout(sys.stderr):
        write(SUITE, [out, name])


def main(out: str, *parts: str) -> None:
    torch.set_num_threads(1)
    names = [name for name in SUITE if any(part in name for part in parts)]
    missing = [name for name in names if not Path(out, name, "inputs.npz").exists()]
    # Forked workers need not import PyTorch again.
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("fork")) as pool:
        futures = {name: pool.submit(export, out, name) for name in missing}
    for name, future in futures.items():
        if error := future.exception():
            print(f"cannot export {name}: {error!r}", file=sys.stderr)
    print(*names)


if __name__ == "__main__":
    main(*sys.argv[1:])
