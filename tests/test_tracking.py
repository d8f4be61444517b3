"""`tracklace.track()` on scenes whose right answer is plain to see."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import tracklace
from tracklace.frames import Camera, Frames
from tracklace.scene import Scene
from tracklace.schema import BOX, TRACKS
from tracklace.tracking import track_scene

FIXED = {"camera": {"motion": "fixed"}}


def walker(frames, left=100.0, top=200.0, speed=3.0, **columns):
    frames = np.asarray(frames)
    box = {"left": left + speed * frames, "top": top, "width": 40.0, "height": 100.0}
    return pd.DataFrame({"frame": frames, **box, "score": 0.9, **columns})


def table(*walkers):
    return pd.concat(walkers, ignore_index=True)


def crossing():
    return table(walker(range(120)), walker(range(120), left=460, top=215, speed=-3))


def noisy(detections, seed=0):
    rng = np.random.default_rng(seed)
    jitter = {side: detections[side] + rng.normal(0, 1.5, len(detections)) for side in BOX}
    return detections.assign(**jitter, score=rng.uniform(0.6, 0.98, len(detections)))


def members(tracks):
    """The detections of each track."""
    found = tracks.dropna(subset="detection_id").groupby("track_id")["detection_id"]
    return sorted(sorted(ids) for _, ids in found)


def test_two_walkers_keep_their_ids_through_a_crossing():
    tracks = tracklace.track(crossing(), fps=30)
    assert members(tracks) == [list(range(120)), list(range(120, 240))]
    assert list(tracks.columns) == TRACKS.names
    assert tracks[["frame", "track_id"]].equals(
        tracks[["frame", "track_id"]].sort_values(["frame", "track_id"])
    )
    assert tracks["link_probability"].isna().tolist() == (tracks["frame"] == 0).tolist()


@pytest.mark.parametrize("speed", [0, 3])
def test_clean_boxes_come_out_as_they_went_in(speed):
    detections = walker(range(60), speed=speed)
    np.testing.assert_allclose(tracklace.track(detections, fps=30)[BOX], detections[BOX], atol=0.01)


def test_smoothing_steadies_noisy_boxes_unless_it_is_off():
    truth = walker(range(200))
    detections = noisy(truth)
    smoothed = tracklace.track(detections, fps=30)
    error = smoothed[BOX] - truth[BOX]
    assert (error.std() < 0.75 * (detections - truth)[BOX].std()).all()
    assert (error.mean().abs() < 0.05 * truth[["width", "height"] * 2].mean().to_numpy()).all()
    plain = tracklace.track(detections, fps=30, settings={"solve": {"smooth": False}})
    np.testing.assert_array_equal(plain[BOX], detections[BOX].astype("float32"))


@pytest.mark.parametrize("hidden", [1, 5, 20])
def test_a_hole_is_time_passing_and_is_filled(hidden):
    detections = walker([*range(40), *range(40 + hidden, 100)])
    tracks = tracklace.track(detections, fps=30)
    assert tracks["track_id"].unique().tolist() == [1]
    np.testing.assert_allclose(tracks[BOX], walker(range(100))[BOX], atol=0.05)
    filled = tracks[tracks["source"] == "hidden"]
    assert filled["frame"].tolist() == list(range(40, 40 + hidden))
    assert filled[["detection_id", "score", "link_probability"]].isna().all(axis=None)
    unfilled = tracklace.track(detections, fps=30, settings={"solve": {"max_fill_seconds": 0}})
    assert unfilled["frame"].tolist() == detections["frame"].tolist()


def test_frames_between_samples_get_boxes():
    tracks = tracklace.track(walker(range(0, 91, 3)), fps=30)
    assert tracks["source"].tolist() == ["detected", "between_samples", "between_samples"] * 30 + ["detected"]


@pytest.mark.parametrize("detections", [walker([]), walker([7]), table(walker([0]), walker([0], left=400))])
def test_the_smallest_inputs_give_typed_tables(detections):
    tracks = tracklace.track(detections, fps=30)
    assert tracks.dtypes.astype(str).equals(tracklace.track(crossing(), fps=30).dtypes.astype(str))
    assert set(tracks["detection_id"]) <= set(detections.index)


def test_scattered_weak_boxes_make_no_tracks():
    rng = np.random.default_rng(0)
    litter = walker(range(120), left=rng.uniform(600, 1500, 120), top=rng.uniform(0, 900, 120))
    litter["score"] = rng.uniform(0.02, 0.3, 120)
    assert members(tracklace.track(table(noisy(crossing()), litter), fps=30)) == [
        list(range(120)),
        list(range(120, 240)),
    ]
    assert len(tracklace.track(litter, fps=30)) == 0


def test_row_order_and_frame_numbering_make_no_difference():
    detections = noisy(crossing())
    shuffled = detections.sample(frac=1, random_state=0).assign(frame=lambda rows: rows["frame"] + 1000)
    first, second = tracklace.track(detections, fps=30), tracklace.track(shuffled, fps=30)
    assert (second["frame"] - 1000).tolist() == first["frame"].tolist()
    assert shuffled.index[second["detection_id"]].tolist() == first["detection_id"].tolist()
    np.testing.assert_allclose(second[BOX], first[BOX], atol=1e-3)


@pytest.mark.parametrize("shift", [0, 1])
def test_duplicate_rows_make_no_duplicate_track(shift):
    detections = noisy(walker(range(90)))
    twins = detections.assign(left=detections["left"] + shift, score=detections["score"] - 0.01 * shift)
    tracks = tracklace.track(table(detections, twins), fps=30)
    assert tracks["frame"].tolist() == list(range(90))
    assert tracks["track_id"].nunique() == 1


@pytest.mark.parametrize(
    "rescale",
    [
        lambda score: 100 * score,
        lambda score: np.log(score / (1 - score)),
        lambda score: (score > 0.8) * 1.0,
        lambda score: np.nan,
        lambda score: 0.3,
    ],
)
def test_any_scale_of_scores_gives_the_same_links(rescale):
    detections = noisy(crossing())
    rescaled = detections.assign(score=rescale(detections["score"]))
    assert members(tracklace.track(rescaled, fps=30)) == members(tracklace.track(detections, fps=30))


@pytest.mark.parametrize(("fps", "speed"), [(1, 20), (5, 12), (240, 0.4)])
def test_slow_and_fast_frame_rates(fps, speed):
    frames = max(2 * fps, 30)
    detections = table(walker(range(frames), speed=speed), walker(range(frames), top=500, speed=speed))
    assert members(tracklace.track(detections, fps=fps)) == [
        list(range(frames)),
        list(range(frames, 2 * frames)),
    ]


def test_uneven_timestamps_are_followed():
    time = np.cumsum(np.random.default_rng(0).uniform(0.02, 0.1, 80))
    detections = walker(range(80), speed=0, time=time).assign(left=100 + 60 * time)
    tracks = tracklace.track(detections)
    np.testing.assert_allclose(tracks["time"], time)
    np.testing.assert_allclose(tracks["left"], detections["left"], atol=0.05)


def test_a_box_outside_the_image_is_kept_where_it_is():
    detections = walker(range(60), left=-90)
    np.testing.assert_allclose(
        tracklace.track(detections, fps=30, size=(640, 480))["left"], detections["left"], atol=0.01
    )


def test_a_flickering_label_is_settled_by_vote():
    for usual, other in [("car", "truck"), ("wasp", "bee")]:
        labels = np.where(np.arange(90) % 7 == 3, other, usual)
        tracks = tracklace.track(walker(range(90), label=labels), fps=30)
        assert members(tracks) == [list(range(90))]
        assert set(tracks["label"]) == {usual}


def test_unrelated_classes_never_join():
    relay = tracklace.track(walker(range(90), label=["person"] * 45 + ["dog"] * 45), fps=30)
    assert members(relay) == [list(range(45)), list(range(45, 90))]
    rider = table(walker(range(90), label="person"), walker(range(90), top=205, label="bicycle"))
    assert members(tracklace.track(noisy(rider), fps=30)) == [list(range(90)), list(range(90, 180))]


def test_camera_motion_is_taken_out():
    jolts = np.random.default_rng(0).uniform(-80, 80, 90)
    jolts[0] = 0
    detections = table(*(walker(range(90), left=500 + 90 * k + np.cumsum(jolts), speed=0) for k in range(3)))
    warps = Camera.still(90).warp
    warps[:, 0, 2] = jolts
    tracks = tracklace.track(detections, fps=30, camera=warps)
    assert members(tracks) == np.arange(270).reshape(3, 90).tolist()
    np.testing.assert_allclose(tracks["left"], detections["left"][tracks["detection_id"]], atol=0.5)


@pytest.mark.parametrize("first_frame", [0, 1])
def test_a_table_from_frame_one_with_a_spare_warp_must_say_where_the_warps_start(first_frame):
    jolts = np.random.default_rng(0).uniform(-80, 80, 30)
    left = 500 + np.cumsum(jolts)[1 - first_frame :][:29]
    detections, warps = walker(range(1, 30), left=left, speed=0), Camera.still(30).warp
    warps[:, 0, 2] = jolts
    with pytest.raises(tracklace.InputError, match="first_frame to 1 or to 0"):
        tracklace.track(detections, fps=30, camera=warps)
    settings = {"detect": {"first_frame": first_frame}}
    assert members(tracklace.track(detections, fps=30, camera=warps, settings=settings)) == [list(range(29))]


def test_embeddings_come_as_a_network_or_a_table_gives_them():
    import torch

    detections, vectors = walker(range(30)), torch.rand(30, 8, requires_grad=True)
    for given in (vectors, vectors.bfloat16(), pd.Series(vectors.tolist())):
        assert members(tracklace.track(detections, fps=30, embeddings=given)) == [list(range(30))]


def test_no_track_crosses_a_cut():
    detections = walker(range(80), label="object", detection_id=np.arange(80))
    camera = replace(Camera.still(80), cut=np.arange(80) == 40)
    scene = Scene.assemble("two shots", Frames.regular(80, 30), detections, camera)
    assert members(track_scene(scene, tracklace.Settings())) == [list(range(40)), list(range(40, 80))]


@pytest.mark.parametrize("absence_seconds", [15, 150])
def test_appearance_restores_an_id_after_a_long_absence(absence_seconds):
    rng = np.random.default_rng(0)
    later = 100 + 10 * absence_seconds
    visits = [
        walker(range(start, start + 100), left=50 - 5 * start, top=130 * lane, speed=5, who=who)
        for who in range(6)
        for start, lane in [(0, who), (later, (who + 2) % 6)]
    ]
    detections = noisy(table(*visits))
    looks = rng.normal(size=(6, 32))[detections["who"]] + rng.normal(0, 0.4, (len(detections), 32))

    def identities(seconds):
        settings = {"graph": {"reidentify_seconds": seconds}}
        return members(tracklace.track(detections, fps=10, embeddings=looks, settings=settings))

    assert identities(absence_seconds + 5) == np.arange(1200).reshape(6, 200).tolist()
    assert len(identities(absence_seconds - 5)) == 12


@pytest.mark.parametrize(("width", "tracks"), [(2000, 6), (600, 12)], ids=["hidden", "out of the picture"])
def test_only_what_is_hidden_gets_twice_the_gap_by_its_appearance(width, tracks):
    rng = np.random.default_rng(0)
    visits = [
        walker(range(start, start + 100), left=left, top=100 + 130 * who, speed=speed, who=who)
        for who in range(6)
        for start, left, speed in [(0, 60, 5), (160, 555 + 5 * 160, -5)]
    ]
    detections = noisy(table(*visits))
    looks = rng.normal(size=(6, 32))[detections["who"]] + rng.normal(0, 0.4, (len(detections), 32))
    found = tracklace.track(detections, fps=10, size=(width, 1000), embeddings=looks, settings=FIXED)
    assert len(members(found)) == tracks


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"fps": 0}, "fps"),
        ({"embeddings": np.ones((3, 8))}, "one row for each detection"),
        ({"camera": np.ones((5, 2, 3))}, "covers frames 0 to 4"),
        ({"camera": np.ones((240, 3, 3))}, "shape"),
        ({"camera": np.zeros((120, 2, 3))}, "row 1 flattens"),
        ({"embeddings": np.full((240, 8), np.nan)}, "NaN"),
        ({"embeddings": [[1, 2], [3]]}, "regular array"),
        ({"settings": {"solve": {"entry": 1}}}, "entry_cost"),
        ({"settings": {"classify": {"model": "missing.safetensors"}}}, "no such model"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(tracklace.InputError, match=message):
        tracklace.track(crossing(), **{"fps": 30} | arguments)


def test_a_frame_past_the_limit_is_refused():
    with pytest.raises(tracklace.InputError, match="over the limit of 10,000"):
        tracklace.track(walker([0] * 10_001, left=np.arange(10_001.0)), fps=30)


@pytest.mark.parametrize("seed", range(60))
def test_any_boxes_give_well_formed_tracks(seed):
    rng = np.random.default_rng(seed)
    count, scale = int(10 ** rng.uniform(0, 3)), 10 ** rng.uniform(-2, 5)
    spread = scale * rng.choice([0, 0.1, 2, 50])
    detections = pd.DataFrame(
        {
            "frame": rng.integers(int(10 ** rng.uniform(0, 3)), size=count),
            **{side: rng.normal(0, spread, count) for side in BOX[:2]},
            **{side: scale * rng.lognormal(0, rng.choice([0, 0.1, 2]), count) for side in BOX[2:]},
            "score": rng.random(count) ** rng.choice([0, 0.1, 3]),
            "label": rng.choice(["car", "truck", "dog"][: rng.integers(1, 4)], count),
        }
    )
    embeddings = rng.normal(size=(count, 8)) if seed % 2 else None
    tracks = tracklace.track(detections, fps=rng.choice([0.1, 1, 30, 1000]), embeddings=embeddings)
    assert not tracks.duplicated(["frame", "track_id"]).any()
    assert np.isfinite(tracks[BOX]).all(axis=None)
    assert (tracks[["width", "height"]] > 0).all(axis=None)
    assert (tracks.groupby("track_id")["label"].nunique() == 1).all()
    found = tracks.dropna(subset="detection_id")
    assert found["detection_id"].is_unique
    assert found["frame"].tolist() == detections["frame"][found["detection_id"]].tolist()
    assert found["link_probability"].between(0, 1).tolist() == found.duplicated("track_id").tolist()


@pytest.mark.parametrize("frames", [1, 2, 3, 5, 6, 8])
def test_a_brief_sequence_keeps_its_sure_boxes(frames):
    detections = noisy(table(*(walker(range(frames), top=200 * lane) for lane in range(3))))
    assert members(tracklace.track(detections, fps=30)) == np.arange(3 * frames).reshape(3, -1).tolist()


def test_one_box_under_two_vehicle_labels_is_one_track():
    car = noisy(walker(range(60), label="car"))
    tracks = tracklace.track(table(car, car.assign(label="truck", score=car["score"] - 0.02)), fps=30)
    assert members(tracks) == [list(range(60))]
