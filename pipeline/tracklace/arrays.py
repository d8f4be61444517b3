"""Names for the types of array."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
Image = NDArray[np.uint8]  # (height, width, 3), RGB, upright
