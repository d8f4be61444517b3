import numpy as np
import pytest


def filmed(ground):
    """A pinhole camera 5 m up, looking level along y: its horizon is pixel row 100."""
    x, y = np.asarray(ground, float).T
    return np.stack([500 + 800 * x / y, 100 + 800 * 5 / y], axis=1)


def references(origin=(0, 0)):
    ground = np.array([[-4, 10], [4, 10], [4, 30], [-4, 30]])
    pairs = zip(filmed(ground).tolist(), (ground + origin).tolist(), strict=True)
    return [{"pixel": pixel, "metres": metres} for pixel, metres in pairs]


@pytest.mark.parametrize("origin", [(0, 0), (691_000, 5_335_000)])
def test_places_and_speeds_are_in_metres_despite_perspective(ask, origin):
    ground = np.linspace([-3, 10], [9, 26], 101)
    tables = ask(filmed(ground), reference_points=references(origin))
    positions, summary = tables["positions"], tables["summary"].squeeze()
    np.testing.assert_allclose(positions[["x_metres", "y_metres"]].to_numpy() - origin, ground, atol=1e-3)
    np.testing.assert_allclose(positions["metres_per_second"], 2, atol=1e-3)
    assert (summary["path_metres"], summary["metres_per_second"]) == pytest.approx((20, 2), abs=1e-3)


def test_speed_follows_a_stop(ask):
    ground = np.concatenate([np.linspace([-3, 10], [3, 10], 21), np.tile([3, 10], (20, 1))])
    speed = ask(filmed(ground), reference_points=references())["positions"]["metres_per_second"]
    assert (speed[5], speed[35]) == pytest.approx((3, 0), abs=1e-3)


def test_near_and_beyond_the_horizon_nothing_is_placed(ask, walk):
    into_the_sky, on_the_ground = walk((500, 300), (500, 50)), walk((400, 300), (500, 300))
    tables = ask(into_the_sky, on_the_ground, reference_points=references())
    placed = tables["positions"].query("track_id == 1")["y_metres"].notna()
    assert placed.tolist() == (into_the_sky[:, 1] > 100 + 800 * 5 / 300).tolist()
    assert tables["summary"]["path_metres"].tolist() == pytest.approx([np.nan, 2.5], nan_ok=True)
