"""Running the parts of the default model."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TypeVar, cast

import torch
from torch import Tensor, nn

from tracklace.arrays import Floats
from tracklace.models import USE_MPN_WEIGHTS, weights_path
from tracklace.settings import Settings
from tracklace.training import checkpoints

_Network = TypeVar("_Network", bound=nn.Module)

BATCH_ROWS = 2048  # a batch's activations stay in the processor's cache


def shared_model(settings: Settings) -> str:
    """The `mpn` weights whose triage and box refinement serve the chosen matcher."""
    return settings.classify.model if settings.classify.matcher in USE_MPN_WEIGHTS else "default"


def loaded(make: Callable[[], _Network], model: str, part: str) -> _Network:
    """One part of an `mpn` model, read again only when its file changes."""
    path = weights_path("mpn", model)
    return cast(_Network, _read(make, path.absolute(), path.stat().st_mtime_ns, part))


@lru_cache(maxsize=12)
def _read(make: Callable[[], nn.Module], path: Path, _modified: int, part: str) -> nn.Module:
    network = make()
    checkpoints.load(network, path, "mpn", part)
    return network


@contextmanager
def inference() -> Iterator[None]:
    """No gradients, and one thread: more cost time at these sizes, and could change the last bits."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.inference_mode():
            yield
    finally:
        torch.set_num_threads(threads)


def predict(network: nn.Module, *inputs: Floats) -> Tensor:
    """The network's output for each row of its inputs."""
    with inference():
        batches = zip(*(torch.split(torch.from_numpy(rows), BATCH_ROWS) for rows in inputs), strict=True)
        return torch.cat([network(*batch) for batch in batches])
