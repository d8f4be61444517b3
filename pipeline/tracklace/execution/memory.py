"""When the C library hands freed memory back to the system. Only glibc needs, or takes, such advice."""

import ctypes
import functools
import gc
import platform
from collections.abc import Callable
from typing import Any, TypeVar

import pyarrow as pa

_Result = TypeVar("_Result")

_FREE_FROM_BYTES = 1.25e9  # a smaller process is faster for keeping its pages
_LIMITS = {-1: 256 << 20, -3: 32 << 20}  # M_TRIM_THRESHOLD and M_MMAP_THRESHOLD, in bytes


def call_and_free(function: Callable[..., _Result], *arguments: Any) -> _Result:
    """Afterwards, give freed memory back to the system, or gigabytes of it stay into the next stage."""
    glibc = _tuned_glibc()
    try:
        return function(*arguments)
    finally:
        if glibc and _peak_bytes() > _FREE_FROM_BYTES:
            gc.collect(1)
            pa.default_memory_pool().release_unused()
            glibc.malloc_trim(0)


@functools.cache
def _tuned_glibc() -> ctypes.CDLL | None:
    """The library, told to reuse freed memory. Under Dask's tuning it pages in every large array afresh."""
    if platform.libc_ver()[0] != "glibc":
        return None
    glibc = ctypes.CDLL(None)
    for parameter, size in _LIMITS.items():
        glibc.mallopt(parameter, size)
    return glibc


def _peak_bytes() -> int:
    import resource  # which Windows lacks

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
