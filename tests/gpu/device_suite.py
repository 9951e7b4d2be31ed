"""A pytest plugin that runs the tests of one device, and records each outcome at once in case time runs out."""

import json
import os
import re
import zlib
from collections.abc import Generator, Iterator

import pytest

import kiln

# After these, nothing works on CUDA for the rest of the process.
STICKY = re.compile(r"CUDA_ERROR_(ILLEGAL_|MISALIGNED_|LAUNCH_FAILED|INVALID_PC|INVALID_ADDRESS_SPACE|HARDWARE_)")


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--only-device", required=True)
    parser.addoption("--outcomes", required=True, help="a file that gets a line of JSON for each test")
    parser.addoption("--sample", default="0/1", help="I/N runs the Ith of N parts")


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    part, parts = map(int, config.getoption("sample").split("/"))

    def chosen(item: pytest.Item) -> bool:
        device = item.callspec.params.get("device") if hasattr(item, "callspec") else None
        return device == config.getoption("only_device") and zlib.crc32(item.nodeid.encode()) % parts == part

    # The order mixes the files, so that a run that is cut short has seen some of each.
    items[:] = sorted(filter(chosen, items), key=lambda item: zlib.crc32(item.nodeid.encode()))


@pytest.fixture(scope="session", autouse=True)
def open_device(pytestconfig: pytest.Config) -> Iterator[kiln.Runtime]:
    """Without a runtime that lasts, the driver would set the GPU up again for every test."""
    name = pytestconfig.getoption("only_device")
    runtime, load = kiln.Runtime(name), kiln.load

    def load_shared(model: bytes, device: str = "cpu", threads: int | None = None) -> kiln.Model:
        is_usual = device == name and threads is None and not os.environ.get("KILN_CACHE_DIR")
        return runtime.load(model) if is_usual else load(model, device, threads)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kiln, "load", load_shared)
        yield runtime


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.when == "call" or not report.passed:
        cause = call.excinfo.exconly()[:2000] if call.excinfo and report.failed else ""
        with open(item.config.getoption("outcomes"), "a") as file:
            print(json.dumps({"test": item.nodeid, "outcome": report.outcome, "cause": cause}), file=file)
        if STICKY.search(cause):
            os._exit(1)  # pytest-xdist starts another worker
    return report
