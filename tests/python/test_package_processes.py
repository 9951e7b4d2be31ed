"""Ctrl-C, cancellation, pickling and forks. What involves a signal or a fork runs in an interpreter of its own."""

import pickle
import signal
import textwrap
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import numpy as np
import onnx
import pytest

import kiln
from text_models import parse
from tiny_models import difference, lookup, run_python

COUNTER = parse("""(int64 trips, float[1] x) => (float[1] y) {
    y = Loop(trips, , x) <body = body (int64 trip, bool going, float[1] count) => (bool still, float[1] next) {
        one = Constant<value = float[1] {1}>()
        next = Add(count, one)
        still = Identity(going)
    }>
}""")

PRELUDE = f"""
import os, signal, sys, threading, time
import numpy as np
import kiln

model = kiln.load({COUNTER!r}, threads=2)

def count(trips, model=model):
    return int(model.run({{"trips": np.int64(trips), "x": np.float32([0])}})[0][0])

def press_ctrl_c(after=0.2):
    threading.Timer(after, os.kill, (os.getpid(), signal.SIGINT)).start()

def in_child(action):
    sys.stdout.flush()
    if (child := os.fork()) == 0:
        signal.alarm(30)
        try:
            print(action())
        except kiln.Error as error:
            print(error)
        sys.exit()
    assert os.waitpid(child, 0)[1] == 0

signal.signal(signal.SIGINT, signal.default_int_handler)
count(1)
"""


def script(code):
    return run_python(PRELUDE + textwrap.dedent(code))


def printed_by(code):
    result = script(code)
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()


def test_ctrl_c_interrupts_a_run_and_leaves_the_model_usable():
    assert printed_by("""
        for _ in range(2):
            press_ctrl_c()
            try:
                count(2**62)
            except KeyboardInterrupt:
                print(count(3))
    """) == ["3", "3"]


def test_a_run_goes_on_if_the_handler_of_ctrl_c_returns():
    assert printed_by("""
        presses = []
        def on_press(*_):
            presses.append(count(2))
            if len(presses) == 2:
                raise TimeoutError
            press_ctrl_c()
        signal.signal(signal.SIGINT, on_press)
        press_ctrl_c()
        try:
            count(2**62)
        except TimeoutError:
            print(presses)
    """) == ["[2, 2]"]


def test_ctrl_c_keeps_its_default_action():
    result = script("signal.signal(signal.SIGINT, signal.SIG_DFL); press_ctrl_c(); count(2**62)")
    assert result.returncode == -signal.SIGINT


def test_cancel_ends_the_runs_in_progress_and_no_later_ones(device):
    model = kiln.load(COUNTER, device)
    with ThreadPoolExecutor() as pool:
        runs = [pool.submit(model.run, {"trips": np.int64(2**62), "x": np.float32([0])}) for _ in range(2)]
        while wait(runs, timeout=0.2).not_done:
            model.cancel()
    assert [run.exception().status for run in runs] == [kiln.Status.CANCELLED] * 2
    model.cancel()
    assert model.run({"trips": np.int64(3), "x": np.float32([1])})[0] == 4


def test_a_forked_child_runs_old_and_new_models():
    assert printed_by(f"""
        kiln.devices()
        product = kiln.Graph()
        x = product.input("x", np.float32, [None, None])
        product.output("y", product.node("MatMul", x, x))
        square = kiln.Runtime(threads=2).build(product)
        def corner(side):
            return int(square.run({{"x": np.ones((side, side), np.float32)}})[0][-1, -1])
        corner(300)
        in_child(lambda: (corner(300), corner(200), count(5, kiln.load({COUNTER!r}))))
    """) == ["(300, 200, 5)"]


def test_a_child_forked_during_a_run_gets_an_error_and_exits():
    (line,) = printed_by("""
        threading.Thread(target=count, args=(2**62,), daemon=True).start()
        time.sleep(0.5)
        in_child(lambda: count(1))
    """)
    assert "forked while another thread was inside kiln" in line
    assert "spawn" in line


@pytest.mark.skipif("vulkan" not in kiln.devices(), reason="needs a Vulkan device")
def test_a_child_does_not_use_its_parents_gpu_driver():
    listed, opened = printed_by(f"""
        kiln.devices()
        in_child(lambda: kiln.Runtime("vulkan"))
        on_gpu = kiln.load({COUNTER!r}, "vulkan")
        count(1, on_gpu)
        in_child(lambda: count(1, on_gpu))
    """)
    assert "cannot use GPU drivers" in listed
    assert "forked after kiln had opened a GPU" in opened


def assert_looks_up(model):
    assert model.run({"index": np.int64([2, 0])})[0].tolist() == [30, 10]


def test_a_pickle_carries_the_model_to_another_process(tmp_path):
    path = tmp_path / "model.onnx"
    path.write_bytes(lookup())
    pickled = pickle.dumps(kiln.load(path))
    path.unlink()
    result = run_python(f"import pickle; print(pickle.loads({pickled!r}).run(dict(index=[2, 0]))[0])")
    assert result.stdout == "[30. 10.]\n", result.stderr


def test_a_pickle_is_of_the_bytes_as_they_were_loaded(device):
    source = bytearray(lookup())
    model = kiln.load(source, device)
    source[:] = difference()
    copy = pickle.loads(pickle.dumps(model))
    assert_looks_up(pickle.loads(pickle.dumps(copy)))
    assert copy.to_device([1]).__dlpack_device__() == model.to_device([1]).__dlpack_device__()


def test_a_model_with_external_weights_is_pickled_by_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(onnx.load_from_string(lookup()), "model.onnx", save_as_external_data=True, size_threshold=0)
    model = kiln.load("model.onnx")
    monkeypatch.chdir(Path(__file__).parent)
    assert_looks_up(pickle.loads(pickle.dumps(model)))


def test_a_model_whose_file_has_changed_is_not_pickled(tmp_path):
    path = tmp_path / "model.onnx"
    path.write_bytes(lookup())
    model = kiln.load(path)
    path.write_bytes(difference())
    with pytest.raises(pickle.PicklingError, match="has changed"):
        pickle.dumps(model)


def test_a_built_model_says_why_it_is_not_pickled():
    graph = kiln.Graph()
    graph.output("y", graph.node("Relu", graph.input("x", np.float32, [1])))
    with pytest.raises(pickle.PicklingError, match="build it in each process"):
        pickle.dumps(kiln.Runtime().build(graph))
