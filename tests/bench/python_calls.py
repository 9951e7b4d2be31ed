"""Times a cached call from Python beside one from C. The argument is the cpp_bench program, which has these models."""

import statistics
import subprocess
import sys
import timeit

import numpy as np

import kiln

# The lengths of the input and the output, and the calls in one sample.
CASES = {"tiny": (4, 4, 200), "large-input": (1 << 24, 4, 200), "large": (1 << 18, 1 << 18, 5)}


def model_for(inputs: int, outputs: int) -> kiln.Model:
    graph = kiln.Graph()
    x = graph.input("x", np.float32, [inputs])
    graph.output("y", graph.node("Relu", graph.node("Slice", x, [0], [outputs])))
    return kiln.Runtime("cpu", 1).build(graph)


def nanoseconds(statement: str, inputs: int, outputs: int, calls: int) -> float:
    names = {
        "model": model_for(inputs, outputs),
        "feeds": {"x": np.ones(inputs, np.float32)},
        "into": [np.empty(outputs, np.float32)],
    }
    return statistics.median(timeit.repeat(statement, globals=names, number=calls, repeat=1001)) / calls * 1e9


def main() -> None:
    rows = subprocess.run([sys.argv[1]], check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()[1:]
    print(f"{'ns per call':<12} {'C':>10} {'run':>10} {'added':>10} {'run_into':>10} {'added':>10}")
    for name, c_time, *_ in map(str.split, rows):
        c = float(c_time)
        run = nanoseconds("model.run(feeds)", *CASES[name])
        into = nanoseconds("model.run_into(feeds, into)", *CASES[name])
        print(f"{name:<12} {c:10.0f} {run:10.0f} {run - c:+10.0f} {into:10.0f} {into - c:+10.0f}")


if __name__ == "__main__":
    main()
