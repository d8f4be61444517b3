"""Scenes whose right answer is plain to see, at default settings."""

from typing import get_args

import numpy as np
import pandas as pd
import pytest

import tracklace
from tracklace.detections.scale import scaled
from tracklace.frames import Frames
from tracklace.scene import Scene
from tracklace.schema import BOX
from tracklace.settings.classify import MatcherName

every_matcher = pytest.mark.parametrize("matcher", get_args(MatcherName))


def boxes(truth, x, y, size, score=0.9, frame=None, jitter=0.015, **columns):
    """One object's detections, given its centres."""
    rng, x = np.random.default_rng(truth), np.asarray(x, float)
    size = np.broadcast_to(size, (len(x), 2)) * rng.normal(1, jitter, (len(x), 2))
    corner = np.column_stack(np.broadcast_arrays(x, y)) + size * rng.normal(-0.5, jitter, size.shape)
    return pd.DataFrame(np.hstack([corner, size]), columns=BOX).assign(
        frame=np.arange(len(x)) if frame is None else frame,
        score=np.minimum(rng.normal(score, 0.02 * (score < 0.99), len(x)), 0.99),
        truth=truth,
        **columns,
    )


def together(*objects):
    return pd.concat(objects, ignore_index=True)


def as_points(table):
    centre = {"x": table["left"] + table["width"] / 2, "y": table["top"] + table["height"] / 2}
    return table[["frame", "truth"]].assign(**centre)


def walkers(count=4, frames=150, first=0):
    t = np.arange(frames)
    return [boxes(first + k, 150 + 250 * k + 0.8 * t, 250 + 60 * k, (50, 120)) for k in range(count)]


def tracked(table, fps=30, matcher="mpn", **settings):
    settings["classify"] = {"matcher": matcher}
    return tracklace.track(table.drop(columns="truth"), fps, size=(1280, 720), settings=settings)


def assert_right(table, tracks, least_share=1.0):
    """One track for each object, which holds at least that share of its detections and no others."""
    found = tracks.dropna(subset="detection_id")
    shared = pd.crosstab(
        table["truth"].to_numpy()[found["detection_id"].to_numpy(int)], found["track_id"].values
    )
    given = table["truth"].value_counts()
    assert shared.shape == (len(given), len(given))
    assert np.count_nonzero(shared) == len(given)
    assert (shared.sum(axis=1) / given).min() >= least_share


def idf1(table, tracks):
    return tracklace.evaluate(tracks, table.rename(columns={"truth": "track_id"}))["IDF1"] / 100


def sure(table):
    """Scores near 1. They vary, as constant ones would be ignored."""
    return table.assign(score=0.999 - 1e-4 * (table["frame"] % 5))


@pytest.mark.parametrize(("seen", "lost", "speed"), [(6, 12, 6), (10, 20, 4)])
def test_a_lone_fish_that_is_mostly_lost_keeps_its_id(seen, lost, speed):
    t = np.arange(300)
    for seed in range(12):
        heading = np.exp(1j * np.random.default_rng(seed).normal(0, 0.5, len(t)).cumsum())
        place = 640 + 360j + speed * heading.cumsum()
        fish = boxes(0, place.real, place.imag, 40 + 100 * np.abs([heading.real, heading.imag]).T, 0.7)
        assert tracked(fish[t % (seen + lost) < seen], fps=8)["track_id"].nunique() == 1, seed


def test_a_sliver_that_its_own_track_steps_over_is_no_track():
    table = sure(together(*walkers()))
    sliver = (table["truth"] == 0) & (table["frame"] == 70)
    table.loc[sliver, ["width", "height"]] *= [0.2, 1.3]
    assert_right(table, tracked(table), least_share=0.99)


def test_a_lone_box_of_another_class_in_a_gap_stays():
    table = sure(together(*walkers(frames=40))).assign(label="person")
    table.loc[(table["truth"] == 0) & (table["frame"] == 20), ["label", "truth"]] = "dog", 9
    assert_right(table, tracked(table, fps=1))


@pytest.mark.parametrize("spell", [3, 25])
@pytest.mark.parametrize("cats", [0, 1])
def test_a_spell_under_another_label_does_not_double_an_object(spell, cats):
    table = together(*walkers())
    is_cat = (table["truth"] < cats) | (table["truth"] == 3) & table["frame"].between(60, 59 + spell)
    table["label"] = np.where(is_cat, "cat", "dog")
    assert_right(table, tracked(table))


@pytest.mark.parametrize("model", ["default", "simulated"])
def test_a_small_object_among_surer_and_larger_ones_keeps_all_its_boxes(model):
    t = np.arange(150)
    large = (boxes(k, 200 + 300 * k + 0.6 * t, 800, (40, 100)) for k in range(5))
    table = together(*large, boxes(5, 100 + 4 * t, 40, 20, 0.8), boxes(6, 900 - 4 * t, 170, 20, 0.8))
    settings = {"classify": {"model": model}}
    assert_right(table, tracklace.track(table.drop(columns="truth"), 30, settings=settings))


def test_timestamps_that_all_but_coincide_lose_nothing():
    table = together(*walkers()).query("frame % 10 != 5")
    table["time"] = table["frame"] // 2 + table["frame"] % 2 * 1e-8
    assert_right(table, tracked(table, fps=None))


def test_a_dart_keeps_its_id_where_no_animal_comes_or_goes():
    t = np.arange(120)
    fish = [boxes(k, 150 + 2 * t, 100 + 130 * k, (40, 12)) for k in range(1, 5)]
    table = together(*fish, boxes(0, 150 + 2 * t, 100 + 40 * (t >= 60), (40, 12)))
    assert_right(table, tracked(table))


def test_animals_that_hop_many_times_their_size():
    rng = np.random.default_rng(0)
    hops = (rng.normal(0, 40, (5, 2, 300)) * (rng.random((5, 1, 300)) < 0.03)).cumsum(axis=2)
    table = together(*(boxes(k, 600 * k + x, 360 + y, 20) for k, (x, y) in enumerate(hops)))
    assert_right(table, tracklace.track(table.drop(columns="truth"), 30))


def test_spots_that_blink_on_a_grid_are_no_shaking_camera():
    spots = (boxes(k, np.full(200, 60 + 120 * (k % 3)), 60 + 120 * (k // 3), 30) for k in range(9))
    table = together(*spots).sample(frac=0.5, random_state=0).reset_index(drop=True)
    assert_right(table, tracked(table), 0.8)


def test_flies_that_circle_under_a_fast_camera():
    turn = 0.2 * np.arange(400) + np.arange(4)[:, None]
    flies = (boxes(k, 160 + 320 * k + 60 * np.cos(a), 360 + 60 * np.sin(a), 12) for k, a in enumerate(turn))
    is_seen = np.repeat(np.random.default_rng(0).random(400) < 0.7, 4)
    table = together(*flies)[is_seen].reset_index(drop=True)
    assert_right(table, tracked(table, 120), 0.95)


def test_walkers_who_are_mostly_missed_do_not_pass_for_fast():
    t, places = np.arange(300), [(150, 250), (330, 420), (640, 300), (790, 480)]
    table = together(*(boxes(k, x + 0.8 * t, y, (50, 120)) for k, (x, y) in enumerate(places)))
    table = table.sample(frac=0.2, random_state=0).reset_index(drop=True)
    assert_right(table, tracked(table), 0.9)


@every_matcher
def test_fairly_sure_objects_in_a_few_frames(matcher):
    table = together(*(boxes(k, 150 + 250 * k + np.arange(4), 300, (50, 120), 0.76) for k in range(3)))
    assert_right(table, tracked(table, matcher=matcher))


def ball(truth, frames=150):
    t = np.arange(frames)
    return boxes(truth, 40 + np.abs(33 * t % 2400 - 1200), 60 + np.abs(9 * t % 1200 - 600), 14, score=0.75)


@every_matcher
@pytest.mark.parametrize("players", [0, 4])
def test_a_ball_that_outruns_its_box(matcher, players):
    table = together(ball(9), *walkers(players))
    assert_right(table, tracked(table, matcher=matcher), 0.98)


def test_a_ball_from_a_detector_that_is_never_sure():
    table = ball(9).eval("score = score / 3")
    assert_right(table, tracked(table), 0.98)


@every_matcher
def test_a_runner_among_walkers_of_his_size(matcher):
    table = together(boxes(9, 40 + 60 * np.arange(20), 600, (50, 120)), *walkers(frames=20))
    assert_right(table, tracked(table, matcher=matcher))


@every_matcher
@pytest.mark.parametrize("jitter", [0, 0.015])
def test_parts_on_a_belt_are_no_pan(matcher, jitter):
    frame = np.arange(200)
    places = (25 * frame + 1200 - 160 * part for part in range(37))
    table = together(
        *(
            boxes(part, x[seen], 360, 40, frame=frame[seen], jitter=jitter)
            for part, x in enumerate(places)
            if (seen := (x > 20) & (x < 1260)).sum() > 5
        )
    )
    assert_right(table, tracked(table, 15, matcher))


@pytest.mark.parametrize("standing", [2, 5, 7, 9])
def test_a_belt_beside_things_that_stand_still(standing):
    t = np.arange(150)
    parts = [boxes(k, 130 * t + 40 * k, 2000 * k, 25) for k in range(7)]
    table = together(*parts, *(boxes(10 + k, 0 * t + 400 * k, -900, (50, 120)) for k in range(standing)))
    table = table.sample(frac=0.97, random_state=0).reset_index(drop=True)
    assert_right(table, tracklace.track(table.drop(columns="truth"), 30), 0.95)


def crowded_belt(travel):
    """Parts about 100 px apart, given how far the belt has run by each frame."""
    rng, frame = np.random.default_rng(0), np.arange(len(travel))
    starts = 1200 - rng.uniform(75, 125, 60).cumsum()
    return together(
        *(
            boxes(part, x[seen], rng.uniform(330, 390), 50, frame=frame[seen])
            for part, x in enumerate(starts[:, None] + travel)
            if (seen := (x > 25) & (x < 1255)).sum() > 5
        )
    )


@every_matcher
@pytest.mark.parametrize("step", [45, 70, 110])
def test_parts_that_move_over_half_their_spacing(matcher, step):
    table = crowded_belt(np.arange(0, 5400, step))
    assert_right(table, tracked(table, 15, matcher))


@pytest.mark.parametrize(
    ("count", "spacing", "speed", "stops"),
    [
        (3, 70, 0, False),
        (4, 45, 0, False),
        (6, 70, 0, False),
        (16, 70, 0, False),
        (3, 70, 3, False),
        (3, 70, 0, True),
    ],
)
def test_like_objects_close_together_beside_a_crowded_belt(count, spacing, speed, stops):
    t = np.arange(120)
    beside = [boxes(100 + k, 100 + spacing * k + speed * t, 120, 40) for k in range(count)]
    table = together(crowded_belt(np.where(stops & (t // 40 == 1), 0, 45).cumsum()), *beside)
    table = table.sample(frac=0.97, random_state=0).reset_index(drop=True)
    assert_right(table, tracked(table, 15), 0.8)


@pytest.mark.parametrize(("count", "turn"), [(12, 0.22), (24, 0.1), (36, 0.05)])
def test_a_carousel_with_misses(count, turn):
    angles = turn * np.arange(120) + np.linspace(0, 2 * np.pi, count, endpoint=False)[:, None]
    table = together(
        *(boxes(k, 640 + 300 * np.cos(a), 360 + 300 * np.sin(a), 50) for k, a in enumerate(angles))
    )
    table = table.sample(frac=0.95, random_state=0).reset_index(drop=True)
    assert_right(table, tracked(table, 15), 0.98)


def busy_road(lanes, step):
    """Cars at least 160 px apart in each lane, half of the lanes each way, that move about `step` a frame."""
    rng, cars = np.random.default_rng(0), []
    for lane in range(lanes):
        speed = step * rng.uniform(0.8, 1.2)
        for entry in (160 + rng.exponential(250, 20)).cumsum() / speed:
            frame = np.arange(int(entry) + 1, entry + 1280 / speed, dtype=int)
            x = (frame - entry) * speed
            size = rng.uniform(0.85, 1.15) * np.array([100, 60])
            cars.append(
                boxes(len(cars), x if 2 * lane < lanes else 1280 - x, 300 + 70 * lane, size, frame=frame)
            )
    return together(*cars)


@pytest.mark.parametrize("form", [pd.DataFrame, as_points])
@pytest.mark.parametrize(("lanes", "step"), [(2, 140), (4, 140), (2, 200), (4, 200)])
def test_traffic_both_ways_that_moves_half_its_spacing(lanes, step, form):
    table = form(busy_road(lanes, step))
    assert idf1(table, tracked(table, 3)) > 0.95  # a car that leaves as another enters may have turned


def test_a_row_of_parked_cars_beside_such_traffic_stays_parked():
    parked = (boxes(100 + k, np.full(70, 200 + 130 * k), 150, (100, 60)) for k in range(8))
    table = together(busy_road(2, 140), *parked)
    assert idf1(table, tracked(table, 3)) > 0.95


def test_objects_that_wander_in_a_grid_of_wells_are_no_traffic():
    paths = np.random.default_rng(0).normal(0, 4, (25, 2, 60)).cumsum(axis=2)
    wells = (boxes(k, x + 250 * (k % 5), y + 250 * (k // 5), 8) for k, (x, y) in enumerate(paths + 100))
    table = together(*wells)
    assert_right(table, tracklace.track(table.drop(columns="truth"), 30))


def test_a_worker_beside_a_belt_is_known_again_after_a_long_absence():
    frame = np.r_[0:30, 125:160]
    table = together(
        crowded_belt(45 * np.arange(160)), boxes(100, 0 * frame + 600, 120, (60, 160), frame=frame)
    )
    assert_right(table, tracked(table, 15))


@every_matcher
@pytest.mark.parametrize("fps", [1 / 300, 1000])
@pytest.mark.parametrize("points", [False, True])
def test_a_miss_is_bridged_at_any_frame_rate(matcher, fps, points):
    table = together(*walkers(frames=60)).query("(frame + 7 * truth) % 25 != 12").reset_index(drop=True)
    table = as_points(table) if points else table
    tracks = tracked(table, fps, matcher)
    assert_right(table, tracks)
    assert tracks["time"].to_numpy() == pytest.approx(tracks["frame"].to_numpy() / fps)


def test_a_stated_gap_is_in_true_seconds():
    table = together(*walkers(1, 60)).query("not 30 <= frame < 33").reset_index(drop=True)
    counts = [
        tracked(table, 0.01, graph={"max_gap_seconds": gap})["track_id"].nunique() for gap in (350, 450)
    ]
    assert counts == [2, 1]


def diffusing(count=20, frames=300):
    walks = np.random.default_rng(0).normal(0, 2, (count, 2, frames)).cumsum(axis=2)
    return together(
        *(boxes(k, 300 * (k % 5) + x, 300 * (k // 5) + y, 12, jitter=0) for k, (x, y) in enumerate(walks))
    )


def test_points_come_out_as_they_went_in():
    table = as_points(diffusing()).query("frame % 50 != 20 + truth").reset_index(drop=True)
    tracks = tracked(table)
    assert_right(table, tracks)
    assert not set(BOX) & set(tracks)
    given = table[["x", "y"]].to_numpy(np.float32)[tracks["detection_id"].to_numpy(int)]
    np.testing.assert_array_equal(tracks[["x", "y"]], given)
    assert len(tracked(table, solve={"max_fill_seconds": 1})) == 20 * 300


@every_matcher
def test_no_link_is_longer_than_the_stated_step(matcher):
    x = np.cumsum(np.where(np.arange(40) == 20, 13, 8))
    table = as_points(boxes(0, x, 100, 10, jitter=0))
    counts = [
        tracked(table, 30, matcher, solve={"max_step_pixels": cap})["track_id"].nunique() for cap in (9, 14)
    ]
    assert counts == [2, 1]


def mean_square(table, key, order):
    centres = (table[["left", "top"]] + table[["width", "height"]].to_numpy() / 2).groupby(table[key])
    return np.array([np.mean(np.diff(each, order, axis=0) ** 2) for _, each in centres])


@pytest.mark.parametrize("fps", [5, 30, 240])
def test_smoothing_leaves_exact_brownian_motion_alone(fps):
    table = diffusing()
    ratio = mean_square(tracked(table, fps), "track_id", 1).mean() / mean_square(table, "truth", 1).mean()
    assert ratio == pytest.approx(1, abs=0.02)


def test_smoothing_never_roughens_and_does_smooth():
    table = together(*walkers())
    assert (mean_square(tracked(table), "track_id", 2) < 0.8 * mean_square(table, "truth", 2)).all()
    flickering = table.assign(left=table["truth"] * 250 + table["frame"] - table["width"] / 2)
    flickering["top"] = 300 - flickering["height"] / 2
    assert mean_square(tracked(flickering), "track_id", 2) == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(("centres", "sides"), [(0.08, 0), (0.03, 0.03), (0.1, 0.1)])
def test_jitter_is_smoothed_even_where_the_detector_misses_nothing(centres, sides):
    t, rng = np.arange(150), np.random.default_rng(0)
    exact = together(*(boxes(k, 150 + 250 * k + 0.8 * t, 300, (50, 120), jitter=0) for k in range(4)))
    moved, grown = (rng.normal(0, share, (len(exact), 2)) * (50, 120) for share in (centres, sides))
    errors = np.hstack([moved - grown / 2, grown])
    table = exact.assign(**dict(zip(BOX, (exact[BOX].to_numpy() + errors).T, strict=True)))
    tracks = tracked(table).dropna(subset="detection_id")
    left = tracks[BOX].to_numpy() - exact[BOX].to_numpy()[tracks["detection_id"].to_numpy(int)]
    assert left.std() < 0.6 * errors.std()


def test_boxes_that_nobody_suppressed_make_no_tracks_of_their_own():
    table, rng = together(*walkers()), np.random.default_rng(0)
    repeats = table.assign(left=table["left"] + rng.normal(7, 2, len(table)), score=0.85 * table["score"])
    assert tracked(together(table, repeats))["track_id"].nunique() == 4


@pytest.mark.parametrize("others", [0, 2])
def test_two_that_walk_close_together_are_no_repeat(others):
    t = np.arange(300)
    pair = [
        boxes(k, 100 + 2 * t + k * (7 + 1.4 * np.sin(t / 20)), 600, (40, 100), 0.9 - k / 10) for k in (0, 1)
    ]
    table = together(*pair, *walkers(others, 300, first=2))
    assert_right(table, tracked(table), 0.95)


@pytest.mark.parametrize("shares", [[0.6], [0.8, 0.6, 0.4]])
def test_a_parked_car_keeps_its_id_when_a_bus_covers_it_bit_by_bit(shares):
    car = boxes(0, np.full(120, 300), 400, (150, 90), frame=np.r_[0:60, 140:200])
    car.loc[60 - len(shares) : 59, "width"] *= shares
    table = together(car, boxes(1, np.full(200, 1000), 200, (150, 90)))
    assert_right(table, tracked(table, 10), 0.95)


@every_matcher
def test_what_stood_still_and_is_still_there_keeps_its_id(matcher):
    seen = np.r_[0:60, 140:200]
    cars = [boxes(k, np.full(120, 300 + 200 * k), 400, (150, 90), frame=seen) for k in range(2)]
    table = together(*cars, boxes(2, np.full(200, 1000), 200, (150, 90)))
    assert_right(table, tracked(table, 10, matcher))
    assert tracked(table, 10, matcher, graph={"max_gap_seconds": 5})["track_id"].nunique() == 5


@pytest.mark.parametrize("frame", [np.r_[0:60, 200:205, 400:403, 600:660], np.r_[0:8, 200:205, 600:660]])
def test_glimpses_of_a_parked_car_keep_its_id(frame):
    car = boxes(0, 0 * frame + 300, 400, (150, 90), frame=frame)
    table = together(car, boxes(1, np.full(660, 1000), 200, (150, 90)))
    assert_right(table, tracked(table, 10))


def test_parked_cars_that_are_lost_in_turn_do_not_swap():
    is_seen = (np.random.default_rng(0).random((6, 1500)) < 0.02).cumsum(axis=1) % 2 == 0
    frames = map(np.flatnonzero, is_seen)
    table = together(
        *(boxes(k, 0 * f + 150 + 170 * k, 400, (150, 90), frame=f) for k, f in enumerate(frames))
    )
    assert_right(table, tracked(table, 10), 0.99)


def test_a_car_that_drove_off_does_not_lend_its_id_to_the_next():
    t = np.arange(80)
    leaving = boxes(0, 600 + 12 * np.maximum(t - 40, 0), 400, (150, 90))
    table = together(leaving, boxes(1, np.full(80, 600), 400, (150, 90), frame=200 + t))
    assert_right(table, tracked(table, 10))


def test_rest_in_the_picture_of_a_moving_camera_is_no_rest():
    table = together(
        *(boxes(k, np.full(40, 600), 400, (150, 90), frame=200 * k + np.arange(40)) for k in range(2))
    )
    warps = np.tile([[1.0, 0, 5], [0, 1, 0]], (240, 1, 1))
    assert_right(table, tracklace.track(table.drop(columns="truth"), 10, camera=warps))


@pytest.mark.parametrize("unit", [1e-4, 1])
def test_the_points_of_one_frame_are_all_kept(unit):
    table = pd.DataFrame(
        {"frame": 0, "x": unit * np.arange(30), "y": 0.0, "score": np.linspace(0.8, 0.9, 30)}
    )
    assert len(tracklace.track(table, 30)) == 30


@pytest.mark.parametrize(
    ("x", "y", "step", "size"),
    [(431_000, 5_411_000, 0.3, {}), (-122.4, 37.8, 3e-6, {}), (431_000, 5_411_000, 0.3, {"w": 2, "h": 4})],
    ids=["UTM", "degrees", "boxes"],
)
def test_map_coordinates_are_refused_until_an_origin_is_subtracted(x, y, step, size):
    table = pd.DataFrame({"frame": range(50), "x": 0.0, "y": step * np.arange(50), **size})
    on_map = table.assign(x=x, y=y + table["y"])
    on_map.loc[0, ["x", "y"]] = 0  # no fix yet
    with pytest.raises(tracklace.InputError, match="subtract an origin"):
        tracklace.track(on_map, 30)
    assert tracklace.track(table, 30)["track_id"].tolist() == [1] * 50


@pytest.mark.parametrize(("x", "step"), [([48.1], 1e-3), ([1900.3], 0), ([1900.3, 1700.1], 1e-7)])
def test_points_that_lose_nothing_of_note_are_tracked(x, step):
    table = pd.DataFrame([{"frame": n, "x": each + step * n, "y": 11.6} for n in range(50) for each in x])
    assert tracklace.track(table, 30)["track_id"].value_counts().tolist() == [50] * len(x)


@pytest.mark.parametrize(("weak", "strong"), [(-9, 14), (2, 20), (10, 90)])
def test_scores_on_another_scale(weak, strong):
    table = together(ball(9), *walkers())
    clutter = boxes(8, np.random.default_rng(0).uniform(0, 1280, 150), 650, 30).assign(score=weak)
    assert_right(table, tracked(together(table.assign(score=table["score"] * strong), clutter)), 0.98)


def test_a_joint_blob_is_no_third_object():
    t = np.arange(200)
    pair = together(boxes(0, 340 + 3 * t, 350, (60, 24)), boxes(1, 940 - 3 * t, 370, (60, 24)))
    pair, joint = pair.query("not 91 <= frame <= 109"), np.arange(91, 110)
    size = np.column_stack([60 + 6 * np.abs(joint - 100), np.full(19, 44)])
    tracks = tracked(together(pair, boxes(2, np.full(19, 640), 360, size, frame=joint)), 25)
    assert tracks["track_id"].nunique() == 2
    assert tracks.groupby("track_id")["left"].agg(np.ptp).min() > 550


@pytest.mark.parametrize("labels", [("car", "truck"), ("2", "7")])
def test_one_box_under_two_classes_is_one_object(labels):
    cars = [each.assign(label=labels[0]) for each in walkers(3)]
    double = cars[0].assign(label=labels[1], score=0.58, left=cars[0]["left"] + 1)
    assert tracked(together(*cars, double), 25)["track_id"].nunique() == 3


@pytest.mark.parametrize("stray", [95, 1.0001, -1])
@pytest.mark.parametrize("scored", [True, False])
def test_a_stray_score_changes_no_other_track(stray, scored):
    table = together(*walkers(), boxes(9, [1200], 50, 30, frame=70))
    table["score"] = table["score"] if scored else 1.0
    before = tracked(table).query("top > 100")
    table.loc[len(table) - 1, "score"] = stray
    after = tracked(table).query("top > 100")
    assert (
        after[["detection_id", "track_id"]].values.tolist()
        == before[["detection_id", "track_id"]].values.tolist()
    )
    np.testing.assert_allclose(after[BOX], before[BOX], atol=0.5)


@pytest.mark.parametrize("frames", [2, 3])
@pytest.mark.parametrize("step", [0, 5, 25])
def test_a_sure_object_seen_briefly_is_kept(frames, step):
    t = np.arange(frames)
    table = together(*walkers(), boxes(9, 600 + step * t, 620, (50, 120), 0.99, frame=70 + t))
    assert_right(table, tracked(table))


@pytest.mark.parametrize("score", [0.45, 0.6])
@pytest.mark.parametrize("absence", [range(30), range(200, 380)])
def test_a_head_count_keeps_the_animal_and_not_a_stain_that_outlasts_it(score, absence):
    t = np.arange(600)
    animal = boxes(0, 640 + 300 * np.sin(t / 70), 360 + 200 * np.cos(t / 95), (60, 40), 0.93).drop(absence)
    table = together(animal, boxes(1, 0 * t + 60, 60, (50, 40), score))
    assert set(tracked(table, solve={"head_count": 1})["detection_id"].dropna()) >= set(range(len(animal)))


@pytest.mark.parametrize("kit", [[0, 0, 1, 1], [0, 1, 1, 2], [0, 0, 0, 1]])
def test_team_mates_who_hide_in_turn_keep_their_lanes(kit):
    t, rng = np.arange(300), np.random.default_rng(0)
    lanes = [boxes(k, 150 + 1.5 * t, 80 + 130 * k, (50, 60)) for k in range(4)]
    table = together(*(lane.drop(range(100 + 30 * k, 160 + 30 * k)) for k, lane in enumerate(lanes)))
    vectors = rng.normal(size=(4, 64))[kit][table["truth"]] + rng.normal(0, 0.3, (len(table), 64))
    assert_right(
        table, tracklace.track(table.drop(columns="truth"), 30, size=(1280, 720), embeddings=vectors)
    )


def test_a_worker_who_is_missed_while_the_belt_stops_is_filled_in_where_he_stands():
    t, frame = np.arange(120), np.r_[0:37, 43:120]
    worker = boxes(100, 0 * frame + 600, 120, (60, 160), frame=frame)
    tracks = tracked(together(crowded_belt(np.where(t // 40 == 1, 0, 45).cumsum()), worker), 15)
    assert tracks[tracks["height"] > 100]["left"].sub(570).abs().lt(8).tolist() == [True] * 120


def test_faint_stains_beside_a_belt_are_no_tracks():
    belt = crowded_belt(45 * np.arange(120))
    table = together(belt, *(boxes(100 + k, np.full(120, 200 * k), 120, 40, 0.05) for k in range(1, 4)))
    assert tracked(table.assign(score=table["score"].clip(0.02)), 15)["detection_id"].max() < len(belt)


def test_a_part_of_a_scene_keeps_the_scale_of_all_its_scores():
    table = together(*walkers(2), boxes(9, np.full(150, 900), 120, 40, 0.08))
    table = table.assign(score=100 * table["score"], label="part", detection_id=table.index)
    scene = scaled(Scene.assemble("percent", Frames.regular(150, 15), table))
    assert scene.select(np.flatnonzero(scene.score < 10)).confidence.max() < 0.1


@pytest.mark.parametrize("model", ["default", "simulated"])
def test_points_in_wells_outlast_a_lapse(model):
    rng, wells = np.random.default_rng(0), []
    for k, start in enumerate(rng.integers(50, 330, 24)):
        x, y = abs((rng.normal(0, 2, (2, 400)).cumsum(axis=1) + 30) % 120 - 60) - 30
        wells.append(
            boxes(k, 100 + 90 * (k % 12) + x, 100 + 90 * (k // 12) + y, 12).drop(range(start, start + 20))
        )
    table, settings = as_points(together(*wells)), {"classify": {"model": model}}
    assert_right(table, tracklace.track(table.drop(columns="truth"), 25, size=(1280, 720), settings=settings))


def test_a_corrected_class_takes_the_detectors_spelling(tmp_path):
    table = together(*walkers(3)).assign(label=lambda rows: rows["truth"].map({0: "car", 1: "dog", 2: "dog"}))
    (fixes := tmp_path / "fixes.csv").write_text("source_id,target_id,action,label\n150,,label,CAR\n")
    labels = tracked(table, solve={"corrections": str(fixes)}).groupby("track_id")["label"].first()
    assert sorted(labels) == ["car", "car", "dog"]
