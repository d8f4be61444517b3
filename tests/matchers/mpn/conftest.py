import numpy as np
import pandas as pd
import pytest

from tracklace.detections.scale import scaled
from tracklace.frames import Frames
from tracklace.matchers.mpn.chains import link, unlinked
from tracklace.matchers.mpn.detection_features import detection_features
from tracklace.matchers.mpn.tracklet_graph import LinkingState
from tracklace.scene import Scene
from tracklace.settings.graph import GraphSettings


@pytest.fixture
def linked():
    """Makes the state in which each `{frame: left}` is one chain of sure 100 px boxes, at 10 fps.

    The function also returns each chain's rows.
    """

    def make(*chains):
        boxes = [
            (frame, left, number) for number, chain in enumerate(chains) for frame, left in chain.items()
        ]
        table = pd.DataFrame(boxes, columns=["frame", "left", "chain"])
        table = table.assign(detection_id=table.index, top=450, width=100, height=100, score=1, label="thing")
        frames = Frames.regular(max(40, table["frame"].max() + 1), 10, size=(2000, 1000))
        scene = scaled(Scene.assemble("s", frames, table))
        scene, features = detection_features(
            scene, np.ones(len(scene), np.float32), np.ones(len(scene), bool)
        )
        rows = [scene.rows_of(part.index).astype(np.int32) for _, part in table.groupby("chain")]
        tails, heads = np.concatenate([r[:-1] for r in rows]), np.concatenate([r[1:] for r in rows])
        link(links := unlinked(len(scene)), scene, tails, heads, np.ones(len(tails), np.float32))
        return LinkingState(
            scene, np.zeros(len(scene), np.int32), features, None, links, GraphSettings()
        ), rows

    return make
