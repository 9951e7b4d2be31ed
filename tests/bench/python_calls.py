"""Times a cached call from Python beside one from C, in turns. The argument is the library built from c_calls.c."""

import ctypes
import statistics
import sys
import timeit
from ctypes import c_char_p, c_int, c_int64, c_size_t, c_void_p

import numpy as np
import onnx.parser

import kiln

# The lengths of the input and the output, and the calls in one sample.
CASES = {"tiny": (4, 4, 2000), "large-input": (1 << 24, 4, 2000), "large": (1 << 18, 1 << 18, 100)}
ROUNDS = 201


def model_bytes(inputs: int, outputs: int) -> bytes:
    """y = relu(x[:outputs])"""
    text = f"""<ir_version: 9, opset_import: ["": 18]>
        head (float[{inputs}] x) => (float[{outputs}] y) <int64[1] start = {{0}}, int64[1] end = {{{outputs}}}> {{
            part = Slice(x, start, end)
            y = Relu(part)
        }}"""
    return bytes(onnx.parser.parse_model(text).SerializeToString())


def nanoseconds(library: ctypes.CDLL, inputs: int, outputs: int, calls: int) -> list[float]:
    """For one call from C and from Python that allocates its output, and then for those that are given one."""
    source = model_bytes(inputs, outputs)
    x, y = np.ones(inputs, np.float32), np.empty(outputs, np.float32)
    context = library.open_model(source, len(source))

    def from_c(destination: int | None) -> None:
        if status := library.repeat(context, x.ctypes.data, inputs, destination, outputs, calls):
            raise kiln.Error("a run from C failed", status)

    names = {"model": kiln.load(source, threads=1), "feeds": {"x": x}, "into": [y]}
    timers = [
        (timeit.Timer(lambda: from_c(None)), 1),
        (timeit.Timer("model.run(feeds)", globals=names), calls),
        (timeit.Timer(lambda: from_c(y.ctypes.data)), 1),
        (timeit.Timer("model.run_into(feeds, into)", globals=names), calls),
    ]
    rounds = [[timer.timeit(number) for timer, number in timers] for _ in range(ROUNDS)]
    return [statistics.median(seconds) / calls * 1e9 for seconds in zip(*rounds, strict=True)]


def main() -> None:
    library = ctypes.CDLL(sys.argv[1])
    library.open_model.argtypes = [c_char_p, c_size_t]
    library.open_model.restype = c_void_p
    library.repeat.argtypes = [c_void_p, c_void_p, c_int64, c_void_p, c_int64, c_int]
    print("ns per call ", *(f"{title:>10}" for title in ("C", "Python run", "added", "C into", "run_into", "added")))
    for name, case in CASES.items():
        c, run, c_into, into = nanoseconds(library, *case)
        print(f"{name:<12} {c:10.0f} {run:10.0f} {run - c:+10.0f} {c_into:10.0f} {into:10.0f} {into - c_into:+10.0f}")


if __name__ == "__main__":
    main()
