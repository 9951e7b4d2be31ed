"""Compiles a model for the host with Apache TVM. Usage: tvm_build.py MODEL INPUTS.npz TRIALS LIBRARY

TVM has no ready-made schedules for CPUs. Each fused kernel gets the fastest of some random ones from MetaSchedule's
design space, and the kernels share the trials by how long they take.
"""

import os
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
import tvm
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx
from tvm.s_tir import meta_schedule

TARGET = tvm.target.Target(
    {"kind": "llvm", "mcpu": tvm.target.codegen.llvm_get_system_cpu(), "num-cores": len(os.sched_getaffinity(0))}
)

# Of processor time. Some random schedules take seconds to compile or to run.
TUNING_SECONDS = 30


def random_schedules(function: Any, most: int) -> Iterator[Any]:
    context = meta_schedule.TuneContext(
        function,
        target=TARGET,
        space_generator="post-order-apply",
        search_strategy="replay-trace",
        rand_state=1,
        num_threads=1,
    )
    context.pre_tuning(most, num_trials_per_iter=1)
    for _ in range(most):
        for candidate in context.generate_measure_candidates() or []:
            yield candidate.sch.mod["main"]


def seconds(function: Any) -> float:
    arguments = [
        tvm.runtime.tensor(np.ones([int(size) for size in info.shape], str(info.dtype)))
        for info in meta_schedule.arg_info.ArgInfo.from_prim_func(function)
    ]
    library = tvm.tirx.build(function.with_attr("global_symbol", "main"), TARGET)
    times: list[float] = []
    while len(times) < 20 and sum(times) < 0.02:
        start = time.thread_time()
        library["main"](*arguments)
        times.append(time.thread_time() - start)
    return min(times)


@dataclass
class Search:
    best: Any
    candidates: Iterator[Any]
    seconds: float = float("inf")
    trials: int = 0

    def step(self) -> None:
        self.trials += 1
        candidate = next(self.candidates, self.best)
        taken = seconds(candidate)
        if taken < self.seconds:
            self.best, self.seconds = candidate, taken


def tune(module: Any, trials: int) -> None:
    searches = {
        name: Search(function, random_schedules(function, trials))
        for name, function in module.functions_items()
        if isinstance(function, tvm.tirx.PrimFunc)
    }
    for search in searches.values():
        search.step()
    deadline = time.process_time() + TUNING_SECONDS
    for _ in range(trials - len(searches)):
        if time.process_time() > deadline:
            break
        max(searches.values(), key=lambda search: search.seconds / (search.trials + 1)).step()
    for name, search in searches.items():
        module[name] = search.best.without_attr("global_symbol")


def main(model: str, inputs: str, trials: str, library: str) -> None:
    module = from_onnx(onnx.load(model), {name: list(array.shape) for name, array in np.load(inputs).items()})
    with TARGET:
        for step in (
            relax.transform.DecomposeOpsForInference(),
            relax.transform.CanonicalizeBindings(),
            relax.backend.DispatchSortScan(),
            relax.get_pipeline("zero"),
            relax.transform.DeadCodeElimination(),
        ):
            module = step(module)
    tune(module, int(trials))
    tvm.compile(module, TARGET, relax_pipeline="default_build").export_library(library)


if __name__ == "__main__":
    main(*sys.argv[1:])
