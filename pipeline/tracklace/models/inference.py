"""Running the parts of the default model."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from tracklace.arrays import Floats
from tracklace.models.algebra import Algebra
from tracklace.models.compiled import CompiledAlgebra
from tracklace.models.files import MisfitError, misfit, read_model
from tracklace.models.shipped import USE_MPN_WEIGHTS, weights_path
from tracklace.settings import Settings

_Network = TypeVar("_Network")

BATCH_ROWS = 1024  # a batch's activations stay in the processor's cache
_LARGEST_EXPONENT = 80  # of e, that a float32 holds


def shared_model(settings: Settings) -> str:
    """The `mpn` weights whose triage and box refinement serve the chosen matcher."""
    return settings.classify.model if settings.classify.matcher in USE_MPN_WEIGHTS else "default"


def loaded(make: Callable[[Algebra], _Network], model: str, part: str) -> _Network:
    """One part of an `mpn` model, read again only when its file changes."""
    path = weights_path("mpn", model)
    network: _Network = _read(make, path.absolute(), path.stat().st_mtime_ns, part)
    return network


@lru_cache(maxsize=12)
def _read(make: Callable[[Algebra], object], path: Path, _modified: int, part: str) -> Any:
    try:
        return make(CompiledAlgebra(read_model(path, "mpn")) / part)
    except MisfitError as error:
        raise misfit(path, "mpn") from error


def batches(count: int) -> list[slice]:
    """The runs of rows to give a network at a time; at least one, even of no rows."""
    return [slice(start, start + BATCH_ROWS) for start in range(0, max(count, 1), BATCH_ROWS)]


def sigmoid(log_odds: Floats) -> Floats:
    """Probabilities from log-odds."""
    probability: Floats = 1 / (1 + np.exp(np.minimum(-log_odds, _LARGEST_EXPONENT)))
    return probability
