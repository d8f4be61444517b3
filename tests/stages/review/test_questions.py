from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

from tracklace import Settings
from tracklace.errors import InputError
from tracklace.frames import Frames
from tracklace.graph import Graph
from tracklace.scene import Scene
from tracklace_stages.review.edits import Edit, with_answer
from tracklace_stages.review.session import Session


def crossings(*lengths):
    """Pairs of objects that cross halfway, where the graph doubtfully swaps them; and each box's object."""
    parts, edges = [], []
    for pair, frames in enumerate(lengths):
        frame, first = np.arange(frames), sum(map(len, parts))
        for side in (1, -1):
            left = 2000 + side * 4 * (frame - frames / 2 + 0.5)
            parts.append(
                pd.DataFrame({"frame": frame, "left": left, "top": 500 * pair, "object": len(parts)})
            )
        for own, other in ((first, first + frames), (first + frames, first)):
            for k in range(frames - 1):
                edges.append(
                    (own + k, other + k + 1, 0.7) if k + 1 == frames // 2 else (own + k, own + k + 1, 0.9999)
                )
    table = pd.concat(parts, ignore_index=True).assign(width=20, height=40, score=0.9, label="object")
    scene = Scene.assemble(
        "s", Frames.regular(max(lengths), 10), table.rename_axis("detection_id").reset_index()
    )
    source, target, probability = map(np.array, zip(*edges, strict=True))
    ends = (scene.rows_of(ids).astype(np.int32) for ids in (source, target))
    graph = Graph.scored(np.full(len(scene), 0.9999, np.float32), *ends, probability.astype(np.float32))
    return Session(scene, graph, Settings()), table["object"].to_numpy()[scene.detection_id]


def test_the_costliest_swap_is_asked_first_and_one_answer_mends_both_its_tracks():
    session, truth = crossings(40, 200, 100)
    tracks, asked = session.solve([]), []
    while question := session.ask(tracks):
        assert len(asked) < 9
        same = [box for box in question.options if truth[box] == truth[question.box]]
        edit = Edit(kind="line-up", boxes=[question.box, *same], others=sorted({*question.options} - {*same}))
        tracks = session.solve(with_answer(tracks, edit))
        asked.append((question.box, question.options))
        if len(asked) == 1:
            pure = pd.Series(tracks.track_id).groupby(truth).nunique() == 1
            assert pure.tolist() == [False, False, True, True, False, False]
    assert len(set(asked)) == len(asked)
    assert len(set(zip(truth, tracks.track_id, strict=True))) == len(set(tracks.track_id)) == 6


def test_a_skipped_track_is_not_asked_about_again():
    session, _ = crossings(100)
    tracks, skipped = session.solve([]), []
    for _ in range(2):
        skipped.append(session.ask(tracks, skipped).box)
    assert len(set(tracks.track_id[skipped])) == 2 and session.ask(tracks, skipped) is None


@pytest.mark.parametrize("boxes", [0, 1])
def test_an_all_but_empty_scene_has_no_question(boxes):
    columns = dict.fromkeys(["detection_id", "frame", "left", "top"], 0) | {
        "width": 9,
        "height": 9,
        "score": 0.9,
    }
    scene = Scene.assemble("s", Frames.regular(5, 10), pd.DataFrame([columns | {"label": "object"}])[:boxes])
    session = Session(scene, Graph.of_nodes(np.full(boxes, 0.99, np.float32)), Settings())
    assert session.ask(session.solve([])) is None


def test_answers_solved_one_by_one_give_the_tracks_of_their_file():
    rng, (session, _) = np.random.default_rng(0), crossings(30, 40)
    tracks = session.solve([])
    for kind in rng.choice(["same", "different", "split", "swap", "delete", "keep"], 60):
        boxes = rng.integers(len(session.scene), size=2).tolist()
        with suppress(InputError):
            tracks = session.solve(with_answer(tracks, Edit(kind=kind, boxes=boxes, frame=rng.integers(30))))
    assert len(tracks.corrections.rows) > 40
    pd.testing.assert_frame_equal(tracks.table, crossings(30, 40)[0].solve(tracks.corrections.rows).table)


def test_a_deletion_drops_the_same_boxes_however_they_are_linked_later():
    session, _ = crossings(40)
    swapped = session.solve([])
    [deletion] = with_answer(swapped, Edit(kind="delete", boxes=[0]))
    mended = with_answer(swapped, Edit(kind="swap", boxes=[0, 1], frame=20))
    assert (session.solve([*mended, deletion]).paths.kept == (swapped.track_id != swapped.track_id[0])).all()
