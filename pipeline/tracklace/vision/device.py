"""Where networks run, at what precision, and how many inputs at a time."""

import logging
from collections.abc import Callable, Sequence
from typing import TypeVar

import torch

from tracklace.errors import InputError

logger = logging.getLogger(__name__)

_Input = TypeVar("_Input")
_Output = TypeVar("_Output")


def choose_device(name: str = "auto") -> torch.device:
    """The device called `name`; `auto` is the GPU if there is one. Raises `InputError` if it is absent."""
    present = ["cpu"]
    if torch.cuda.is_available():
        present += ["cuda", *(f"cuda:{number}" for number in range(torch.cuda.device_count()))]
    if name == "auto":
        return torch.device("cuda" if "cuda" in present else "cpu")
    if torch.backends.mps.is_available():
        present.append("mps")
    if name not in present:
        raise InputError(f"there is no device {name!r} here; choose from auto, {', '.join(present)}")
    return torch.device(name)


def fast_dtype(device: torch.device) -> torch.dtype:
    """A 16-bit type where the hardware computes in one, since emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    if device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16"):
        return torch.bfloat16
    return torch.float32


class Batcher:
    """Runs a network over inputs in batches, which it halves for good whenever the GPU runs out of memory."""

    def __init__(self, size: int) -> None:
        self.size = size

    def map(self, run: Callable[[Sequence[_Input]], _Output], inputs: Sequence[_Input]) -> list[_Output]:
        """What `run` returns for each batch, in order. Raises `InputError` if one input does not fit."""
        outputs = []
        while len(inputs):
            batch = inputs[: self.size]
            try:
                outputs.append(run(batch))
                inputs = inputs[len(batch) :]
            except torch.OutOfMemoryError:
                if len(batch) == 1:
                    raise InputError(
                        "the GPU has too little free memory for one image; free some, or use --device cpu"
                    ) from None
                self.size = len(batch) // 2
                logger.info("the GPU ran out of memory; going on in batches of %d", self.size)
        return outputs
