"""Random crops and flips of training examples. A crop also costs less than the whole picture."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from tracklace.arrays import Floats
from tracklace.training.detector.examples import Example
from tracklace.vision.detect.focus import MIN_SIDE
from tracklace.vision.detect.hub.input import Layout
from tracklace.vision.detect.predictor import STRIDE

SIDES = 3  # lengths of a crop along each axis; each new shape costs a device some planning
MIN_VISIBLE_SHARE = 0.25  # of a box's area, for it to count in a crop


def augmented(example: Example, may_crop: bool, rng: Generator) -> Example:
    """The example mirrored half of the time, and cropped about an object of each of its classes.

    Crops range from the whole picture to the least that `Focus` shows the detector.
    """
    picture, layout = example.picture, example.layout
    corners = example.boxes * np.tile(layout.canvas, 2)
    corners[:, 2:] += corners[:, :2]
    if rng.random() < 0.5:
        picture, corners[:, ::2] = picture[:, ::-1], layout.picture[0] - corners[:, 2::-2]
    area = (corners[:, 2:] - corners[:, :2]).prod(axis=1)
    if may_crop:
        held = corners[
            [rng.choice(np.flatnonzero(example.label == name)) for name in np.unique(example.label)]
        ]
        x, y = (_span_about(held[:, axis::2], length, rng) for axis, length in enumerate(layout.picture))
        picture, size = picture[y, x], (x.stop - x.start, y.stop - y.start)
        corners, layout = (corners - [x.start, y.start] * 2).clip(0, size * 2), Layout(size, size)
    boxes = np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]])
    kept = boxes[:, 2:].prod(axis=1) >= MIN_VISIBLE_SHARE * area
    boxes = (boxes[kept] / np.tile(layout.canvas, 2)).astype(np.float32)
    return replace(example, picture=picture, layout=layout, label=example.label[kept], boxes=boxes)


def _span_about(ends: Floats, length: int, rng: Generator) -> slice:
    """A random span of an axis of this length that holds all the `ends`."""
    first, last = max(int(ends.min()), 0), min(int(np.ceil(ends.max())), length)
    sides = np.linspace(min(MIN_SIDE, length), length, SIDES).astype(int) // STRIDE * STRIDE
    side = int(rng.choice(sides[sides >= last - first]))
    start = int(rng.integers(max(last - side, 0), min(first, length - side), endpoint=True))
    return slice(start, start + side)
