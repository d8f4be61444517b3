"""One object moves 4 px a frame at 10 fps, and is detected on frames 30 to 59 of 100."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import tracklace
from tracklace.analysis import metrics
from tracklace.analysis.report.plots import timeline
from tracklace.analysis.trajectories import Trajectories
from tracklace.formats.corrections import Correction
from tracklace.frames import Camera, Frames
from tracklace.graph import Graph
from tracklace.matchers import build_graph, classify
from tracklace.models.files import read_model, write_model
from tracklace.models.shipped import weights_path
from tracklace.recovery.merging import with_recovered
from tracklace.refinement.extrapolation import lapse_seconds
from tracklace.scene import Scene
from tracklace.solver import solve
from tracklace.tracking import track_scene
from tracklace.training.model_labels import sure_tracks
from tracklace.training.simulator import simulate

SEEN = np.arange(30, 60)
ARENA = ((400, 0), (600, 0), (600, 1000), (400, 1000))  # holds the centres of frames 20 to 69


def walk(seen=SEEN, pan=0.0, frames=None):
    table = pd.DataFrame({"frame": seen, "left": 300 + (4 + pan) * seen, "detection_id": seen})
    table = table.assign(top=400, width=42, height=100, score=0.9, label="thing")
    scene = Scene.assemble("s", frames or Frames.regular(100, 10, size=(2000, 1000)), table)
    camera = Camera.still(100)
    camera.warp[1:, 0, 2] = pan
    return replace(scene, camera=camera)


@pytest.fixture
def tracked(tmp_path, monkeypatch):
    """Solves one chain under a refiner that moves nothing, and expects every box to be right."""

    def run(scene, rows=(), arena=None, reach=1000, unlinked=None, lapse=lambda *_: 9, **sections):
        monkeypatch.setattr("tracklace.solver.tracks.lapse_seconds", lapse)
        model = read_model(weights_path("mpn", "default"), "mpn")
        weights = {
            name: values * (not name.startswith("refiner.4")) for name, values in model.weights.items()
        }
        weights["refiner.4.bias"][-1] = 5
        shape = model.shape | {"refiner.reach_milliseconds": reach}
        write_model(replace(model, weights=weights, shape=shape), file := tmp_path / f"{reach}", "mpn")
        boxes, sure = np.arange(len(scene), dtype=np.int32), np.full(len(scene), 0.99, np.float32)
        graph = Graph.scored(sure, tails := boxes[:-1][boxes[:-1] != unlinked], tails + 1, sure[tails])
        settings = tracklace.Settings.parse({"classify": {"model": str(file)}, **sections})
        return solve(scene, graph, settings, rows, arena)

    return run


@pytest.mark.parametrize("pan", [0, 7])
def test_a_track_goes_on_at_its_velocity_in_both_directions(tracked, pan):
    tracks = tracked(walk(pan=pan), reach=550)
    assert tracks["frame"].tolist() == list(range(25, 65))
    np.testing.assert_allclose(tracks["left"], 300 + (4 + pan) * tracks["frame"], atol=0.01)
    assert tracks["source"].tolist() == ["hidden"] * 5 + ["detected"] * 30 + ["hidden"] * 5
    assert tracks["detection_id"].count() == 30


def test_frames_that_the_detector_skipped_are_not_called_hidden(tracked):
    frames = replace(Frames.regular(100, 10), sampled=np.arange(100) % 2 == 0)
    source = tracked(walk(SEEN[::2], frames=frames), reach=250).set_index("frame")["source"]
    assert source[[28, 29, 59, 60]].tolist() == ["hidden", "between_samples", "between_samples", "hidden"]


def test_a_short_track_goes_on_for_no_longer_than_it_was_seen(tracked):
    assert tracked(walk(SEEN[:3]))["frame"].tolist() == list(range(27, 36))


def test_nothing_is_carried_across_a_cut(tracked):
    scene = walk()
    scene.camera.cut[[28, 62]] = True
    assert tracked(scene)["frame"].tolist() == list(range(28, 62))


@pytest.mark.parametrize("is_drawn", [True, False])
def test_nothing_is_carried_out_of_an_arena(tracked, is_drawn):
    where = {"arena": ARENA} if is_drawn else {"detect": {"arena": ARENA}}
    assert tracked(walk(), reach=2000, **where)["frame"].tolist() == list(range(20, 70))


def test_boxes_that_the_user_deleted_do_not_come_back(tracked):
    assert tracked(walk(), [Correction((50, 59), "delete")], reach=550)["frame"].tolist() == list(
        range(25, 50)
    )


@pytest.mark.parametrize("last", [41, 52])
def test_nor_do_those_from_the_middle_of_a_track(tracked, last):
    tracks = tracked(walk(), [Correction((40, last), "delete")], reach=0)
    assert tracks["frame"].tolist() == [*range(30, 40), *range(last + 1, 60)]
    assert tracks["track_id"].nunique() == 1


def test_a_gap_that_the_user_links_across_is_filled(tracked):
    tracks = tracked(walk(np.r_[30:40, 45:60]), [Correction((39, 45), "link")], reach=0, unlinked=9)
    assert tracks["frame"].tolist() == SEEN.tolist()


def test_deleted_boxes_do_not_attract_other_tracks():
    scene = simulate(np.random.default_rng(0), "walkers", detector="dpm", fps=15, seconds=8, objects=25).scene
    settings = tracklace.Settings()
    graph = classify(scene, build_graph(scene, settings), settings)
    tracks = solve(scene, graph, settings)
    for box in tracks.groupby("track_id")["detection_id"].max():
        others = solve(scene, graph, settings, [Correction((box, box), "delete")])
        both = others.merge(tracks, on=["frame", "track_id"], suffixes=("", "_before"))
        assert ((both["left"] - both["left_before"]).abs() < 0.05 * both["width"]).all()


@pytest.mark.parametrize(
    "off", [{"solve": {"extrapolate": False}}, {"solve": {"max_fill_seconds": 0}}, {"reach": 0}], ids=str
)
def test_a_track_can_be_kept_to_its_detections(tracked, off):
    assert tracked(walk(), **off)["frame"].tolist() == SEEN.tolist()


@pytest.mark.parametrize(
    ("missed", "beyond"), [([], 0), ([35, 36, 45], 0), ([35, 36, 41, 42, 50, 51, 52], 2)]
)
def test_a_track_goes_on_only_for_as_long_as_its_detector_has_lapsed(tracked, missed, beyond):
    frames = replace(Frames.regular(100, 10), time=np.arange(100) / 8)  # which add up exactly
    tracks = tracked(walk(np.setdiff1d(SEEN, missed), frames=frames), lapse=lapse_seconds)
    assert tracks["frame"].tolist() == list(range(30 - beyond, 60 + beyond))


@pytest.mark.parametrize("model", ["default", "simulated"])
@pytest.mark.parametrize("noise", [0, 1])
@pytest.mark.parametrize("stride", [1, 3])
def test_a_clear_object_that_vanishes_is_not_made_up(model, noise, stride):
    scene = walk(
        SEEN[::stride], frames=replace(Frames.regular(100, 10), sampled=np.arange(100) % stride == 0)
    )
    scene.boxes[:] += np.random.default_rng(0).normal(0, noise, scene.boxes.shape)
    tracks = track_scene(scene, tracklace.Settings.parse({"classify": {"model": model}}))
    assert tracks["frame"].tolist() == list(range(30, SEEN[::stride][-1] + 1))


def test_it_pays_with_a_detector_that_loses_what_is_half_hidden():
    rng = np.random.default_rng(0)
    clips = [simulate(rng, "walkers", detector="frcnn", fps=25, seconds=10, objects=50) for _ in range(6)]

    def recall_and_hota(**solve):
        settings = tracklace.Settings.parse({"solve": solve})
        pooled = metrics.pool(
            [metrics.evaluate(track_scene(each.scene, settings), each.labels) for each in clips]
        )
        return np.array([pooled.scores()[name] for name in ("Recall", "HOTA")])

    assert (recall_and_hota() > recall_and_hota(extrapolate=False) + 0.3).all()


def test_nothing_is_carried_off_the_picture(tracked):
    tracks = tracked(walk(frames=Frames.regular(100, 10, size=(570, 1000))))
    assert tracks["frame"].max() == 62  # whose centre is at 569


def test_two_pieces_of_one_track_share_the_frames_between_them(tracked):
    tracks = tracked(walk(np.r_[20:45, 53:80]), unlinked=24, reach=750)
    assert tracks.groupby("track_id")["frame"].agg(["min", "max"]).to_numpy().tolist() == [[13, 48], [49, 86]]


def test_wrong_warps_beside_a_track_leave_its_boxes_whole(tracked):
    scene = walk()
    scene.camera.warp[1:30, :, :2] *= 0.02
    tracks = tracked(scene, reach=3000)
    assert tracks["width"].tolist() == [42] * len(tracks)


def test_extrapolated_rows_are_no_labels(tracked):
    scene = walk(np.setdiff1d(SEEN, [40, 41]))
    assert sure_tracks(tracked(scene), scene.frames)["frame"].tolist() == SEEN.tolist()


def test_a_recovered_end_replaces_the_extrapolated_one(tracked):
    tracks = tracked(scene := walk())
    found = tracks[tracks["frame"] == 59].assign(frame=60)
    merged = with_recovered(tracks, found, scene.frames)
    assert merged["source"].tolist() == ["detected"] * 30 + ["recovered"]


def test_a_recovered_box_replaces_another_tracks_extrapolated_one(tracked):
    tracks = tracked(scene := walk(np.r_[30:45, 51:60]), unlinked=14, reach=350)
    later = tracks[tracks["frame"] == 51]
    found = pd.concat([later.assign(frame=frame, left=300.0 + 4 * frame) for frame in range(45, 51)])
    merged = with_recovered(tracks, found, scene.frames)
    assert merged["frame"].is_unique
    assert (merged["source"] == "recovered").sum() == 6
    alone = tracks[tracks["track_id"] == 1]  # as after the user has deleted the other
    assert len(with_recovered(alone, found, scene.frames)) == len(alone)


def test_the_report_takes_its_picture_and_its_gaps_from_the_detections(tracked):
    scene = walk()
    paths = Trajectories.from_table(tracked(scene), Frames.regular(100, 10), scene.camera, "bottom")
    assert paths.picture == (0, 0, 300 + 4 * 59 + 42, 500)
    gaps = timeline(paths, np.array([0]), 10)["gaps"]
    assert sorted(zip(gaps["from"], gaps["to"], strict=True)) == [(2.0, 3.0), (5.9, 6.9)]
