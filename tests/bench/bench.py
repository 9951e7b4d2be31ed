"""Times the suite on kiln beside ONNX Runtime, then changing shapes, start-up, scaling and the micro benchmarks."""

import argparse
import os
import statistics
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

import kiln
from changing import run_changing_shapes
from measure import WrongResult, check, duration, median_seconds, open_session
from micro import run_micro_benchmarks
from ptxas import print_spills
from scaling import run_scaling
from start import run_start

BUILD = Path(__file__).resolve().parents[2] / "build"
SECTIONS = ["changing", "start", "scaling", "micro"]


def tolerance(model: Path) -> float:
    has_convolution = any(node.op_type == "Conv" for node in onnx.load(model).graph.node)
    return 2e-4 if has_convolution else 1e-5


def compare(workload: Path, threads: int, seconds: float) -> float:
    """Prints the workload's row, and returns how many times faster kiln is."""
    path = workload / "model.onnx"
    feeds = dict(np.load(workload / "inputs.npz"))

    session = open_session(path, threads)
    names = [output.name for output in session.get_outputs()]
    model = kiln.load(path, threads=threads)

    error = check(model.run(feeds), session.run(names, feeds), tolerance(path))
    ours, theirs = median_seconds([lambda: model.run(feeds), lambda: session.run(names, feeds)], seconds)
    compiling = model.stats.compile_nanoseconds / 1e6
    print(
        f"{workload.name:<24} {duration(ours):>10} {duration(theirs):>13} {theirs / ours:>7.2f}x"
        f" {error:>9.1e} {compiling:>7.0f} ms",
        flush=True,
    )
    return theirs / ours


def print_means(ratios: dict[str, float]) -> None:
    groups: dict[str, list[float]] = {}
    for name, ratio in ratios.items():
        groups.setdefault(name.partition(".")[0], []).append(ratio)
    groups["outside fused"] = [ratio for name, ratio in ratios.items() if not name.startswith("fused.")]
    groups["overall"] = list(ratios.values())

    print(f"\n{'geometric mean':<24} {'workloads':>10} {'ratio':>22} {'lowest':>9}")
    for group, members in groups.items():
        if members:
            print(f"{group:<24} {len(members):>10} {statistics.geometric_mean(members):>21.2f}x {min(members):>8.2f}x")
    print()


def run_suite(workloads: list[Path], threads: int, seconds: float) -> bool:
    """Returns whether every workload gave the right results."""
    print(f"Medians with threads={threads}, beside ONNX Runtime {onnxruntime.__version__}")
    print(f"{'workload':<24} {'kiln':>10} {'ONNX Runtime':>13} {'ratio':>8} {'L2 error':>9} {'compiling':>10}")
    ratios = {}
    for workload in workloads:
        try:
            ratios[workload.name] = compare(workload, threads, seconds)
        except (kiln.Error, WrongResult) as error:
            print(f"{workload.name:<24} FAILED: {error}", flush=True)
    print_means(ratios)
    return len(ratios) == len(workloads)


def thread_counts(text: str) -> list[int]:
    counts = [int(count) for count in text.split(",")]
    if min(counts) < 1:
        raise ValueError(text)
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"part of a workload's name, or one of {SECTIONS}")
    parser.add_argument("--threads", type=thread_counts, default=[1, 2], help="thread counts (default: 1,2)")
    parser.add_argument("--seconds", type=float, default=1.0, help="time for each side of a row (default: 1)")
    parser.add_argument("--suite", type=Path, default=BUILD / "suite", help="holds NAME/model.onnx and NAME/inputs.npz")
    parser.add_argument("--ptxas", action="store_true", help="show the registers and spills of CUDA kernels instead")
    arguments = parser.parse_intermixed_args()

    os.environ["KILN_CACHE_DIR"] = ""  # the times for compiling are those of a first start
    names = arguments.names or ["", *SECTIONS]
    suite = sorted(path.parent for path in arguments.suite.glob("*/model.onnx"))
    for name in names:
        if name not in SECTIONS and not any(name in path.name for path in suite):
            parser.error(f"no workload in {arguments.suite} matches {name!r}")

    workloads = [path for path in suite if any(name in path.name for name in names)]
    if arguments.ptxas:
        return 0 if print_spills(workloads) else 1
    passed = [run_suite(workloads, threads, arguments.seconds) for threads in arguments.threads if workloads]
    if "changing" in names:
        run_changing_shapes(arguments.suite / "changing", max(arguments.threads), arguments.seconds)
    if "start" in names:
        run_start(suite, max(arguments.threads))
    if "scaling" in names:
        run_scaling()
    if "micro" in names:
        run_micro_benchmarks(BUILD / "micro_bench", arguments.seconds)
        subprocess.run([BUILD / "bilateral"], check=True)
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
