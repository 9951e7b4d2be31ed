"""libkiln_rt and compiled models on each platform: natively, under qemu-user and Wine, or else as files alone."""

import functools
import os
import platform
import re
import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx.helper
import pytest

import kiln
from compiled_models import ROOT, run_tool
from portable_models import all_cases

BUILD = ROOT / "build"
HEADER = struct.Struct("<15q")  # of a tensor, as tests/aot/runner.c has it
MOST_BYTES = 1_000_000

cases = functools.cache(all_cases)
on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="the cross toolchains are those for an x86-64 host")


@functools.cache
def objects(triple, variants):
    def compile_case(name, case):
        files = kiln.load(case.model).compile(case.calls[0], case.dynamic, name=name, triple=triple, variants=variants)
        return next(iter(files.values()))

    return {name: compile_case(name, case) for name, case in cases().items()}


def write_objects(folder, triple, variants="cpu"):
    for name, contents in objects(triple, variants).items():
        (folder / f"{name}.o").write_bytes(contents)
    return [folder / f"{name}.o" for name in cases()]


@functools.cache
def cross_build(triple):
    folder = BUILD / triple
    toolchain = ROOT / f"cmake/toolchains/{triple}.cmake"
    run_tool("cmake", "-S", ROOT, "-B", folder, "-G", "Ninja", "--toolchain", toolchain)
    run_tool("ninja", "-C", folder, "-j", os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", str(os.cpu_count())))
    return folder


def pack(array):
    shape = array.shape + (0,) * (12 - array.ndim)
    dtype = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
    return HEADER.pack(dtype, array.ndim, *shape, array.nbytes) + array.tobytes()


def unpack(file):
    dtype, rank, *shape, size = HEADER.unpack(file.read(HEADER.size))
    return np.frombuffer(file.read(size), onnx.helper.tensor_dtype_to_np_dtype(dtype)).reshape(shape[:rank])


@dataclass
class Runner:
    """tests/aot/runner.c, linked with every case."""

    folder: Path

    def link(self, triple, *libraries, variants="cpu"):
        table = self.folder / "models.c"
        table.write_text(
            "#include <kiln/kiln.h>\n"
            + "".join(f"extern const kiln_compiled {name}_model;\n" for name in cases())
            + f"const kiln_compiled* const kModels[] = {{{', '.join(f'&{name}_model' for name in cases())}}};\n"
        )
        sources = [ROOT / "tests/aot/runner.c", table, *write_objects(self.folder, triple, variants)]
        target = [f"--target={triple}"] if triple else []
        flags = ["-fuse-ld=lld", f"-I{ROOT}/abi/include", "-o", self.folder / "runner.exe"]
        run_tool("clang-22", *target, *flags, *sources, *libraries)
        return self

    def run(self, *emulator, device="cpu", **environment):
        calls = [(i, feeds) for i, case in enumerate(cases().values()) for feeds in case.calls]
        contents = b"".join(struct.pack("<q", i) + b"".join(map(pack, feeds.values())) for i, feeds in calls)
        (self.folder / "calls").write_bytes(contents)
        command = [*emulator, self.folder / "runner.exe", device, "calls", "results"]
        options = {"cwd": self.folder, "env": os.environ | environment, "timeout": 300}
        return subprocess.run(command, capture_output=True, text=True, **options)

    def check(self, *emulator, **options):
        result = self.run(*emulator, **options)
        assert result.returncode == 0, result.stderr
        with (self.folder / "results").open("rb") as results:
            for name, case in cases().items():
                for expected in (output for feeds in case.calls for output in case.expected(feeds)):
                    tolerances = {"rtol": case.tolerance, "atol": case.tolerance}
                    np.testing.assert_allclose(unpack(results), expected, **tolerances, strict=True, err_msg=name)
            assert results.read() == b""
        return result.stdout


@pytest.fixture
def runner(tmp_path):
    return Runner(tmp_path)


def static_library(folder):
    return folder / "libkiln_rt.a", "-lstdc++", "-lm", "-pthread"


def shared_library(folder):
    return f"-L{folder}", "-lkiln_rt", f"-Wl,-rpath,{folder}"


def assert_small(library, scratch):
    run_tool("llvm-strip-22", library, "-o", scratch / "stripped")
    assert (scratch / "stripped").stat().st_size <= MOST_BYTES


# ---- This machine ----


@pytest.mark.parametrize("library", [static_library, shared_library])
def test_the_runtime_runs_compiled_models_and_maps_no_executable_memory(runner, library):
    assert runner.link("", *library(BUILD)).check() == "0 new executable mappings\n"


def test_the_runtime_is_small_and_needs_only_the_c_library(tmp_path):
    assert_small(BUILD / "libkiln_rt.so", tmp_path)
    needed = run_tool("llvm-readobj-22", "--needed-libs", BUILD / "libkiln_rt.so")
    assert {name for name in re.findall(r"\S+\.so\S*", needed.split("[")[1]) if "ld-" not in name} <= {
        "libc.so.6",
        "libm.so.6",
    }
    imports = run_tool("llvm-nm-22", "--dynamic", "--undefined-only", BUILD / "libkiln_rt.so")
    assert not re.search(r"\b(mmap|mprotect)", imports)


def test_the_static_library_leaves_vulkan_s_names_to_the_host():
    assert not re.search(r" (vk|volk)\w+$", run_tool("llvm-nm-22", "--extern-only", BUILD / "libkiln_rt.a"), re.M)


def test_the_runtime_runs_spirv(runner):
    if "vulkan" not in kiln.devices():
        pytest.skip("there is no Vulkan device")
    runner.link("", *static_library(BUILD), variants="vulkan:minimum").check(device="vulkan")


@on_x86
def test_the_variant_is_chosen_by_what_the_processor_has(runner):
    runner.link("", *static_library(BUILD)).check("qemu-x86_64", "-cpu", "Haswell")
    refused = runner.run("qemu-x86_64", "-cpu", "Nehalem")
    assert refused.returncode == 1
    assert "cpu:avx512 (this processor lacks avx512), cpu:avx2 (this processor lacks avx2)" in refused.stderr


# ---- Emulated ----


@on_x86
@pytest.mark.parametrize(
    ("core", "variants", "library"),
    [
        ("cortex-a53", "cpu,cpu:dotprod", static_library),
        ("cortex-a76", "cpu:dotprod", shared_library),
        ("max", "cpu:i8mm", shared_library),
    ],
)
def test_neon_under_qemu(runner, core, variants, library):
    folder = cross_build("aarch64-linux-gnu")
    runner.link("aarch64-linux-gnu", *library(folder), variants=variants)
    runner.check("qemu-aarch64", "-cpu", core, "-L", "/usr/aarch64-linux-gnu")
    assert_small(folder / "libkiln_rt.so", runner.folder)


@on_x86
def test_windows_under_wine(runner):
    triple = "x86_64-w64-mingw32"
    folder = cross_build(triple)
    wine = {"WINEPREFIX": str(folder / "wine"), "WINEPATH": str(folder), "WINEDEBUG": "-all"}
    wine["WINEDLLOVERRIDES"] = "mscoree,mshtml="  # Wine would offer to download these
    try:
        runner.link(triple, *static_library(folder), "-static").check("/usr/lib/wine/wine64", **wine)
        runner.link(triple, folder / "libkiln_rt.dll.a").check("/usr/lib/wine/wine64", device="cpu:avx2", **wine)
    finally:
        subprocess.run(["/usr/lib/wine/wineserver", "--kill"], env=os.environ | wine, check=False)


# ---- Files alone ----


ANDROID_LINKER = "ld.lld-22 -shared -z text"
IOS_LINKER = "ld64.lld-22 -dylib -arch arm64 -platform_version ios 14 14 -U _memcpy -U _memset -U _bzero"


@pytest.mark.parametrize(
    ("triple", "file_format", "prefix", "linker"),
    [
        ("aarch64-linux-android28", "elf64-littleaarch64", "", ANDROID_LINKER),
        ("x86_64-linux-android28", "elf64-x86-64", "", ANDROID_LINKER),
        ("arm64-apple-ios14", "Mach-O arm64", "_", IOS_LINKER),
    ],
    ids=["android", "android-x86", "ios"],
)
def test_objects_for_phones_have_their_format_and_need_only_memory_functions(
    tmp_path, triple, file_format, prefix, linker
):
    paths = write_objects(tmp_path, triple, "cpu:avx2" if triple.startswith("x86") else "cpu")
    for name, path in zip(cases(), paths, strict=True):
        assert f"Format: {file_format}\n" in run_tool("llvm-readobj-22", path)
        symbols = functools.partial(run_tool, "llvm-nm-22", "--just-symbol-name", "--extern-only", path)
        assert symbols("--defined-only").split() == [f"{prefix}{name}_model"]
        assert set(symbols("--undefined-only").split()) <= {prefix + f for f in ("memcpy", "memset", "bzero")}
    run_tool(*linker.split(), *paths, "-o", tmp_path / "linked")
