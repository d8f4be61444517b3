import numpy as np
import pytest

from tracklace.vision.detect.detected import Detected
from tracklace.vision.detect.scores import discount_small


def frame(*objects):
    side, score, label = np.float32(objects).reshape(-1, 3).T
    return Detected(np.stack([0 * side, 0 * side, side, side], axis=1), score, label.astype(int).astype(str))


def test_boxes_far_smaller_than_the_sure_ones_of_their_class_lose_score():
    found = {
        3: frame((80, 0.99, 0), (40, 0.8, 0), (20, 0.6, 0), (10, 0.6, 1)),
        0: frame(),
        1: frame((80, 0.3, 0)),
    }
    tempered = discount_small(found, 96, 0.1)
    assert tempered[3].score.tolist() == pytest.approx([0.99, 0.8**4, 0.6])
    assert tempered[3].label.tolist() == ["0", "0", "1"]
    assert (len(tempered[0].score), tempered[1].score[0]) == (0, pytest.approx(0.3))
    assert discount_small(found, 19, 0.1)[3].score.tolist() == pytest.approx([0.99, 0.8, 0.6, 0.6])


def test_a_scene_of_small_objects_keeps_its_scores():
    assert discount_small({0: frame((15, 0.7, 0), (15, 0.4, 0))}, 96, 0.1)[0].score.tolist() == pytest.approx(
        [0.7, 0.4]
    )
    assert not len(discount_small({0: frame()}, 96, 0.1)[0].score)
