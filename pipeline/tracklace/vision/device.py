"""Where networks run, at what precision, and how many inputs at a time."""

import logging
import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

import torch

from tracklace.errors import InputError

logger = logging.getLogger(__name__)

_Input = TypeVar("_Input")
_Output = TypeVar("_Output")


def choose_device(name: str = "auto") -> torch.device:
    """The device called `name`. `auto` is the first that works of the CUDA cards, Apple's GPU and the CPU.

    `auto:N` tries card N before the others. Raises `InputError` if a named device is absent or does not work.
    """
    cards = [f"cuda:{number}" for number in range(torch.cuda.device_count() * torch.cuda.is_available())]
    default_card, apple = ["cuda"] * bool(cards), ["mps"] * torch.backends.mps.is_available()
    kind, _, first = name.partition(":")
    if kind == "auto":
        ordered = cards[int(first) :] + cards[: int(first)] if first else default_card + cards[1:]
        for gpu in [*ordered, *apple]:
            if (fault := _fault(gpu)) is None:
                return torch.device(gpu)
            logger.warning("device %s does not work (%s), so it is not used", gpu, fault)
        return torch.device("cpu")
    if name not in (present := ["cpu", *default_card, *cards, *apple]):
        raise InputError(f"there is no device {name!r} here; choose from auto, {', '.join(present)}")
    if name != "cpu" and (fault := _fault(name)):
        raise InputError(
            f"device {name} does not work ({fault}); install a torch for it, or use --device cpu"
        )
    return torch.device(name)


def _fault(device: str) -> str | None:
    """Why a small convolution fails on the device, if it does: torch lists cards that it cannot run."""
    try:
        ones = torch.ones(1, 1, 2, 2, device=device)
        torch.nn.functional.conv2d(ones, ones).item()
    except (RuntimeError, AssertionError) as error:  # the latter from a build without CUDA
        return str(error).strip().partition("\n")[0]
    return None


def fast_dtype(device: torch.device) -> torch.dtype:
    """A 16-bit type where the hardware computes in one, since emulating it is slower than float32."""
    if device.type == "cuda":
        with torch.cuda.device(-1 if device.index is None else device.index):  # -1 keeps the current card
            is_native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if is_native else torch.float16
    if device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16"):
        return torch.bfloat16
    return torch.float32


class Batcher:
    """Runs a network over inputs in batches, which it halves for good whenever the GPU runs out of memory.

    Threads take turns, so that memory holds one batch at a time.
    """

    def __init__(self, size: int) -> None:
        self.size, self._turn = size, threading.Lock()

    def map(self, run: Callable[[Sequence[_Input]], _Output], inputs: Sequence[_Input]) -> list[_Output]:
        """What `run` returns for each batch, in order. Raises `InputError` if one input does not fit."""
        outputs = []
        while len(inputs):
            batch = inputs[: self.size]
            try:
                with self._turn:
                    outputs.append(run(batch))
                inputs = inputs[len(batch) :]
            except RuntimeError as error:
                # Apple's GPU raises a plain RuntimeError.
                if not isinstance(error, torch.OutOfMemoryError) and "out of memory" not in str(error):
                    raise
                if len(batch) == 1:
                    raise InputError(
                        "the GPU has too little free memory for one image; free some, or use --device cpu"
                    ) from None
                self.size = len(batch) // 2
                logger.info("the GPU ran out of memory; going on in batches of %d", self.size)
        return outputs
