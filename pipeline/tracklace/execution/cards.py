"""Sharing a machine's CUDA cards among the threads and workers that run networks."""

import ctypes
import functools
import itertools
import sys
import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

_Model = TypeVar("_Model")

_thread = threading.local()
_turns = itertools.count()
_loading = threading.Lock()  # transformers changes torch's defaults while it loads


@functools.cache
def cuda_cards() -> int:
    """How many cards NVIDIA's driver shows to this process. Asking torch would take seconds, to import it."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return 0
    count = ctypes.c_int()
    driver.cuInit(0)
    driver.cuDeviceGetCount(ctypes.byref(count))
    return count.value


def own_device(device: str) -> str:
    """The device for this thread. With several cards, `auto` becomes `auto:N`, which tries card N first."""
    if device != "auto" or cuda_cards() < 2:
        return device
    if not hasattr(_thread, "turn"):
        _thread.turn = next(_turns)
    return f"auto:{_thread.turn % cuda_cards()}"


class PerCard(Generic[_Model]):
    """The model that `load(name, device)` gives, of which a process keeps the latest for each card."""

    def __init__(self, load: Callable[[str, str], _Model]) -> None:
        self._load = load
        self.loaded: dict[str, tuple[Hashable, _Model]] = {}

    def __call__(self, name: str, device: str, version: Hashable = None) -> _Model:
        device = own_device(device)
        with _loading:
            if device not in self.loaded or self.loaded[device][0] != (name, version):
                self.loaded[device] = (name, version), self._load(name, device)
            return self.loaded[device][1]


def begin_turns_at(turn: int) -> None:
    """Have this process's first thread take another card than the first, as each local worker must."""
    global _turns
    _turns = itertools.count(turn)
