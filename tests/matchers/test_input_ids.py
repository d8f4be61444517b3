import numpy as np
import pandas as pd
import pytest

import tracklace

FPS = 10


def walk(who, frames, left, top=0, speed=4):
    frames = np.array(frames)
    left = left + speed * (frames - frames[0])
    return pd.DataFrame({"frame": frames, "left": left, "top": top, "width": 40, "height": 90, "who": who})


def table(*walks):
    return pd.concat(walks, ignore_index=True)


def tracked(boxes, ids, are_tags=None):
    """The objects on each track, none of whose boxes may be lost."""
    settings = {"classify": {"id_column": "tag", "ids_are_tags": are_tags}, "camera": {"motion": "fixed"}}
    tracks = tracklace.track(boxes.assign(tag=ids), FPS, settings=settings).dropna(subset="detection_id")
    assert len(tracks) == len(boxes)
    return sorted("".join(sorted(set(each))) for _, each in tracks.groupby("track_id")["who"])


RETURNS = table(
    walk("a", range(40), 0),
    walk("b", range(40), 0, top=200),
    walk("a", range(600, 640), 500, top=200),
    walk("b", range(600, 640), 500),
)
# They meet and turn back, which looks just as if they had passed each other.
BOUNCE = table(
    walk("a", range(20), 0, speed=10),
    walk("b", range(20), 410, speed=-10),
    walk("a", range(22, 42), 190, speed=-10),
    walk("b", range(22, 42), 220, speed=10),
)


@pytest.mark.parametrize("every", [1, 37])
@pytest.mark.parametrize("are_tags", [None, False])
def test_an_id_joins_tracks_across_any_gap(every, are_tags):
    assert tracked(RETURNS, RETURNS["who"].where(RETURNS.index % every == 0), are_tags) == ["a", "b"]


def test_a_tag_in_a_held_frame_counts():
    boxes = table(*(RETURNS.assign(frame=3 * RETURNS["frame"] + copy) for copy in range(3)))
    assert tracked(boxes, boxes["who"].where(boxes["frame"] % 3 == 1)) == ["a", "b"]


def test_a_tag_joins_tracks_across_a_leap():
    boxes = table(walk("a", range(20), 0), walk("a", range(20, 40), 900))
    assert tracked(boxes, 7) == ["a"]


@pytest.mark.parametrize("every", [1, 15])
def test_tags_undo_a_swap(every):
    ids = BOUNCE["who"].where(BOUNCE["frame"] % every == 0)
    assert tracked(BOUNCE, None) == ["ab", "ab"]
    assert tracked(BOUNCE, ids, are_tags=True) == ["a", "b"]


def test_ids_on_every_box_settle_a_meeting_that_leaves_the_matcher_unsure():
    boxes = table(
        walk("a", range(20), 10, speed=10),
        walk("b", range(20), 400, speed=-10),
        walk("a", range(25, 45), 200, speed=-2),
        walk("b", range(25, 45), 210, speed=2),
    )
    assert tracked(boxes, boxes["who"]) == ["a", "b"]


@pytest.mark.parametrize("later", [{"a": "b", "b": "a"}, {"a": "c", "b": "b"}], ids=["swap", "new id"])
def test_a_trackers_switch_in_plain_view_is_not_followed(later, caplog):
    ids = RETURNS["who"].where(RETURNS["frame"] < 5, RETURNS["who"].map(later))
    assert tracked(RETURNS, ids) == ["a", "b"]
    assert "set classify.ids_are_tags=true" in caplog.text


def test_misread_tags_are_outvoted():
    assert tracked(RETURNS, RETURNS["who"].mask(RETURNS.index % 13 == 5, "b")) == ["a", "b"]


@pytest.mark.parametrize("ids", [-1, None, "", 7], ids=["negative", "missing", "empty", "on two at once"])
def test_ids_that_name_no_one_object_say_nothing(ids):
    assert tracked(RETURNS, ids) == ["a", "a", "b", "b"]


def test_classes_have_their_own_ids():
    boxes = RETURNS.assign(label=RETURNS["who"].map({"a": "cat", "b": "dog"}))
    assert tracked(boxes, 7) == ["a", "b"]


def test_a_weak_box_with_a_tag_is_kept():
    boxes = table(walk("a", range(40), 0).assign(score=0.9), walk("a", [90], 600).assign(score=0.1))
    assert tracked(boxes, 7) == ["a"]


@pytest.mark.parametrize("are_tags", [None, False])
def test_boxes_that_make_no_track_need_no_ids(are_tags):
    boxes = table(walk("a", [0], 0).assign(score=0.1), walk("b", [90], 600).assign(score=0.2))
    settings = {"classify": {"id_column": "tag", "ids_are_tags": are_tags}}
    assert tracklace.track(boxes.assign(tag=-1), FPS, settings=settings).empty


def test_a_missing_column_is_refused():
    with pytest.raises(tracklace.InputError, match="have no track_id; their other columns are: who"):
        tracklace.track(RETURNS, FPS, settings={"classify": {"id_column": "track_id"}})
