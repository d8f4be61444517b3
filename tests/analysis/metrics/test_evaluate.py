import motmetrics
import numpy as np
import pandas as pd
import pytest

import tracklace
from tracklace import formats
from tracklace.analysis.metrics import evaluate, evaluate_classes, pool
from tracklace.formats.discovery import discover
from tracklace.geometry.boxes import iou_matrix
from tracklace.schema import BOX
from tracklace.settings.evaluate import EvaluateSettings
from tracklace.settings.reading import ReadSettings


def still(track_id, frames, left=0.0, label="object", size=40.0, counts=True, distractor=False):
    """A box that stays in one place, as a track or as a label."""
    box = {"left": float(left), "top": 0.0, "width": float(size), "height": float(size)}
    rest = {"label": label, "counts": counts, "distractor": distractor}
    return pd.DataFrame({"frame": frames, "track_id": track_id} | box | rest)


def scores(tracks, labels, *names, **settings):
    every = evaluate(pd.concat(tracks), pd.concat(labels), EvaluateSettings(**settings)).scores()
    return pytest.approx([every[name] for name in names])


TEN = range(10)


def test_a_switch_halfway_worked_out_on_paper():
    evaluation = evaluate(pd.concat([still(7, range(5)), still(9, range(5, 10))]), still(3, TEN))
    expected = {"DetA": 100, "AssA": 50, "HOTA": 100 * 0.5**0.5, "MOTA": 90, "IDF1": 50, "IDSW": 1, "Frag": 0}
    assert {name: evaluation.scores()[name] for name in expected} == pytest.approx(expected)
    assert evaluation.switches.to_dict("records") == [
        {"frame": 5, "label_id": 3, "from_track": 7, "to_track": 9}
    ]


def test_an_iou_of_exactly_one_half_matches_at_ten_of_nineteen_thresholds():
    half = still(1, TEN).assign(width=20.0)
    assert scores([half], [still(1, TEN)], "HOTA", "MOTA", "MOTP", "IDF1") == [100 * 10 / 19, 100, 50, 100]


def test_a_match_is_kept_against_a_closer_newcomer():
    tracks = [still(1, TEN, left=8), still(2, range(5, 10))]
    assert scores(tracks, [still(1, TEN)], "IDSW", "FP") == [0, 5]


def test_nothing_tracked_or_nothing_labelled():
    some, none = [still(1, TEN)], [still(1, TEN).head(0)]
    assert scores(none, some, "HOTA", "MOTA", "FN", "ML") == [0, 0, 10, 1]
    assert scores(some, none, "HOTA", "IDF1", "FP") == [0, 0, 10]
    assert scores(none, none, "HOTA", "FP", "FN") == [0, 0, 0]
    assert pool([]).scores()["HOTA"] == 0


def test_sequences_are_pooled_not_averaged():
    perfect = evaluate(still(1, range(30)), still(1, range(30)))
    assert pool([perfect, evaluate(still(1, TEN).head(0), still(1, TEN))]).scores()["MOTA"] == 75


@pytest.mark.parametrize(("distractor", "false_boxes"), [(True, 0), (False, 10)])
def test_only_a_distractor_excuses_a_box(distractor, false_boxes):
    labels = [still(1, TEN), still(2, TEN, 100, "static person", counts=False, distractor=distractor)]
    assert scores([still(1, TEN), still(2, TEN, 100)], labels, "TP", "FP", "FN") == [10, false_boxes, 0]


def test_a_region_excuses_every_unmatched_box_inside_it():
    labels = [still(1, TEN), still(-1, TEN, 0, "DontCare", size=200, counts=False, distractor=True)]
    tracks = [still(track, TEN, left) for track, left in enumerate([0, 60, 120, 190])]
    assert scores(tracks, labels, "TP", "FP") == [10, 10]


def test_small_unmatched_boxes_can_be_excused():
    tracks, labels = [still(1, TEN, size=20), still(2, TEN, 100, size=20)], [still(1, TEN, size=20)]
    assert scores(tracks, labels, "TP", "FP") == [10, 10]
    assert scores(tracks, labels, "TP", "FP", ignored_height_pixels=25) == [10, 0]


@pytest.mark.parametrize(
    ("tracked", "labelled", "classes", "expected"),
    [
        (["person", "handbag"], ["pedestrian"], None, [10, 0, 0]),
        (["bee"], ["pedestrian"], None, [10, 0, 0]),
        (["object", "object"], ["Car", "Cyclist"], None, [20, 0, 0]),
        (["0", "1"], ["Car", "Cyclist"], None, [20, 0, 0]),
        (["car", "person"], ["Car", "Pedestrian"], None, [20, 0, 0]),
        (["person", "car"], ["Car", "Pedestrian"], None, [0, 20, 20]),
        (["car"], ["Car", "Pedestrian"], None, [10, 0, 10]),
        (["car", "person"], ["Car", "Pedestrian"], ("car",), [10, 0, 0]),
        (["car", "person"], ["pedestrian"], ("car",), [10, 0, 0]),
        (["car", "person"], ["car"], ("person",), [0, 10, 0]),
    ],
)
def test_which_classes_meet(tracked, labelled, classes, expected):
    tracks, labels = (
        [still(n, TEN, 100 * n, name) for n, name in enumerate(names)] for names in (tracked, labelled)
    )
    assert scores(tracks, labels, "TP", "FP", "FN", classes=classes) == expected


def test_ids_that_are_numbered_in_each_class_stay_apart_when_classes_are_pooled():
    per_class = [still(1, TEN, label="car"), still(1, TEN, left=100, label="person")]
    plain = [still(1, TEN), still(2, TEN, left=100)]
    assert scores(plain, per_class, "HOTA", "MOTA", "IDF1") == [100, 100, 100]
    assert scores(per_class, plain, "HOTA", "MOTA", "IDF1") == [100, 100, 100]


def test_a_track_that_changes_its_class_is_one_track():
    tracks = [still(1, range(5), label="car"), still(1, range(5, 10), label="truck")]
    assert scores(tracks, [still(1, TEN)], "HOTA", "IDSW") == [100, 0]


def test_a_class_that_never_counts_can_be_asked_for():
    labels = pd.concat([still(1, TEN, 0, "pedestrian"), still(2, TEN, 100, "car", counts=False)])
    each = evaluate_classes(still(1, TEN, 100, "car"), labels, EvaluateSettings(classes=("car",)))
    assert {name: evaluation.scores()["HOTA"] for name, evaluation in each.items()} == {"car": 100}


@pytest.mark.parametrize("seed", range(4))
def test_clear_and_idf1_agree_with_motmetrics(seed):
    rng = np.random.default_rng(seed)
    labels = pd.concat([still(n, range(40), 60 * n) for n in range(8)], ignore_index=True)
    labels = labels[rng.random(len(labels)) < 0.9]
    tracks = labels[rng.random(len(labels)) < 0.9].copy()
    tracks["left"] += rng.normal(0, 10, len(tracks))
    tracks["track_id"] = (tracks["track_id"] + np.cumsum(rng.random(40) < 0.1)[tracks["frame"]]) % 8

    accumulator = motmetrics.MOTAccumulator(auto_id=True)
    for frame in range(40):
        truth, found = (table[table["frame"] == frame] for table in (labels, tracks))
        overlap = iou_matrix(*(np.array(table[BOX], np.float64, order="C") for table in (truth, found)))
        accumulator.update(
            truth["track_id"], found["track_id"], np.where(overlap >= 0.5, 1 - overlap, np.nan)
        )
    names = ["mota", "motp", "idf1", "num_switches", "num_false_positives", "num_misses"]
    mota, distance, idf1, *counts = motmetrics.metrics.create().compute(accumulator, metrics=names).iloc[0]
    expected = [100 * mota, 100 * (1 - distance), 100 * idf1, *counts]
    assert scores([tracks], [labels], "MOTA", "MOTP", "IDF1", "IDSW", "FP", "FN") == expected


def test_published_results_score_as_under_trackeval(benchmark_data):
    results = benchmark_data / "results" / "mpntrack-mot17-dpm"
    pooled = pool(
        evaluate(
            formats.read_results(results / f"{source.name}.txt"), formats.load_labels(source, ReadSettings())
        )
        for source in discover([benchmark_data / "val" / "mot17-dpm"])
    ).scores()
    trackeval = {"HOTA": 61.22, "DetA": 52.8, "AssA": 71.12, "MOTA": 57.91, "IDF1": 69.68, "IDSW": 43}
    assert {name: round(pooled[name], 2) for name in trackeval} == trackeval


@pytest.mark.parametrize(
    ("change", "doubt"),
    [
        (lambda labels: labels[2:], None),
        (lambda labels: labels.assign(frame=labels["frame"] - 1), "one frame off"),
        (lambda labels: labels.assign(top=500), "hardly any track lies on a label"),
        (lambda labels: labels.assign(track_id=labels.index), "no two labels share an id"),
        (lambda labels: labels.assign(counts=False), "no label counts"),
        (lambda labels: labels.replace("person", "player"), "no track is of player, and those of person"),
    ],
)
def test_a_mix_up_in_the_inputs_is_named(caplog, change, doubt):
    rows = [(frame, k, name, 99 * k) for frame in range(1, 20) for k, name in enumerate(["person", "car"])]
    tracks = pd.DataFrame(rows, columns=["frame", "track_id", "label", "left"]).assign(
        top=0, width=9, height=9
    )
    tracklace.evaluate(tracks, change(tracks.assign(counts=True, distractor=False)))
    assert doubt in caplog.text if doubt else not caplog.text


def test_a_track_that_starts_and_ends_late_is_not_a_frame_off(caplog):
    walk = pd.DataFrame(
        {"frame": range(21), "track_id": 1, "left": range(0, 63, 3), "top": 0, "width": 20, "height": 40}
    )
    tracklace.evaluate(walk[1:], walk[:-1])
    assert not caplog.text


@pytest.mark.parametrize(
    ("tracked", "warning"),
    [
        (["car", "human"], "yard: no track is of person"),
        (["0", "2"], "yard: the tracks' classes are numbers"),
    ],
)
def test_a_warning_about_classes_names_the_sequence(caplog, tracked, warning):
    tracks, labels = (
        pd.concat([still(1, TEN, 0, first), still(2, TEN, 100, second)])
        for first, second in (tracked, ["car", "person"])
    )
    evaluate(
        tracks, labels, EvaluateSettings(classes=("car", "person") if tracked[0] == "0" else None), "yard"
    )
    assert warning in caplog.text
