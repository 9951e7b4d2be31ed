"""Arrays going into and coming out of Model.run."""

import gc
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import MappingProxyType

import ml_dtypes
import numpy as np
import pytest
from onnx import helper

import kiln
from tiny_models import DTYPES, difference, identity, lookup, product, run_python, serialize, value

A = np.arange(6, dtype=np.float32).reshape(2, 3)
B = np.float32([[5, 3, 1], [0, 9, 2]])


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


@pytest.mark.parametrize("dtype", [*DTYPES, np.longlong])
def test_every_dtype_goes_in_and_out(dtype, device):
    array = A.astype(dtype)
    assert_same(kiln.load(identity(dtype=dtype), device).run({"x": array})[0], array)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_half_precision_is_computed_on(dtype, device):
    (y,) = kiln.load(difference(dtype=dtype), device).run({"a": A.astype(dtype), "b": B.astype(dtype)})
    assert_same(y, (A - B).astype(dtype))


def test_bfloat16_without_ml_dtypes_says_what_to_install():
    cast = helper.make_node("Cast", ["x"], ["y"], to=helper.np_dtype_to_tensor_dtype(np.dtype(ml_dtypes.bfloat16)))
    model = serialize([cast], [value("x", [1])], [value("y", [1], ml_dtypes.bfloat16)])
    result = run_python(
        f"import sys, numpy, kiln; sys.modules['ml_dtypes'] = None; kiln.load({model}).run({{'x': numpy.float32([1])}})"
    )
    assert "kiln.Error" in result.stderr
    assert "install the package ml_dtypes" in result.stderr


LAYOUTS = {
    "fortran": np.asfortranarray(A),
    "strided": np.repeat(A, 2, axis=1)[:, ::2],
    "reversed": A[::-1],
    "broadcast": np.broadcast_to(A[0], (2, 3)),
    "swapped": A.astype(">f4"),
    "swapped_and_fortran": np.asfortranarray(A.astype(">f4")),
    "misaligned": np.frombuffer(b"." + A.tobytes(), np.float32, offset=1).reshape(2, 3),
    "read_only": np.frombuffer(A.tobytes(), np.float32).reshape(2, 3),
    "buffer": memoryview(A),
    "swapped_buffer": memoryview(A.astype(">f4")),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_is_read_by_value(layout, device):
    (y,) = kiln.load(difference(), device).run({"b": B, "a": LAYOUTS[layout]})
    assert_same(y, np.asarray(LAYOUTS[layout]) - B)


@pytest.mark.parametrize("x", [np.float32(3), np.array(3, np.float32), np.empty((0, 3), np.float32)])
def test_scalars_and_empty_arrays_keep_their_shape(x, device):
    assert_same(kiln.load(identity(), device).run({"x": x})[0], np.asarray(x))


def test_any_mapping_can_feed_a_run():
    assert_same(kiln.load(difference()).run(MappingProxyType({"a": A, "b": B}))[0], A - B)


def test_outputs_are_independent_and_outlive_the_model():
    x = A.copy()
    model = kiln.load(identity(results=("y", "z")))
    y, z = model.run({"x": x})
    model.run({"x": B})
    del model
    gc.collect()
    y += 1
    assert not y.flags.owndata  # it is kiln's buffer, not a copy of it
    assert_same(y, A + 1)
    assert_same(z, A)
    assert_same(x, A)


def test_runs_keep_neither_inputs_nor_outputs():
    def resident_bytes():
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    x = np.ones(1 << 20, np.float32)
    model = kiln.load(identity())
    references = sys.getrefcount(x)
    model.run({"x": x})
    before = resident_bytes()
    for _ in range(200):
        model.run({"x": x})
    assert resident_bytes() - before < 50 * x.nbytes
    assert sys.getrefcount(x) == references


@pytest.mark.parametrize(
    ("feeds", "cause"),
    [
        ({"a": A}, '"b": missing'),
        ({"a": A, "B": B}, r"no input 'B'; it has \['a', 'b'\]"),
        ({"a": A, "b": B, "c": B}, "no input 'c'"),
        ({"a": A, 1: B}, "no input 1"),
        ([A, B], "dict.*list"),
        ({"a": A, "b": B.astype(np.float64)}, '"b".*float64'),
        ({"a": A, "b": B.astype(np.complex64)}, '"b".*complex64'),
        ({"a": A, "b": None}, '"b".*object'),
        ({"a": A, "b": [[1], [2, 3]]}, '"b".*inhomogeneous'),
        ({"a": A, "b": B[0]}, r'"b".*\[3\]'),
        ({"a": A, "b": B[:, :2]}, r'"b".*\[2, 2\]'),
        ({"a": A, "b": np.ones([1] * 13, np.float32)}, '"b".*rank 13'),
    ],
)
def test_wrong_feeds_are_named_and_leave_the_model_usable(feeds, cause):
    model = kiln.load(difference())
    with pytest.raises(kiln.Error, match=cause) as failure:
        model.run(feeds)
    assert failure.value.status == kiln.Status.INVALID_ARGUMENT
    assert_same(model.run({"a": A, "b": B})[0], A - B)


def test_an_index_out_of_range_leaves_the_model_usable(device):
    model = kiln.load(lookup(), device)
    with pytest.raises(kiln.Error) as failure:
        model.run({"index": np.int64([0, 3])})
    assert failure.value.status == kiln.Status.OUT_OF_RANGE
    assert model.run({"index": np.int64([2, -3])})[0].tolist() == [30, 10]


def test_threads_share_a_model(device):
    model = kiln.load(difference(), device, threads=2)

    def work(seed):
        random = np.random.default_rng(seed)
        for rows in random.choice([1, 7, 30000], 60):
            a, b = random.random((2, rows, 3), np.float32)
            assert_same(model.run({"a": a, "b": b})[0], a - b)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(6)))


def test_a_run_lets_other_threads_go_on():
    model = kiln.load(product(256), threads=1)
    feeds = {name: np.ones((256, 256), np.float32) for name in "ab"}
    go, went = threading.Event(), threading.Event()
    other = threading.Thread(target=lambda: go.wait() and went.set())
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # the other thread now runs only if this one gives up the GIL
    try:
        other.start()
        go.set()
        assert any(model.run(feeds) and went.is_set() for _ in range(10000))
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_the_interpreter_exits_cleanly_while_a_daemon_thread_runs():
    result = run_python(f"""
import threading, numpy, kiln
model, running = kiln.load({identity()}), threading.Event()
def spin():
    while model.run({{"x": numpy.ones(1000, "f")}}):
        running.set()
threading.Thread(target=spin, daemon=True).start()
running.wait()
""")
    assert (result.returncode, result.stderr) == (0, "")


def test_a_very_large_output_reuses_only_memory_that_was_released():
    model = kiln.load(serialize([helper.make_node("Neg", ["x"], ["y"])], [value("x", (4 << 20,))], [value("y", None)]))
    first, second = (model.run({"x": np.full(4 << 20, fill, np.float32)})[0] for fill in (1, 2))
    released = second.ctypes.data
    del second
    (third,) = model.run({"x": np.full(4 << 20, 3, np.float32)})
    del model
    assert third.ctypes.data == released
    assert (first == -1).all()
    assert (third == -3).all()
