"""Camera motion measured between some of the frames, shared out over all of them."""

import numpy as np
from numpy.typing import NDArray

from tracklace.arrays import Floats, Ints

# (steps, 2) pairs (a, b): with pixels as complex numbers, a pan, zoom and roll is z -> a z + b.
Steps = NDArray[np.complex128]
STILL = (1 + 0j, 0j)


def warps_from_steps(count: int, frames: Ints, steps: Steps) -> Floats:
    """(count, 2, 3) warps, where step k leads from frame `rows[k]` to `rows[k + 1]` in equal parts."""
    a, b, parts = steps[:, 0], steps[:, 1], np.diff(frames)
    root = a ** (1 / parts)
    # Repeating z -> root z + c adds c (1 + root + root^2 + ...), which must come to b.
    series = np.divide(a - 1, root - 1, out=parts.astype(complex), where=np.abs(root - 1) > 1e-9)
    shift = b / series
    warp = np.tile(np.eye(2, 3), (count, 1, 1))
    if len(steps):
        entries = np.stack([root.real, 0.0 - root.imag, shift.real, root.imag, root.real, shift.imag], axis=1)
        warp[frames[0] + 1 : frames[-1] + 1] = np.repeat(entries, parts, axis=0).reshape(-1, 2, 3)
    return warp
