"""Oriented boxes, as four corners and as a centre, a size and an angle that is clockwise on screen."""

import numpy as np

from tracklace.arrays import Floats

_UNIT_SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2
_SLACK = 0.01  # of the diagonal, for rounded coordinates


def corners_of(centre: Floats, size: Floats, degrees: float) -> Floats:
    """(4, 2) the corners of a box that is turned about its centre."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    corners: Floats = centre + (_UNIT_SQUARE * size) @ np.array([[cos, sin], [-sin, cos]])
    return corners


def as_oriented_box(points: Floats) -> tuple[Floats, Floats, float] | None:
    """The centre, size and degrees, from 0 to 180, of an (n, 2) polygon that is a rectangle; else None."""
    if len(points) != 4:
        return None
    centre, sides = points.mean(axis=0), np.diff(points[:3], axis=0)
    radius = np.linalg.norm(
        points - centre, axis=1
    )  # all equal in a rectangle, and in no other quadrilateral
    if np.ptp(radius) > 2 * _SLACK * radius.max():
        return None
    return (
        centre,
        np.linalg.norm(sides, axis=1),
        float(np.degrees(np.arctan2(sides[0, 1], sides[0, 0])) % 180),
    )
