"""From pixels to metres on flat ground, by the homography through four reference points."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tracklace.analysis.answers.speeds import speeds
from tracklace.analysis.trajectories import Trajectories
from tracklace.arrays import Floats
from tracklace.settings.report import ReferencePoint

_MAX_DEPTH_RATIO = 10.0  # this far beyond the furthest reference point, a pixel covers 100 times the ground


def to_metres(pixels: Floats, references: Sequence[ReferencePoint]) -> Floats:
    """(n, 2) places on the ground; NaN near or beyond the horizon, where a pixel says nothing of place."""
    in_picture = np.array([point.pixel for point in references])
    on_ground = np.array([point.metres for point in references])
    origin = on_ground[0]  # map coordinates run into the millions
    homography = _from_basis(on_ground - origin) @ np.linalg.inv(_from_basis(in_picture))

    # The third coordinate is inverse depth, up to a factor: positive on the ground, and 0 on the horizon.
    furthest = (in_picture @ homography[2, :2] + homography[2, 2]).min()
    inverse_depth = pixels @ homography[2, :2] + homography[2, 2]
    inverse_depth[inverse_depth < furthest / _MAX_DEPTH_RATIO] = np.nan
    metres: Floats = (pixels @ homography[:2, :2].T + homography[:2, 2]) / inverse_depth[:, None] + origin
    return metres


def positions(paths: Trajectories, metres: Floats) -> pd.DataFrame:
    """`tables.POSITIONS` without `sequence`: one row for each box."""
    return paths.identify(np.arange(len(metres))).assign(
        x_metres=metres[:, 0],
        y_metres=metres[:, 1],
        metres_per_second=speeds(paths, metres),
    )


def _from_basis(corners: Floats) -> Floats:
    """The homography that takes the three unit vectors and (1, 1, 1) to four points."""
    homogeneous = np.vstack([corners.T, np.ones(4)])
    homography: Floats = homogeneous[:, :3] * np.linalg.solve(homogeneous[:, :3], homogeneous[:, 3])
    return homography
