"""A pinhole camera: where it is in each frame, the boxes that it sees and the warps between its frames."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.random import Generator

from tracklace.arrays import Floats, Ints
from tracklace.frames import Camera
from tracklace.kernels.compiler import kernel
from tracklace.training.simulator.bodies import Bodies
from tracklace.training.simulator.chance import log_uniform, pick, sway

IMAGE_SIZES = {(1920, 1080): 5.0, (1280, 720): 3.0, (768, 576): 1.0, (640, 480): 1.0, (1080, 1080): 0.3}

# Outlines of a body of unit extent, as (points, 3).
CUBOID = np.array([(x, y, z) for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (0.0, 1.0)])
CYLINDER = np.array([(np.cos(a) / 2, np.sin(a) / 2, z) for a in np.arange(8) * np.pi / 4 for z in (0.0, 1.0)])


@dataclass(frozen=True)
class Lens:
    """The camera in every frame."""

    position: Floats  # (frames, 3)
    yaw: Floats  # (frames,) radians from the x axis to the line of sight
    dip: Floats  # (frames,) radians below the horizon
    focal: Floats  # (frames,) pixels
    size: tuple[int, int]
    backdrop: float  # distance of the background that an estimate of camera motion locks on to

    @classmethod
    def watching(
        cls, rng: Generator, frame_count: int, width: float, dip: float, height: float = 0.0
    ) -> Self:
        """A still camera that looks along y at a point `height` above the origin, where it sees `width`."""
        size = pick(rng, IMAGE_SIZES)
        distance = width * log_uniform(rng, 0.8, 2.2)
        position = (0.0, -distance * np.cos(dip), height + distance * np.sin(dip))
        ones = np.ones(frame_count)
        focal = size[0] * distance / width
        return cls(np.outer(ones, position), ones * np.pi / 2, ones * dip, ones * focal, size, distance)

    def operated(self, rng: Generator, time: Floats, chance: float) -> Self:
        """With this chance, somebody holds the camera: it pans, and may zoom, shake and travel too."""
        if rng.random() >= chance:
            return self
        view = self.size[0] / self.focal  # about the field of view, in radians
        pan, period = log_uniform(rng, 0.02, 0.25) * view, log_uniform(rng, 4, 20)
        zoom = rng.choice([0, 0, 0.05, 0.2]) * sway(rng, time, log_uniform(rng, 5, 20))
        travel = rng.choice([0, 0, 0.03, 0.1]) * self.backdrop * sway(rng, time, log_uniform(rng, 6, 25))
        moved = replace(
            self,
            position=self.position + np.outer(travel, [rng.normal(), rng.normal(0, 0.5), 0]),
            yaw=self.yaw + pan * sway(rng, time, period),
            dip=self.dip + pan / 6 * sway(rng, time, period),
            focal=self.focal * np.exp(zoom),
        )
        return moved.shaken(rng, time, log_uniform(rng, 0.0003, 0.006)) if rng.random() < 0.6 else moved

    def shaken(self, rng: Generator, time: Floats, amount: float) -> Self:
        """Trembling by `amount` of the image's width."""
        angle, period = amount * self.size[0] / self.focal, log_uniform(rng, 0.3, 1.2)
        return replace(
            self,
            yaw=self.yaw + angle * sway(rng, time, period),
            dip=self.dip + angle * sway(rng, time, period),
        )

    def axes(self) -> Floats:
        """(frames, 3, 3) unit vectors to the image's right, to its bottom and along the line of sight."""
        cos_yaw, sin_yaw, cos_dip = np.cos(self.yaw), np.sin(self.yaw), np.cos(self.dip)
        right = np.stack([sin_yaw, -cos_yaw, np.zeros_like(cos_yaw)], axis=1)
        ahead = np.stack([cos_yaw * cos_dip, sin_yaw * cos_dip, -np.sin(self.dip)], axis=1)
        return np.stack([right, np.cross(ahead, right), ahead], axis=1)

    def project(self, bodies: Bodies, outline: Floats) -> tuple[Floats, Floats]:
        """The (n, 4) box and (n,) depth of each body. What is behind the camera gets an empty box."""
        frame = np.ascontiguousarray(bodies.frame)  # one compiled signature
        boxes, depth = _project(
            frame, bodies.position, bodies.heading, bodies.extent, outline, self.position, self.axes()
        )
        boxes *= self.focal[bodies.frame, None]
        boxes[:, :2] += np.array(self.size) / 2
        return boxes, depth

    def camera(self, rng: Generator) -> Camera:
        """The similarity that best follows the backdrop between frames, a little off as estimates are."""
        camera = Camera.still(len(self.yaw))
        if not np.ptp(np.column_stack([self.position, self.yaw, self.dip, self.focal]), axis=0).any():
            return camera
        axes, (width, height) = self.axes(), self.size
        after = np.array([complex(x * width, y * height) for x in (-0.3, 0.3) for y in (-0.3, 0.3)])
        slopes = after / self.focal[1:, None]
        rays = np.stack([slopes.real, slopes.imag, np.ones(slopes.shape)], axis=-1) @ axes[1:]
        seen = (np.diff(self.position, axis=0)[:, None] + self.backdrop * rays) @ axes[:-1].transpose(0, 2, 1)
        before = (seen[..., 0] + 1j * seen[..., 1]) / seen[..., 2] * self.focal[:-1, None]
        middle = before.mean(axis=1)
        spread = before - middle[:, None]
        turn = (spread.conj() * after).sum(axis=1) / (np.abs(spread) ** 2).sum(axis=1)
        error = rng.standard_normal(len(turn)) + 1j * rng.standard_normal(len(turn))
        centre = complex(width, height) / 2
        shift = (
            centre - turn * (middle + centre) + error * (log_uniform(rng, 0.05, 0.5) + 0.03 * np.abs(middle))
        )
        camera.warp[1:, 0] = np.column_stack([turn.real, -turn.imag, shift.real])
        camera.warp[1:, 1] = np.column_stack([turn.imag, turn.real, shift.imag])
        return camera


@kernel
def _project(
    frame: Ints, position: Floats, heading: Floats, extent: Floats, outline: Floats, eye: Floats, axes: Floats
) -> tuple[Floats, Floats]:
    """Boxes for a focal length of 1 and a centre at 0, and depths."""
    boxes = np.zeros((len(frame), 4), np.float32)
    depths = np.zeros(len(frame), np.float32)
    for row, k in enumerate(frame):
        cos, sin = np.cos(heading[row]), np.sin(heading[row])
        left = top = nearest = np.inf
        right = bottom = -np.inf
        for point in range(len(outline)):
            along, across = outline[point, 0] * extent[row, 0], outline[point, 1] * extent[row, 1]
            x = position[row, 0] - eye[k, 0] + along * cos - across * sin
            y = position[row, 1] - eye[k, 1] + along * sin + across * cos
            z = position[row, 2] - eye[k, 2] + outline[point, 2] * extent[row, 2]
            depth = axes[k, 2, 0] * x + axes[k, 2, 1] * y + axes[k, 2, 2] * z
            u = (axes[k, 0, 0] * x + axes[k, 0, 1] * y + axes[k, 0, 2] * z) / depth
            v = (axes[k, 1, 0] * x + axes[k, 1, 1] * y + axes[k, 1, 2] * z) / depth
            left, right, top, bottom = min(left, u), max(right, u), min(top, v), max(bottom, v)
            nearest = min(nearest, depth)
            depths[row] += depth / len(outline)
        if nearest > 0.7 * extent[row, 2]:  # any closer and it would fill the image several times
            boxes[row, 0], boxes[row, 1], boxes[row, 2], boxes[row, 3] = left, top, right - left, bottom - top
    return boxes, depths
