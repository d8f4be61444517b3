"""Feature tables: kernels write them by name, and networks read them as matrices."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tracklace.arrays import Floats
from tracklace.kernels.compiler import inlined, kernel

Records = NDArray[Any]
Record = Any  # inside a kernel, a record's fields are its attributes

_LINEAR_BELOW = np.float32(0.1)


def features(*names: str, **shaped: int | tuple[int, ...]) -> np.dtype[np.void]:
    """A record of float32 fields: one number for each of `names`, an array for each of `shaped`."""
    return np.dtype(
        [*((name, "f4") for name in names), *((name, "f4", size) for name, size in shaped.items())]
    )


def width(record: np.dtype[np.void]) -> int:
    """How many numbers a record holds."""
    return record.itemsize // 4


def columns(record: np.dtype[np.void]) -> list[str]:
    """The name of each of its numbers, such as `speed` or `velocity[3]`."""
    return [
        f"{name}[{place}]" if record[name].shape else name
        for name in record.names or ()
        for place in range(width(record[name]))
    ]


def as_matrix(records: Records) -> Floats:
    """The same memory as (records, numbers)."""
    return records.view(np.float32).reshape(len(records), width(records.dtype))


def squashed(records: Records) -> Floats:
    """The matrix, changed in place: stretched near zero, and growing as a square root far from it.

    That keeps small residuals apart while large ones cannot swamp a network.
    """
    matrix = as_matrix(records)
    _squash(matrix.reshape(-1))
    return matrix


@inlined
def saturating(value: float, half: float) -> float:
    """Rises from 0 towards 1, and is one half at `half`."""
    return value / (value + half)


@kernel
def _squash(values: Floats) -> None:
    for i in range(len(values)):
        value = min(max(values[i], np.float32(-50)), np.float32(50))
        values[i] = value / np.sqrt(abs(value) + _LINEAR_BELOW)
