"""Loading, describing, preparing and profiling models from Python."""

import pickle
import re
from pathlib import Path

import numpy as np
import pytest
from onnx import helper

import kiln
from kiln import Status, ValueInfo
from tiny_models import ROOT, difference, identity, product, run_python, serialize, value


def ones(*shape):
    return {name: np.ones(shape, np.float32) for name in "ab"}


@pytest.mark.parametrize("kind", [str, Path])
def test_loads_from_a_path(tmp_path, kind):
    path = tmp_path / "modèle.onnx"
    path.write_bytes(identity())
    assert kiln.load(kind(path)).run({"x": np.float32([7])})[0].tolist() == [7]


@pytest.mark.parametrize("kind", [bytes, bytearray, memoryview])
def test_loads_from_memory(kind):
    assert kiln.load(kind(identity())).run({"x": np.float32([7])})[0].tolist() == [7]


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["no_such_model.onnx"], Status.IO_ERROR, "no_such_model.onnx"),
        ([b""], Status.INVALID_MODEL, "empty"),
        ([b"This is not a model."], Status.INVALID_MODEL, "ONNX"),
        ([None], Status.INVALID_ARGUMENT, "NoneType"),
        ([7], Status.INVALID_ARGUMENT, "int"),
        (["cut\0short"], Status.INVALID_ARGUMENT, "valid path"),
        ([identity(), "abacus"], Status.DEVICE_ERROR, "abacus"),
        ([identity(), "cpu", -1], Status.INVALID_ARGUMENT, "thread"),
    ],
    ids=["missing", "empty", "text", "none", "number", "nul", "device", "threads"],
)
def test_a_failed_load_names_the_cause(arguments, status, cause):
    with pytest.raises(kiln.Error, match=cause) as failure:
        kiln.load(*arguments)
    assert failure.value.status is status


def test_errors_survive_pickling():
    copy = pickle.loads(pickle.dumps(kiln.Error("the cause", Status.IO_ERROR)))
    assert (str(copy), copy.status) == ("the cause", Status.IO_ERROR)


def test_statuses_are_those_of_the_header():
    header = (ROOT / "abi/include/kiln/kiln.h").read_text()
    section = header[header.index("#define KILN_OK") : header.index("typedef struct kiln_error")]
    defined = {name: int(number) for name, number in re.findall(r"#define KILN_(\w+) (\d+)", section)}
    assert defined == {"OK": 0} | {status.name: status.value for status in Status}


def test_a_missing_library_is_reported_with_where_it_was_sought(tmp_path):
    result = run_python("import kiln; kiln.devices()", KILN_LIBRARY=str(tmp_path / "absent.so"))
    assert re.search(rf"kiln.Error: .*{tmp_path}/absent.so.*KILN_LIBRARY", result.stderr)


def test_another_library_is_not_mistaken_for_kiln():
    assert "not a kiln" in run_python("import kiln; kiln.devices()", KILN_LIBRARY="libm.so.6").stderr


def test_the_package_finds_its_own_library():
    assert run_python("import kiln; print('cpu' in kiln.devices())", KILN_LIBRARY="").stdout == "True\n"


def test_inputs_and_outputs_are_as_declared():
    model = kiln.load(difference(("batch", None, 3), np.int64))
    assert model.inputs == [ValueInfo(name, np.dtype(np.int64), ("batch", None, 3)) for name in "ab"]
    assert model.outputs == [ValueInfo("y", np.dtype(np.int64), ("batch", None, 3))]


def test_what_is_not_declared_is_none():
    untyped = helper.make_empty_tensor_value_info("y")
    model = kiln.load(serialize([helper.make_node("Relu", ["x"], ["y"])], [value("x", None)], [untyped]))
    assert model.inputs[0].shape is None
    assert model.outputs == [ValueInfo("y", None, None)]


def test_a_name_that_is_not_utf8_is_escaped():
    model = kiln.load(identity(source="caf?").replace(b"caf?", b"caf\xe9"))
    assert model.inputs[0].name == r"caf\xe9"
    assert model.run({r"caf\xe9": np.float32([2])})[0].tolist() == [2]


def test_only_the_first_run_compiles(device):
    model = kiln.load(difference(), device)
    assert (model.stats.plans_built, model.stats.kernels_compiled) == (0, 0)
    model.run(ones(2, 3))
    first = model.stats
    assert (first.plans_built, first.kernels_compiled, first.cpu_fallback_kernels) == (1, 1, 0)
    model.run(ones(2, 3))
    assert model.stats == first


def test_stats_are_also_a_mapping():
    model = kiln.load(difference())
    model.run(ones(2, 3))
    assert model.stats["plans_built"] == dict(model.stats)["plans_built"] == 1
    with pytest.raises(KeyError):
        model.stats["plans"]


@pytest.mark.parametrize(
    ("declared", "feeds"), [(("batch", 3), ones(2, 3)), (("batch", 3), {"a": (2, 3), "b": (2, 3)}), ((2, 3), {})]
)
def test_prepare_leaves_the_run_nothing_to_compile(declared, feeds):
    model = kiln.load(difference(declared))
    model.prepare(feeds)
    prepared = model.stats
    model.run(ones(2, 3))
    assert prepared.plans_built == 1
    assert model.stats == prepared


@pytest.mark.parametrize(
    ("feeds", "cause"), [({"a": (2, 3)}, '"b".*free'), ({"a": (2.5, 3)}, '"a".*integers'), ({"c": (2, 3)}, "'c'")]
)
def test_prepare_names_the_input_that_it_cannot_use(feeds, cause):
    with pytest.raises(kiln.Error, match=cause):
        kiln.load(difference()).prepare(feeds)


def test_models_of_one_runtime_share_kernels():
    runtime = kiln.Runtime(threads=3)
    first, second = runtime.load(difference()), runtime.load(difference())
    first.run(ones(2, 3))
    second.run(ones(2, 3))
    assert runtime.threads == 3
    assert (first.stats.kernels_compiled, second.stats.kernels_compiled) == (1, 0)


def test_a_profile_accounts_for_the_work(device):
    kernels = kiln.load(product(64), device).profile(ones(64, 64))
    assert any("projection" in kernel.name for kernel in kernels)
    assert all(kernel.launches == 1 and kernel.nanoseconds > 0 for kernel in kernels)
    assert sum(kernel.flops for kernel in kernels) == pytest.approx(2 * 64**3, rel=0.05)
    assert sum(kernel.bytes for kernel in kernels) >= 3 * 64 * 64 * 4


def test_a_dump_has_a_file_for_each_kernel():
    (code,) = kiln.load(difference()).dump("ptx", {"a": (2, 3), "b": (2, 3)}, target="cuda:sm_80").values()
    assert b".entry" in code


def test_a_runtime_reports_and_clears_its_disk_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("KILN_CACHE_DIR", str(tmp_path / "cache"))
    runtime = kiln.Runtime()
    runtime.load(difference((2, 3))).prepare()
    assert runtime.cache.directory == str(tmp_path / "cache")
    assert runtime.cache.entries > 0
    runtime.clear_cache()
    assert runtime.cache.entries == 0
