"""Pictures of a world of walkers, from a still camera."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.random import Generator

from tracklace.arrays import Floats, Image
from tracklace.training.simulator.lens import Lens
from tracklace.training.simulator.world import World

Colour = tuple[int, int, int]

OVERSAMPLING = 3  # for smooth edges, and motion of less than a pixel
SHIRTS = (
    (214, 48, 49),
    (9, 110, 215),
    (240, 170, 0),
    (0, 140, 100),
    (125, 70, 200),
    (235, 70, 150),
    (0, 165, 200),
)
TROUSERS = ((40, 50, 85), (50, 50, 56), (85, 60, 45))
SKINS = ((205, 145, 105), (125, 80, 52), (175, 115, 75))
HAIR, IRON = (45, 32, 26), (38, 72, 66)
POSTERS = ((238, 228, 205), (205, 110, 80), (95, 135, 165))
STONE, LAWN = (200, 194, 183), (118, 156, 92)
SLAB_METRES = 1.1
STRIDES_PER_SECOND = 0.9
DIMMING = 0.12  # of the light, as a cloud passes


def paint(rng: Generator, world: World, time: Floats) -> Iterator[Image]:
    """Each frame in turn. Labelled bodies are walkers, and scenery is an advertising column."""
    bodies, ground = world.bodies, _ground(rng, world.lens)
    boxes, depth = world.lens.project(bodies, world.outline)
    for frame, now in enumerate(time):
        image = ground.copy()
        rows = np.flatnonzero(bodies.frame == frame)
        for row in rows[np.argsort(-depth[rows])]:
            brush, track = _Brush(image, boxes[row] * OVERSAMPLING), int(bodies.track[row])
            if bodies.labelled[row]:
                _walker(brush, track, np.sin(2 * np.pi * STRIDES_PER_SECOND * now + 2 * track))
            else:
                _column(brush)
        light = 1 - DIMMING * np.sin(np.pi / 2 * now / time[-1]) ** 2
        yield cv2.convertScaleAbs(
            cv2.resize(image, world.lens.size, interpolation=cv2.INTER_AREA), alpha=light
        )


class _Brush:
    """Draws in the coordinates of one box: (0, 0) is its top left corner and (1, 1) the opposite one."""

    def __init__(self, image: Image, box: Floats) -> None:
        self.image, self.corner, self.size = image, box[:2], box[2:]

    def stroke(
        self, start: tuple[float, float], end: tuple[float, float], width: float, colour: Colour
    ) -> None:
        """A line with round ends, `width` box widths thick."""
        cv2.line(self.image, self._pixel(start), self._pixel(end), colour, round(width * self.size[0]))

    def band(self, top: float, bottom: float, radius: float, colour: Colour) -> None:
        """A stretch of an upright cylinder, seen from above."""
        axes = round(radius * self.size[0]), round(0.42 * radius * self.size[0])
        cv2.rectangle(
            self.image, self._pixel((0.5 - radius, top)), self._pixel((0.5 + radius, bottom)), colour, -1
        )
        for end in (top, bottom):
            cv2.ellipse(self.image, self._pixel((0.5, end)), axes, 0, 0, 360, colour, -1)

    def _pixel(self, point: tuple[float, float]) -> list[int]:
        return [round(value) for value in self.corner + self.size * point]


def _walker(brush: _Brush, track: int, swing: float) -> None:
    shirt, trousers, skin = (colours[track % len(colours)] for colours in (SHIRTS, TROUSERS, SKINS))
    sleeve = (shirt[0] * 4 // 5, shirt[1] * 4 // 5, shirt[2] * 4 // 5)
    for side in (-1, 1):
        foot = (0.5 + side * (0.08 + 0.22 * swing), 0.95 - 0.02 * max(side * swing, 0))
        brush.stroke((0.5 + 0.11 * side, 0.56), foot, 0.28, trousers)
        brush.stroke((0.5 + 0.26 * side, 0.27), (0.5 + 0.39 * side, 0.53 + 0.04 * side * swing), 0.2, sleeve)
    brush.stroke((0.5, 0.3), (0.5, 0.49), 0.6, shirt)
    brush.stroke((0.5, 0.08), (0.5, 0.09), 0.46, HAIR)
    brush.stroke((0.5, 0.125), (0.5, 0.135), 0.36, skin)


def _column(brush: _Brush) -> None:
    brush.band(0.8, 0.91, 0.5, IRON)
    for index, poster in enumerate(POSTERS):
        brush.band(0.58 - 0.2 * index, 0.8 - 0.2 * index, 0.48, poster)
    brush.band(0.1, 0.18, 0.5, IRON)
    brush.band(0.09, 0.09, 0.45, (62, 105, 96))


def _ground(rng: Generator, lens: Lens) -> Image:
    """Paving slabs, with a lawn behind them."""
    width, height = (side * OVERSAMPLING for side in lens.size)
    u, v = np.meshgrid(np.arange(width) - width / 2, np.arange(height) - height / 2)
    rays = np.dstack([u, v, np.full(u.shape, lens.focal[0] * OVERSAMPLING)]) @ lens.axes()[0]
    x, y, _ = np.moveaxis(lens.position[0] - rays * lens.position[0, 2] / rays[..., 2:], -1, 0)
    slab, within = np.divmod(np.stack([x + y, x - y]) / np.sqrt(2) / SLAB_METRES, 1)
    shade = rng.normal(1, 0.025, (64, 64))[tuple(slab.astype(int) % 64)] - 0.13 * (within.min(axis=0) < 0.04)
    grain = cv2.resize(
        rng.normal(0, 1, (height // 6, width // 6)), (width, height), interpolation=cv2.INTER_CUBIC
    )
    past_kerb = (y - 8.6 + 0.004 * x**2)[..., None]
    colour = np.where(past_kerb > -0.3, (222, 218, 210), (shade + 0.008 * grain)[..., None] * STONE)
    colour = np.where(past_kerb > 0, (1 + 0.035 * grain)[..., None] * LAWN, colour)
    return np.asarray(colour.clip(0, 255), np.uint8)
