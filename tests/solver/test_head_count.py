from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from tracklace.errors import InputError
from tracklace.frames import Camera, Embeddings
from tracklace.solver import head_count, head_count_pieces


@pytest.fixture
def two_return(sketch):
    """Two objects leave for a minute, and each comes back near where it was."""
    sketch.track("a", range(30), 0)
    sketch.track("b", range(30), 200)
    sketch.track("c", range(630, 660), 10)
    sketch.track("d", range(630, 660), 190)
    return sketch


def initials(tracks):
    return ["".join(dict.fromkeys(box[0] for box in track)) for track in tracks]


def test_tracks_are_joined_across_a_long_gap_and_no_box_is_lost(two_return):
    tracks = two_return.solve(head_count=2)
    assert initials(tracks) == ["ac", "bd"]
    assert sum(map(len, tracks)) == 120
    assert two_return.link_probability["c630"] <= 0.25


def test_no_more_is_joined_than_the_count_demands(two_return):
    assert len(two_return.solve(head_count=3)) == 3
    assert two_return.solve(head_count=4) == two_return.solve()


def test_the_camera_is_allowed_for(sketch):
    for name, frames, left in [("a", 0, 0), ("b", 0, 200), ("c", 40, 200), ("d", 40, 400)]:
        sketch.track(name, range(frames, frames + 30), left)
    camera = Camera.still(70)
    camera.warp[31:41, 0, 2] = 20
    assert initials(sketch.solve(scene=sketch.scene(camera=camera), head_count=2)) == ["ac", "bd"]


def test_the_count_holds_across_a_cut(two_return):
    scene = two_return.scene(camera=replace(Camera.still(660), cut=np.arange(660) == 300))
    assert [len(track) for track in two_return.solve(scene=scene, head_count=2)] == [60, 60]


def test_appearance_decides_who_is_who_after_a_cut(sketch):
    rng = np.random.default_rng(0)
    looks = dict(
        zip("abcdefFAEBDC", rng.normal(size=(6, 16))[[0, 1, 2, 3, 4, 5, 5, 0, 4, 1, 3, 2]], strict=True)
    )
    for place, name in enumerate(looks):
        sketch.track(name, range(80, 160) if name.isupper() else range(80), 100 * (place % 6))
    vectors = np.float32([looks[box[0]] + 0.3 * rng.normal(size=16) for box in sketch.boxes])
    camera = replace(Camera.still(160), cut=np.arange(160) == 80)
    scene = sketch.scene(camera=camera, embeddings=Embeddings(np.arange(len(vectors)), vectors))
    assert initials(sketch.solve(scene=scene, head_count=6)) == ["aA", "bB", "cC", "dD", "eE", "fF"]


def test_appearance_decides_who_is_who_though_they_come_one_at_a_time(sketch):
    rng, looks = np.random.default_rng(0), dict(zip("abcdefgh", [0, 1, 1, 0, 2, 0, 2, 1], strict=True))
    for turn, name in enumerate(looks):
        sketch.track(name, range(100 * turn, 100 * turn + 30), 0)
    vectors = rng.normal(size=(3, 16))[[looks[box[0]] for box in sketch.boxes]]
    vectors = np.float32(vectors + 0.2 * rng.normal(size=vectors.shape))
    scene = sketch.scene(embeddings=Embeddings(np.arange(len(vectors)), vectors))
    assert initials(sketch.solve(scene=scene, head_count=3)) == ["adf", "bch", "eg"]


def test_only_the_boxes_of_an_overfull_frame_go_and_from_the_weaker_track(sketch):
    sketch.track("a", range(30), 0)
    sketch.track("b", range(10, 15), 50)
    sketch.track("c", range(28, 58), 5)
    assert sketch.solve(head_count=1) == [sketch.run("a", 0, 29) + sketch.run("c", 29, 58)]


def test_a_briefly_missed_object_does_not_lend_out_its_identity(sketch):
    sketch.track("a", range(32), 0)
    sketch.track("b", range(28, 60), 2)
    sketch.track("c", [*range(27), *range(33, 60)], 200)
    assert initials(sketch.solve(head_count=2)) == ["ab", "c"]


def test_objects_that_hold_their_course_are_followed_as_they_pass_unseen(sketch):
    for name, frames, left, speed in [
        ("a", 0, 0, 4),
        ("b", 0, 600, -4),
        ("c", 110, 0, 4),
        ("d", 110, 600, -4),
    ]:
        sketch.track(name, range(frames, frames + 50), left, speed)
    assert initials(sketch.solve(head_count=2)) == ["ac", "bd"]


def test_a_piece_goes_into_the_gap_of_a_track(sketch):
    sketch.track("a", [0, 1, 2, 28, 29], 0)
    sketch.track("b", [4, 5], 5)
    assert sketch.solve(head_count=1) == [["a0", "a1", "a2", "b4", "b5", "a28", "a29"]]


def test_unrelated_classes_are_not_joined(sketch):
    sketch.track("a", range(10), 0, label="dog")
    sketch.track("b", range(20, 30), 0, label="person")
    sketch.track("c", range(40, 50), 300, label="dog")
    assert initials(sketch.solve(head_count=2)) == ["ac", "b"]


@pytest.mark.parametrize("correction", ["forbid a3 c640", "link a3 d640"])
def test_corrections_steer_the_joins(two_return, correction):
    assert initials(two_return.solve(correction, head_count=2)) == ["ad", "bc"]


@pytest.mark.parametrize(
    ("corrections", "count"), [(["link a0 a9", "link b0 b9"], 1), (["forbid a0 c640", "forbid a0 d640"], 2)]
)
def test_corrections_that_need_more_identities_are_refused(two_return, corrections, count):
    with pytest.raises(InputError, match=f"head_count={count}"):
        two_return.solve(*corrections, head_count=count)


@pytest.mark.parametrize("horizon", [4, 512])
def test_every_frame_keeps_as_many_boxes_as_the_count_allows(random_sketch, monkeypatch, horizon):
    monkeypatch.setattr(head_count, "HORIZON", horizon)
    monkeypatch.setattr(head_count_pieces, "BRIEF_SECONDS", 0)

    def per_frame(tracks):
        return Counter(box[1:] for track in tracks for box in track)

    for seed in range(60):
        sketch, count = random_sketch(np.random.default_rng(seed)), 1 + seed % 6
        free, tracks = sketch.solve(), sketch.solve(head_count=count, max_step_pixels=1000)
        assert len(tracks) <= count
        assert per_frame(tracks) == {frame: min(boxes, count) for frame, boxes in per_frame(free).items()}


def test_no_link_is_made_that_the_object_could_not_have(sketch):
    sketch.track("a", range(40), 0, speed=1)
    sketch.track("b", range(40, 50), 400, speed=1)  # a stray, right after "a" is lost
    sketch.track("c", range(52, 100), 0, speed=1)
    assert sketch.solve(head_count=1) == [sketch.run("a", 0, 40) + sketch.run("c", 52, 100)]


def test_the_shorter_track_loses_just_the_boxes_that_are_out_of_reach(sketch):
    sketch.track("a", range(60), 0)
    sketch.track("b", range(60, 90), 100)
    assert sketch.solve(head_count=1, max_step_pixels=10) == [
        sketch.run("a", 0, 60) + sketch.run("b", 69, 90)
    ]
    assert sketch.link_probability["b69"] <= 0.25


def test_a_leap_of_the_matchers_own_is_undone(sketch):
    for name, frames, left in [("a", 0, 0), ("b", 0, 200), ("c", 600, 0), ("d", 600, 200)]:
        sketch.track(name, range(frames, frames + 600), left)
    sketch.edges["a599", "d600"] = 0.99
    assert initials(sketch.solve(head_count=2)) == ["ac", "bd"]
