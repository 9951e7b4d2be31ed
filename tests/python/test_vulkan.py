"""Vulkan's limits, at the least that its specification allows, and what happens without a device."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

import kiln
from text_models import assert_all_close, normal, parse, reference
from tiny_models import ROOT, difference, run_python

MINIMUM = pytest.mark.parametrize("device", ["vulkan:minimum"], indirect=True)
pytestmark = pytest.mark.skipif("vulkan" not in kiln.devices(), reason="there is no Vulkan device")


def run_on_gpu(model, device, *all_feeds):
    loaded = kiln.load(model, device)
    for feeds in all_feeds:
        assert_all_close(loaded.run(feeds), reference(model)(feeds))
    assert loaded.stats.cpu_fallback_kernels == 0


@MINIMUM
def test_software_device_is_validated(device):
    runtime = kiln.Runtime(device)
    if "software" not in kiln.devices()["vulkan"]:
        pytest.skip("a machine with a GPU need not have the layer")
    assert "libVkLayer_khronos_validation" in Path("/proc/self/maps").read_text(), runtime


@MINIMUM
def test_loop_of_more_than_65535_trips_runs_to_its_end(device):
    text = "(int32[n, m] x) => (y) <int64[1] rows = {0}> { y = ReduceSum(x, rows) }"
    model = kiln.load(parse(text), device)
    for rows, columns in [(2, 3), (5, 9), (65530, 9), (65533, 9), (65534, 9), (65535, 9), (65536, 9), (100_000, 9)]:
        assert model.run({"x": np.ones((rows, columns), np.int32)})[0].tolist() == [[rows] * columns]


@MINIMUM
def test_grid_beyond_65535_workgroups_is_folded(device):
    side = 65535 * 128 + 1001
    x = np.arange(side, dtype=np.int32)
    (y,) = kiln.load(parse(f"(int32[{side}] x) => (y) {{ y = Neg(x) }}"), device).run({"x": x})
    assert np.array_equal(y, -x)


@MINIMUM
@pytest.mark.parametrize(
    "body",
    [
        "y = Sum(a, b, c, d, e)",
        "y = Concat<axis = 1>(a, b, c, d, e)",
        "p = MatMul(a, b) q = Mul(p, c) r = Add(q, d) y = Max(r, e, p)",
        "p = Sum(a, b, c, d, e) y = ReduceMax(p)",
        "p = Add(a, b) q = Mul(p, c) r = Softmax(q) s = Mul(r, d) y = Sub(s, e)",
        "p = Less(a, b) q = Where(p, c, d) y = Where(p, q, e)",
        "i = ArgMax<keepdims = 0>(a) p = Gather(b, i) q = Gather(c, i) y = Sum(p, q, d, e)",
    ],
)
def test_kernels_take_at_most_four_buffers(device, body):
    inputs = ", ".join(f"float[12, 12] {name}" for name in "abcde")
    feeds = dict(zip("abcde", normal(5, 12, 12), strict=True))
    run_on_gpu(parse(f"({inputs}) => (y) {{ {body} }}"), device, feeds)


@MINIMUM
def test_product_is_cut_from_its_epilogue_and_not_stored_term_by_term(device):
    """Its terms would take more than a binding."""
    inputs = ", ".join(f"float[336, 336] {name}" for name in "abcd")
    model = parse(f"({inputs}) => (y) {{ p = MatMul(a, b) q = Add(p, c) y = Mul(q, d) }}")
    run_on_gpu(model, device, dict(zip("abcd", normal(4, 336, 336) / 4, strict=True)))


@MINIMUM
def test_int64_indices_need_no_64_bit_feature(device):
    model = parse(
        """(int64[n] tokens, int64[1] offset) => (y, best) <int64[1] size = {50}> {
          shifted = Add(tokens, offset)
          wrapped = Mod(shifted, size)
          y = Gather(table, wrapped)
          best = ArgMax<axis = 1>(y)
        }""",
        table=normal(50, 8),
    )
    tokens = np.int64([3, -7, 2**40 + 1, -(2**62), 49, 2**32])
    run_on_gpu(model, device, *({"tokens": tokens[:n], "offset": np.int64([2**33])} for n in (6, 3, 5)))


@MINIMUM
def test_index_beyond_32_bits_is_out_of_range(device):
    model = kiln.load(parse("(int64[1] i) => (y) { y = Gather(table, i) }", table=normal(4)), device)
    with pytest.raises(kiln.Error) as failure:
        model.run({"i": np.int64([2**32 + 1])})
    assert failure.value.status == kiln.Status.OUT_OF_RANGE


@MINIMUM
def test_float64_runs_on_the_cpu_between_kernels_on_the_device(device):
    model = parse("""(float[20, 20] x, double[20, 20] w) => (y) {
      a = MatMul(x, x)
      s = MatMul(a, x)
      b = Cast<to = 11>(s)
      c = MatMul(b, w)
      d = Cast<to = 1>(c)
      e = MatMul(x, d)
      y = MatMul(x, e)
    }""")
    feeds = {"x": normal(20, 20) / 4, "w": np.float64(normal(20, 20)) / 3}
    loaded = kiln.load(model, device)
    for _ in range(2):
        assert_all_close(loaded.run(feeds), reference(model)(feeds))
    assert 0 < loaded.stats.cpu_fallback_kernels < loaded.stats.kernels_compiled


@MINIMUM
def test_generic_plan_falls_back_only_for_tensors_beyond_a_binding(device):
    model = kiln.load(parse("(uint8[n, 1024] x, int64[1] i) => (y) { y = Gather(x, i) }"), device)
    fallbacks = []
    for rows in (4, 9, 2**17 + 1, 20):
        x = np.zeros((rows, 1024), np.uint8)
        x[-1] = np.arange(1024) % 251
        np.testing.assert_array_equal(model.run({"x": x, "i": np.int64([-1])})[0], x[-1:])
        fallbacks.append(model.stats.cpu_fallback_kernels)
    assert fallbacks == [0, 0, 1, 1]


@pytest.mark.parametrize("target", ["vulkan", "vulkan:minimum"])
def test_inspect_shows_valid_modules_without_a_device(target, tmp_path):
    for stage in ("spv", "spirv"):
        command = ["inspect", ROOT / "examples/digits/digits.onnx", "--target", target, "--dump", stage]
        subprocess.run(
            [ROOT / "build/kiln", *command, "--output", tmp_path],
            env={"VK_ICD_FILENAMES": str(tmp_path / "none.json")},
            check=True,
        )
    modules = list(tmp_path.glob("*.spv"))
    assert modules
    for module in modules:
        subprocess.run(["spirv-val", "--target-env", "vulkan1.1", module], check=True)
        assert 'OpEntryPoint GLCompute %2 "main"' in module.with_suffix(".spirv").read_text()


def refusal(**environment):
    code = """
import kiln
assert "vulkan" not in kiln.devices()
try:
    kiln.Runtime("vulkan")
except kiln.Error as error:
    print(error.status.name, error)
"""
    return run_python(code, **environment).stdout


def test_missing_loader_is_named(tmp_path):
    for name in ("libvulkan.so", "libvulkan.so.1"):
        (tmp_path / name).touch()
    assert refusal(LD_LIBRARY_PATH=str(tmp_path)).startswith("DEVICE_ERROR Vulkan is not available: its loader")


def test_missing_driver_is_named(tmp_path):
    nowhere = str(tmp_path / "none.json")
    assert refusal(VK_ICD_FILENAMES=nowhere, VK_DRIVER_FILES=nowhere).startswith(
        "DEVICE_ERROR Vulkan cannot start: no driver"
    )


@pytest.mark.parametrize(("name", "message"), [("vulkan:99", "no Vulkan device 99"), ("vulkan:best", "by its number")])
def test_wrong_device_name_is_refused(name, message):
    with pytest.raises(kiln.Error, match=message):
        kiln.load(difference(), name)


def test_tensor_of_another_runtime_is_refused():
    model, other = (kiln.load(difference(), "vulkan") for _ in range(2))
    with pytest.raises(kiln.Error) as failure:
        model.run({"a": other.to_device(normal(4, 3)), "b": normal(4, 3)})
    assert failure.value.status == kiln.Status.INVALID_ARGUMENT


@pytest.mark.parametrize("device", ["vulkan"], indirect=True)
def test_float64_infinities_pass_through_no_instruction_that_leaves_them_unspecified(device):
    model = kiln.load(parse("(double[3] x) => (y) { y = Neg(x) }"), device)
    feeds = {"x": np.array([np.inf, np.nan, -1e300])}
    np.testing.assert_array_equal(model.run(feeds)[0], -feeds["x"])
    (listing,) = model.dump("spirv", feeds).values()
    assert b"OpFNegate" in listing
    assert b"PackDouble2x32" not in listing
