import numpy as np
import pandas as pd
import pytest

from tracklace.refinement.heading import with_headings


def walk(heading, speed, track_id=1):
    """An animal of 100 pixels that faces `heading` degrees, and moves `speed` pixels a frame that way."""
    heading, speed = np.broadcast_arrays(np.asarray(heading, float), speed)
    place = np.cumsum(speed * np.exp(1j * np.radians(heading)))
    measures = {"centroid_x": place.real, "centroid_y": place.imag, "axis_degrees": heading % 180}
    return pd.DataFrame(
        {"frame": np.arange(len(place)), "track_id": track_id, "area_pixels": 100, **measures}
    )


@pytest.mark.parametrize(
    ("heading", "speed"),
    [
        (270, [0] * 50 + [2] * 20 + [0] * 50),
        (200, [2] * 40 + [-1] * 25 + [2] * 40),
        ([10] * 20 + [*range(10, 190, 15)] + [190] * 20, [2] * 20 + [0] * 32),
        ([30] * 40 + [210] * 40, 2),
    ],
    ids=["at rest", "backing up", "turning on the spot", "turning between two frames"],
)
def test_the_head_is_the_end_that_mostly_leads(heading, speed):
    found = with_headings(walk(heading, speed)).heading_degrees
    assert np.sum(~np.isclose(found, heading)) <= (np.ndim(speed) == 0)


def test_tracks_do_not_affect_each_other_and_filled_rows_have_no_heading():
    tracks = pd.concat([walk([0] * 30, 3), walk([180] * 30, 0.1, track_id=2)]).sort_values("frame")
    tracks.loc[tracks.frame == 7, ["centroid_x", "centroid_y", "axis_degrees"]] = np.nan
    expected = np.where(tracks.frame == 7, np.nan, 180 * (tracks.track_id - 1))
    np.testing.assert_array_equal(with_headings(tracks).heading_degrees, expected)


def test_the_users_own_headings_stay_and_no_tracks_have_none():
    tracks = walk([0] * 5, 3)
    assert set(with_headings(tracks.assign(heading_degrees="north")).heading_degrees) == {"north"}
    assert with_headings(tracks[:0]).heading_degrees.empty
