"""The plain values that the extension hands out."""

import enum
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np


class Status(enum.IntEnum):
    """The kind of a failure, numbered as in kiln.h."""

    INVALID_ARGUMENT = 1
    IO_ERROR = 2
    INVALID_MODEL = 3
    UNSUPPORTED = 4
    OUT_OF_RANGE = 5
    OUT_OF_MEMORY = 6
    DEVICE_ERROR = 7
    INTERNAL = 8
    NOT_READY = 9
    CANCELLED = 10


class Error(Exception):
    """A failure. Its text names the cause and `status` is its kind."""

    __module__ = "kiln"  # the name that tracebacks show

    def __init__(self, message: str, status: int = Status.INTERNAL) -> None:
        super().__init__(message)
        self.status = Status(status)


@dataclass(frozen=True)
class ValueInfo:
    """What the file declares about an input or output, with None for what it leaves out.

    A free size is its name, or None if it has none.
    """

    name: str
    dtype: np.dtype[Any] | None
    shape: tuple[int | str | None, ...] | None


@dataclass(frozen=True)
class Stats(Mapping[str, int]):
    """Totals since the model was loaded, as attributes and as a mapping."""

    plans_built: int
    kernels_compiled: int
    cpu_fallback_kernels: int
    compile_nanoseconds: int

    def __getitem__(self, name: str) -> int:
        return int(vars(self)[name])

    def __iter__(self) -> Iterator[str]:
        return iter(vars(self))

    def __len__(self) -> int:
        return len(vars(self))


@dataclass(frozen=True)
class CacheInfo:
    """The disk cache. `directory` is empty if it is off, and `problem` says why a directory is not used."""

    directory: str
    entries: int
    bytes: int
    capacity: int
    problem: str


@dataclass(frozen=True)
class KernelProfile:
    """One launch site of a plan, with totals over its launches in one run."""

    name: str
    launches: int
    nanoseconds: int
    flops: int
    bytes: int
