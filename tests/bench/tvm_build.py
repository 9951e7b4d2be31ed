"""Compiles a model for the host with Apache TVM. Usage: tvm_build.py MODEL INPUTS.npz TRIALS LIBRARY

TVM has no ready-made schedules for CPUs. Each fused kernel gets the fastest of some random ones from MetaSchedule's
design space, and the kernels share the trials by how long they take.
"""

import os
import sys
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
    return float(library.time_evaluator("main", tvm.cpu(), number=1, repeat=3)(*arguments).min)


@dataclass
class Search:
    best: Any
    candidates: Iterator[Any]
    seconds: float = float("inf")
    trials: int = 0

    def step(self) -> None:
        self.trials += 1
        candidate = next(self.candidates, self.best)
        time = seconds(candidate)
        if time < self.seconds:
            self.best, self.seconds = candidate, time


def tune(module: Any, trials: int) -> None:
    searches = {
        name: Search(function, random_schedules(function, trials))
        for name, function in module.functions_items()
        if isinstance(function, tvm.tirx.PrimFunc)
    }
    for _ in range(max(trials, len(searches))):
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
