"""The edges of a grey picture, which stay in place under any change of light."""

import cv2
import numpy as np

from tracklace.arrays import Floats, Ints


def detail(grey: Floats) -> Floats:
    """The picture less its local mean: large only beside a sharp edge."""
    return np.asarray(grey - cv2.blur(grey, (3, 3)))


def correlation(first: Floats, second: Floats) -> Floats:
    """The size of two `detail`s' correlation in the window around each pixel, from 0 to 1."""
    shared, power, other = (cv2.blur(each, (5, 5)) for each in (first * second, first**2, second**2))
    return np.asarray(np.abs(shared) / np.sqrt(np.maximum(power * other, 1e-20)))


def strongest_in_cells(strength: Floats, height: int, width: int, least: float) -> tuple[Ints, Ints]:
    """The y and x of the strongest pixel in each whole cell of that size, where it is above `least`."""
    rows, columns = strength.shape[0] // height, strength.shape[1] // width
    blocks = strength[: rows * height, : columns * width].reshape(rows, height, columns, width).swapaxes(1, 2)
    cells = blocks.reshape(rows, columns, height * width)
    row, column = np.nonzero(cells.max(axis=2) > least)
    y, x = np.divmod(cells.argmax(axis=2)[row, column], width)
    return row * height + y, column * width + x
