"""The runtimes that kiln is timed beside, each held to float32 and to a number of threads, none of them pinned."""

import hashlib
import importlib.metadata
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cases import BUILD, Case, Outputs
from measure import Call, open_session

TVM_TRIALS = 96


class Declined(Exception):
    """The peer cannot run the case."""


@dataclass(frozen=True)
class Contender:
    call: Call  # what is timed
    outputs: Outputs


def open_onnxruntime(case: Case, threads: int) -> Contender:
    session = open_session(case.model, threads)
    names = [output.name for output in session.get_outputs()]
    return Contender(lambda: session.run(names, case.feeds), session.run(names, case.feeds))


def open_openvino(case: Case, threads: int) -> Contender:
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # where installed, it reports each import
    import openvino

    core = openvino.Core()
    settings = {
        "INFERENCE_PRECISION_HINT": "f32",
        "EXECUTION_MODE_HINT": "ACCURACY",
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
        "ENABLE_HYPER_THREADING": True,
        "ENABLE_CPU_PINNING": False,
    }
    try:
        model = core.read_model(case.model)
        model.reshape({name: openvino.PartialShape(list(array.shape)) for name, array in case.feeds.items()})
        request = core.compile_model(model, "CPU", settings).create_infer_request()
        outputs = list(request.infer(case.feeds).to_tuple())
    except Exception as error:  # its front end's errors have no narrower base
        raise Declined from error
    # The inputs stay bound, and the base class skips the slow conversions that the Python wrapper adds.
    infer = openvino._pyopenvino.InferRequest.infer
    return Contender(lambda: infer(request, {}, True, False), outputs)


def tvm_library(case: Case) -> Path:
    """Builds in another process, and only once: a failure leaves its log and no library."""
    script = Path(__file__).with_name("tvm_build.py")
    recipe = f"{PEERS['tvm'].version()} {TVM_TRIALS} {[array.shape for array in case.feeds.values()]}"
    digest = hashlib.sha256(case.model.read_bytes() + recipe.encode()).hexdigest()[:16]
    library, log = (BUILD / "tvm" / f"{case.name}-{digest}.{suffix}" for suffix in ("so", "log"))
    if not log.exists():
        print(f"tuning {case.name} for TVM", file=sys.stderr)
        with tempfile.NamedTemporaryFile(suffix=".npz") as inputs:
            np.savez(inputs.name, allow_pickle=False, **case.feeds)
            log.parent.mkdir(exist_ok=True)
            command = [sys.executable, str(script), str(case.model), inputs.name, str(TVM_TRIALS), str(library)]
            environment = os.environ | {"TVM_NUM_THREADS": "1"}
            log.write_bytes(subprocess.run(command, env=environment, stderr=subprocess.PIPE, check=False).stderr)
    if not library.exists():
        raise Declined
    return library


def open_tvm(case: Case, threads: int) -> Contender:
    os.environ.update(TVM_NUM_THREADS=str(len(os.sched_getaffinity(0))), TVM_BIND_THREADS="0")
    import tvm
    from tvm import relax

    main = relax.VirtualMachine(tvm.runtime.load_module(str(tvm_library(case))), tvm.cpu())["main"]
    tvm.get_global_func("runtime.config_threadpool")(1, threads)
    inputs = [tvm.runtime.tensor(array) for array in case.feeds.values()]
    results = main(*inputs)
    tensors = [results] if isinstance(results, tvm.runtime.Tensor) else results
    return Contender(lambda: main(*inputs), [tensor.numpy() for tensor in tensors])


@dataclass(frozen=True)
class Peer:
    title: str
    package: str
    open: Callable[[Case, int], Contender]

    def version(self) -> str:
        return importlib.metadata.version(self.package)


PEERS = {
    "onnxruntime": Peer("ONNX Runtime", "onnxruntime", open_onnxruntime),
    "openvino": Peer("OpenVINO", "openvino", open_openvino),
    "tvm": Peer("TVM", "apache-tvm", open_tvm),
}
