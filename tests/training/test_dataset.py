import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from tracklace.errors import InputError
from tracklace.settings import Settings
from tracklace.training.dataset import REDETECTED_SHARE, mix_scenes, training_scenes
from tracklace.training.labelled import FALSE_BOX
from tracklace.training.sets import load_sets


def write_sequence(folder, objects=4, frames=100, detections=True, labelled_frames=None):
    rows = [(f + 1, k + 1, f"{60 * k + f},100,40,90") for f in range(frames) for k in range(objects)]
    (folder / "gt").mkdir(parents=True)
    labels = [f"{f},{k},{box},1,1,1\n" for f, k, box in rows if f <= (labelled_frames or frames)]
    (folder / "gt" / "gt.txt").write_text("".join(labels))
    (folder / "seqinfo.ini").write_text(f"[Sequence]\nframeRate=25\nseqLength={frames}\n")
    if detections:
        (folder / "det").mkdir()
        (folder / "det" / "det.txt").write_text("".join(f"{f},-1,{box},0.9\n" for f, _, box in rows))


def boxes_by(clips, part):
    counts = Counter()
    for clip in clips:
        counts[clip.scene.name.split("/")[part]] += len(clip.scene)
    return {name: count / counts.total() for name, count in counts.items()}


def test_a_sequence_a_set_and_a_folder_of_sets_all_load(tmp_path):
    write_sequence(tmp_path / "found" / "one")
    write_sequence(tmp_path / "drawn" / "one", detections=False)
    drawn, found = load_sets([tmp_path], Settings())
    assert (drawn.scene.name, len(drawn.scene), len(drawn.labels)) == ("drawn/one", 0, 400)
    assert (found.scene.name, found.scene.frames.fps) == ("found/one", pytest.approx(25))
    assert np.bincount(found.identity).tolist() == [100] * 4
    for path in (tmp_path / "found", tmp_path / "found" / "one"):
        assert [each.scene.name for each in load_sets([path], Settings())] == ["found/one"]


def test_a_folder_without_labels_is_refused(tmp_path):
    (tmp_path / "boxes.csv").write_text("frame,left,top,width,height\n0,1,1,5,5\n")
    with pytest.raises(InputError, match="has no labels to train on"):
        load_sets([tmp_path], Settings())


def test_without_sets_all_is_simulated_and_the_seed_decides():
    first, again, other = (training_scenes([], seed, boxes=10_000) for seed in (1, 1, 2))
    assert boxes_by(first, 0) == {"simulated": 1}
    assert all(np.array_equal(a.scene.boxes, b.scene.boxes) for a, b in zip(first, again, strict=True))
    assert not np.array_equal(first[0].scene.boxes, other[0].scene.boxes)


def test_one_short_sequence_fills_a_training_set(tmp_path):
    write_sequence(tmp_path / "one")
    clips = training_scenes([tmp_path / "one"], 0, boxes=15_000, simulated_share=0)
    assert sum(len(clip.scene) for clip in clips) == pytest.approx(15_000, rel=0.1)
    assert boxes_by(clips, 0) == pytest.approx(
        {"real": 1 - REDETECTED_SHARE, "redetected": REDETECTED_SHARE}, abs=0.05
    )


def test_a_crowded_set_does_not_drown_a_sparse_one(tmp_path):
    write_sequence(tmp_path / "crowded" / "one", objects=32, frames=25)
    write_sequence(tmp_path / "sparse" / "one", objects=2, frames=200)
    write_sequence(tmp_path / "crowded" / "two", objects=32, frames=100)
    clips = mix_scenes(load_sets([tmp_path], Settings()), 0, boxes=200_000, simulated_share=0)
    assert boxes_by(clips, 1)["sparse"] > 0.25  # it has 9% of the boxes


def test_the_unlabelled_rest_of_a_video_is_not_trained_on(tmp_path):
    write_sequence(tmp_path / "one", frames=500, labelled_frames=50)
    clips = mix_scenes(
        load_sets([tmp_path], Settings()), 0, boxes=3000, simulated_share=0, redetected_share=0
    )
    assert max(len(clip.scene.frames) for clip in clips) == 50
    assert not any((clip.identity == FALSE_BOX).any() for clip in clips)


@pytest.mark.parametrize(("fps", "matched_fps"), [(1 / 600, 5), (1000, 60)])
def test_clips_are_cut_on_the_matching_clock(tmp_path, fps, matched_fps):
    write_sequence(tmp_path / "one", frames=1000)
    (tmp_path / "one" / "seqinfo.ini").write_text(f"[Sequence]\nframeRate={fps}\nseqLength=1000\n")
    clips = training_scenes([tmp_path], 0, boxes=30_000, simulated_share=0)
    assert np.median([clip.scene.frames.fps for clip in clips]) == pytest.approx(matched_fps, rel=0.3)
    assert np.median([len(clip.scene.frames) for clip in clips]) >= 40


@pytest.mark.parametrize("frames", [1, 2, 3])
def test_a_sequence_of_a_few_frames_gives_only_clips_with_something_to_link(tmp_path, frames):
    write_sequence(tmp_path / "one", objects=1, frames=frames)
    clips = training_scenes([tmp_path], 0, boxes=6000, simulated_share=0)
    assert bool(clips) == (frames > 1)
    assert all(len(clip.scene) and len(clip.scene.frames) > 1 for clip in clips)


def test_a_sequence_with_pixels_is_embedded_and_its_clips_keep_their_vectors(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[2] / "data" / "demo", tmp_path / "demo")
    (folder / "det").mkdir()
    shutil.copy(folder / "gt" / "gt.txt", folder / "det" / "det.txt")
    sequences = load_sets([folder], Settings())
    assert len(sequences[0].scene.embeddings.vector) > 500
    for clip in mix_scenes(sequences, 0, boxes=8000, simulated_share=0, redetected_share=0):
        rows = clip.scene.rows_of(clip.scene.embeddings.detection_id)
        assert len(rows) and (rows >= 0).all()
    (plain,) = load_sets([folder], Settings.parse({"embed": {"backbone": "none"}}))
    assert not plain.scene.embeddings.vector.size


def test_footage_that_is_mostly_empty_gives_clips_of_its_visits(tmp_path):
    rows = "".join(f"{f},1,{f % 1000},100,40,90,1,1,1\n" for f in (*range(1, 61), *range(90_001, 90_061)))
    for name in ("gt", "det"):
        (tmp_path / "trap" / name).mkdir(parents=True)
        (tmp_path / "trap" / name / f"{name}.txt").write_text(rows)
    (tmp_path / "trap" / "seqinfo.ini").write_text("[Sequence]\nframeRate=25\n")
    clips = mix_scenes(load_sets([tmp_path / "trap"], Settings()), 0, boxes=4000, simulated_share=0)
    assert sum(len(clip.labels) > 0 for clip in clips) >= 15
