"""The light in which a frame shows its background.

The backgrounds of one view mostly span a space of low rank: a still image times a few smooth gain fields,
plus an offset. A frame's place in that space is found by robust regression, to which objects are outliers.
Where a lamp, a window or a shadow is too local for that, the gain is read off the picture place by place.
As in Retinex, light is what changes without making new sharp edges.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, cast

import cv2
import numpy as np
from scipy.ndimage import distance_transform_edt

from tracklace.arrays import Flags, Floats, Image
from tracklace.vision.detect.background.blobs import square
from tracklace.vision.detect.background.nudges import Edges
from tracklace.vision.edges import correlation, detail

THUMBNAIL = (48, 36)  # lighting is fitted at this size, where sensor noise has averaged out
GAIN_DEGREE = 3  # follows dusk or a wide cloud, and is too stiff to follow an object
REWEIGHTINGS = 4
MIN_NOISE = 3.0  # grey levels; compression alone moves a still pixel by this much
DIM_LEVEL = 100  # where the picture's brightest level is lower, `MIN_NOISE` falls with it,
DIM_NOISE_SHARE = 0.5  # down to this share
PATCH_LEVELS = 12  # by which a patch differs all over; less makes no blob
# The side of the square, in a thumbnail's cells, of which light fills over half and an object does not.
MIN_WINDOW, MAX_WINDOW, WINDOW_RATIO = 5, 97, 1.75  # the last is to the root of an object's area
GAIN_STEPS = 50  # to a factor of e, for a median in 8 bits
LOCAL_PENALTY = 3.0  # on the residual of so free a fit, which would else explain away a slow pan
BLACK_LEVELS = 8  # added before taking a ratio, which would else be noise in the dark
SHARP_STEP = 0.025  # the change in `Thumbnail.detail` beside a sharp step of 15%; a penumbra gives less
SHARP_FACTOR = 6.0  # times the median of such differences, which is noise
OLD_EDGE_CORRELATION = 0.8  # from which an edge is one of the background's, such as a window's frame


def _gain_fields() -> Floats:
    """(fields, thumbnail pixels) polynomials over the image."""
    x, y = np.meshgrid(*(np.linspace(-1, 1, side) for side in THUMBNAIL))
    powers = [(i, j) for i in range(GAIN_DEGREE + 1) for j in range(GAIN_DEGREE + 1 - i)]
    return np.stack([(x**i * y**j).ravel() for i, j in powers])


_FIELDS = _gain_fields()


class Thumbnail:
    """An image at the sizes at which its light is judged."""

    def __init__(self, image: Image | Floats) -> None:
        self._large = cv2.resize(image, (8 * THUMBNAIL[0], 8 * THUMBNAIL[1]))  # whole factors average faster
        self.colours: Floats = np.ascontiguousarray(_shrunk(self._large, 8).reshape(-1, 3).T, float)

    @cached_property
    def grey(self) -> Floats:
        """At four times the size, where a soft edge can be told from a sharp one; above 0."""
        grey = cv2.cvtColor(_shrunk(self._large, 2), cv2.COLOR_RGB2GRAY)
        return np.asarray(grey.clip(min=0) + np.float32(BLACK_LEVELS))

    @cached_property
    def detail(self) -> Floats:
        """That of the logarithm of `grey`, which no gain changes."""
        return detail(np.log(self.grey))

    def is_like(self, other: Self, levels: float, share: float) -> bool:
        """Whether under this share differs by so many `levels`, and no patch is in another light."""
        difference = np.abs(self.colours - other.colours)
        return bool(np.mean(difference > levels) < share) and not _has_light_patch(
            difference.mean(axis=0), self, other
        )


@dataclass(frozen=True)
class Lighting:
    """The gain field and offset that map one image's colours to another's."""

    gain: Floats  # (thumbnail height, thumbnail width, 3)
    offset: Floats  # (3,)
    residual: float  # the median difference that remains, in grey levels
    min_noise: float  # grey levels, in the image that is mapped to
    is_local: bool = False  # if so, the gain may have steps, whose place is known only to a cell or two

    @classmethod
    def between(cls, still: Thumbnail, seen: Thumbnail, window: int = MIN_WINDOW) -> Self:
        """The smooth fit; or a local one, if that leaves a patch which is no object."""
        gain, offset, distance = _smooth_fit(still.colours, seen.colours)
        min_noise = MIN_NOISE * float(np.clip(seen.colours.max() / DIM_LEVEL, DIM_NOISE_SHARE, 1))
        smooth = cls(_as_picture(gain), offset, _median(distance).item(), min_noise)
        if not _has_light_patch(distance, still, seen, window):
            return smooth
        ratio = _as_picture(np.log((seen.colours + 1) / (still.colours.clip(min=0) + 1)))
        nearest = distance_transform_edt(_objects(still, seen), return_distances=False, return_indices=True)
        steps = np.rint(GAIN_STEPS * ratio[tuple(nearest)] + 128).clip(0, 255).astype(np.uint8)
        gain = np.exp((cv2.medianBlur(steps, window).astype(np.float32) - 128) / GAIN_STEPS)
        distance = np.abs(seen.colours - still.colours * gain.reshape(-1, 3).T).mean(axis=0)
        residual = min(smooth.residual, LOCAL_PENALTY * _median(distance).item())
        return cls(gain, np.zeros(3), residual, min_noise, is_local=True)

    def apply(self, still: Image | Floats) -> Image:
        """The full-size image under this lighting."""
        lit = cv2.resize(self.gain, still.shape[1::-1])
        lit *= still
        lit += np.tile(self.offset.astype(np.float32), (still.shape[1], 1))  # by rows is several times faster
        return cast(Image, cv2.convertScaleAbs(cv2.threshold(lit, 0, 0, cv2.THRESH_TOZERO, lit)[1]))

    def extremes(self, still: Image | Floats) -> list[Image]:
        """The image at its darkest and its lightest under this lighting; just one where that is certain."""
        if not self.is_local:
            return [self.apply(still)]
        gains = (extreme(self.gain, square(MIN_WINDOW - 1)) for extreme in (cv2.erode, cv2.dilate))
        return [replace(self, gain=gain).apply(still) for gain in gains]

    def at(self, still: Floats, edges: Edges) -> Floats:
        """The patches of the image under this lighting, for far less than `apply` costs."""
        row, column = edges.y * THUMBNAIL[1] // still.shape[0], edges.x * THUMBNAIL[0] // still.shape[1]
        return np.asarray(edges.patches(still) * self.gain[row, column] + self.offset).clip(0, 255)


def light_window(area_share: float) -> int:
    """The `window` that spares objects with this share of the picture, however blurred they are."""
    side = np.ceil(WINDOW_RATIO * np.sqrt(area_share * np.prod(THUMBNAIL)))
    return int(np.clip(side, MIN_WINDOW, MAX_WINDOW)) | 1


def _smooth_fit(still: Floats, seen: Floats) -> tuple[Floats, Floats, Floats]:
    """The gain, the offset and each pixel's remaining distance, by iteratively reweighted least squares."""
    basis = np.ones((3, len(_FIELDS) + 1, still.shape[1]))  # the last row is for the offset
    np.multiply(still[:, None] / 255, _FIELDS, out=basis[:, :-1])
    ridge = 1e-3 * np.eye(basis.shape[1])  # on a blank wall, gain and offset are the same thing
    change = seen - still
    # A pixel starts as an inlier if it follows the usual offset or the usual gain.
    shifted = change - _median(change)
    scaled = seen - still * _median((seen + 1) / (still.clip(min=0) + 1))
    distance = np.abs([shifted, scaled]).mean(axis=1).min(axis=0)
    for _ in range(REWEIGHTINGS):
        weighted = basis * (1 / (1 + (distance / (3 * _median(distance) + 1)) ** 2) ** 2)  # Geman-McClure
        amounts = np.linalg.solve(weighted @ basis.swapaxes(1, 2) + ridge, weighted @ change[:, :, None])
        distance = np.abs(change - (amounts.swapaxes(1, 2) @ basis)[:, 0]).mean(axis=0)
    return 1 + amounts[:, :-1, 0] @ _FIELDS / 255, amounts[:, -1, 0], distance


def _objects(still: Thumbnail, seen: Thumbnail) -> Flags:
    """The thumbnail's cells within the convex hull of a sharp edge that only one of the images has."""
    old, new = still.detail, seen.detail
    step = np.abs(new - old)
    levels = step * np.minimum(still.grey, seen.grey)
    noise = _median(levels[::5, ::5].ravel()).item()
    is_sharp = (step > SHARP_STEP) & (levels > max(MIN_NOISE, SHARP_FACTOR * noise))
    edges = is_sharp & (correlation(old, new) < OLD_EDGE_CORRELATION)
    hulls = cv2.dilate(edges.view(np.uint8), square(2))
    for outline in cv2.findContours(hulls, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        cv2.fillConvexPoly(hulls, cv2.convexHull(outline), 1)
    return np.asarray(_shrunk(255 * hulls, 4) > 0)


def _has_light_patch(distance: Floats, still: Thumbnail, seen: Thumbnail, window: int = MIN_WINDOW) -> bool:
    """Whether the images' `distance`, in grey levels at each pixel, has a patch that is no object."""
    differs = (distance > PATCH_LEVELS).view(np.uint8).reshape(THUMBNAIL[::-1])
    patches = cv2.erode(differs, square(window // 2), borderValue=(0,)) > 0
    return bool(patches.any() and (patches & ~_objects(still, seen)).any())


def _shrunk(image: Image | Floats, factor: int) -> Floats:
    return np.asarray(cv2.resize(image, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA))


def _as_picture(colours: Floats) -> Floats:
    return np.ascontiguousarray(colours.T.reshape(*THUMBNAIL[::-1], 3), np.float32)


def _median(values: Floats) -> Floats:
    """Along the last axis, which stays. A vectorised sort is several times faster than `np.median`."""
    ordered, count = np.sort(values), values.shape[-1]
    return cast(Floats, (ordered[..., (count - 1) // 2, None] + ordered[..., count // 2, None]) / 2)
