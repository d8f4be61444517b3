"""How many decimals a figure needs, at any scale from a motorway to a microscope."""

import numpy as np
from numpy.typing import ArrayLike


def decimals(values: ArrayLike, least: int, digits: int = 2) -> int:
    """Enough to show the median size to so many significant digits. Zeros and NaN play no part."""
    sizes = np.abs(np.ravel(values))
    usual = np.median(sizes[sizes > 0]) if (sizes > 0).any() else np.inf
    shown = float(f"{usual:.{digits}g}")  # 0.0999 shows as 0.10
    return int(max(least, digits - 1 - np.floor(np.log10(shown))))
