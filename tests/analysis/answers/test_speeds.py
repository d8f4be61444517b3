import numpy as np
import pytest

GATE = {"gate": [[500, 100], [500, 300]]}
TEN_PIXELS_A_METRE = [
    {"pixel": [10 * x, 10 * y], "metres": [x, y]} for x, y in [(10, 10), (90, 10), (90, 50), (10, 50)]
]


def at(pixels_per_second):
    x = 501 + np.arange(-8, 8) * pixels_per_second / 10
    return np.stack([x, np.full(len(x), 200)], axis=1)


@pytest.mark.parametrize(
    ("settings", "unit", "factor"),
    [
        ({}, "px/s", 10),
        ({"reference_points": TEN_PIXELS_A_METRE}, "km/h", 3.6),
        ({"reference_points": TEN_PIXELS_A_METRE, "speed_unit": "mph"}, "mph", 2.23694),
    ],
)
def test_speeds_have_their_85th_percentile_by_class_and_together(ask, settings, unit, factor):
    paths = [at(10 * metres_per_second) for metres_per_second in (30, 10, 20, 40, 5)]
    speeds = ask(*paths, labels=["car"] * 4 + ["bike"], lines=GATE, **settings)["line_speeds"]
    assert speeds["label"].fillna("all").tolist() == ["bike", "car", "all"]
    assert (speeds["measured"].tolist(), set(speeds["unit"])) == ([1, 4, 5], {unit})
    # Among n speeds in order, the 85th percentile lies at position 0.85 (n - 1).
    expected = [[5, 5, 5, 5], [25, 25, 35.5, 40], [21, 20, 34, 40]]
    np.testing.assert_allclose(
        speeds[["mean", "median", "percentile_85", "max"]] / factor, expected, rtol=1e-4
    )


def test_the_speed_is_that_at_the_line_and_not_over_the_track(ask):
    waits_first = np.concatenate([np.tile(at(200)[0], (50, 1)), at(200)])
    crossing = ask(waits_first, lines=GATE, reference_points=TEN_PIXELS_A_METRE)["crossings"].squeeze()
    assert (crossing["pixels_per_second"], crossing["metres_per_second"]) == pytest.approx((200, 20))
