import numpy as np
import pandas as pd
import pytest

from tracklace.frames import Camera, Frames
from tracklace.geometry.boxes import centres
from tracklace.schema import BOX
from tracklace.training import mishaps
from tracklace.training.labelled import label_boxes, label_scene
from tracklace.training.simulator.detection import detect_perfectly


def swimmers(new_id_every=200):
    """Four objects that go right by a pixel a frame."""
    frame, lane = np.divmod(np.arange(800), 4)
    labels = pd.DataFrame({"frame": frame, "track_id": lane + 4 * (frame // new_id_every)})
    labels = labels.assign(left=frame * 1.0, top=300.0 * lane, width=20.0, height=20.0)
    labels = labels.assign(counts=True, distractor=False, visibility=1.0)
    return label_scene(detect_perfectly(labels, Frames.regular(200, 25), Camera.still(200)), labels)


def steps(labelled):
    return labelled.labels.groupby("track_id")[["left", "top"]].diff().dropna().to_numpy()


@pytest.mark.parametrize("mishap", [mishaps.darting, mishaps.lossy])
def test_objects_jump_and_each_box_stays_on_its_label(mishap):
    clip = mishap(np.random.default_rng(0), swimmers())
    labels = clip.labels.set_index(["frame", "track_id"]).loc[
        zip(clip.scene.frame, clip.identity, strict=True)
    ]
    np.testing.assert_allclose(labels[BOX], clip.scene.boxes, atol=1e-3)
    assert 0 < np.mean(np.hypot(*steps(clip).T) > 1.5) < 0.3
    np.testing.assert_allclose(np.diff(clip.scene.frames.time), 1 / 25)


def test_wings_beat_about_each_centre_in_boxes_and_labels_alike():
    clip = mishaps.flapping(np.random.default_rng(0), swimmers())
    np.testing.assert_allclose(
        clip.scene.boxes[np.lexsort([clip.identity, clip.scene.frame])], clip.labels[BOX]
    )
    np.testing.assert_allclose(
        centres(label_boxes(clip.labels)), centres(label_boxes(swimmers().labels)), atol=1e-3
    )
    assert np.ptp(clip.scene.boxes[:, 2:]) > 5


def test_a_lapse_takes_a_run_of_boxes_and_no_label():
    clip = mishaps.lapsing(np.random.default_rng(0), swimmers())
    skips = pd.Series(clip.scene.frame).groupby(clip.identity).diff().dropna()
    assert skips[skips > 1].min() > 5
    assert (clip.scene.boxes[:, 1] == 300 * clip.identity).all()
    assert len(clip.labels) == 800


@pytest.mark.parametrize(("new_id_every", "darts"), [(200, True), (50, False)])
def test_objects_dart_only_where_none_comes_or_goes(new_id_every, darts, monkeypatch):
    monkeypatch.setattr(mishaps, "FLAPPING_SHARE", 0)
    clips = mishaps.with_mishaps([swimmers(new_id_every)] * 30, [0])
    assert any(steps(clip)[:, 1].any() for clip in clips) == darts
