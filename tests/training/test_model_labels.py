import numpy as np
import pandas as pd

from tracklace.frames import Frames
from tracklace.scene import Scene
from tracklace.training.labelled import label_scene
from tracklace.training.model_labels import sure_tracks


def test_tracks_are_cut_at_doubtful_links_and_only_those_pieces_are_open_ended():
    links = {1: [np.nan, 0.99, np.nan, 0.6, 1.0], 2: [np.nan, 0.95, 0.99, 0.99, 0.99]}
    rows = [(10 + k, track, 200.0 * track, links[track][k]) for k in range(5) for track in links]
    tracks = pd.DataFrame(rows, columns=["frame", "track_id", "left", "link_probability"])
    tracks = tracks.assign(top=0.0, width=50.0, height=50.0, label="bee", score=1.0, source="detected")
    frames = Frames.regular(5, 25, 10)
    scene = Scene.assemble("", frames, tracks.drop(index=4).assign(detection_id=range(9)))

    labelled = label_scene(scene, sure_tracks(tracks, frames))
    assert labelled.is_model_labelled
    assert labelled.identity.tolist() == [0, 1, 0, 1, 1, 2, 1, 2, 1]
    np.testing.assert_equal(labelled.open_spans.T, [[10, 12], [np.nan] * 2, [13, 14], [np.nan] * 2])


def test_what_was_filled_across_a_doubtful_link_is_no_label():
    link = [np.nan, np.nan, 0.99, np.nan, np.nan, 0.6]
    source = ["detected", "hidden", "detected", "hidden", "hidden", "detected"]
    tracks = pd.DataFrame({"frame": range(6), "track_id": 1, "link_probability": link, "source": source})
    labels = sure_tracks(tracks.assign(x=0.0, y=0.0, label="bee"), Frames.regular(6, 25))
    assert labels["frame"].tolist() == [0, 1, 2, 5]
