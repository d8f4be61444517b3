import cv2
import numpy as np
import pytest

from tracklace.frames import Frames
from tracklace.settings.detect import DetectSettings
from tracklace.vision.detect.changes import Changes
from tracklace.vision.detect.detected import Detected
from tracklace.vision.detect.predictor import Predictor
from tracklace.vision.detect.skipping import Skipping
from tracklace.vision.video.pictures import Picture

SIZE = (1280, 704)
VIEW = cv2.resize(np.random.default_rng(0).integers(0, 200, (44, 80, 3), np.uint8), SIZE)


def painted(boxes, colour=(255, 255, 255), view=VIEW):
    image = view.copy()
    for left, top, width, height in boxes:
        image[top : top + height, left : left + width] = colour
    return image


def has_changed(*images):
    changes, frames = Changes(), Frames.regular(1, 10, size=SIZE)
    return [bool(changes.update(Picture(frames, 0, image).preview).any()) for image in images][1:]


@pytest.mark.parametrize("deviation", [0, 3, 12])
def test_noise_is_no_change_but_a_small_object_is(deviation):
    noise = np.random.default_rng(1).normal(0, deviation, (4, *VIEW.shape))
    images = (np.array([VIEW, VIEW, VIEW, painted([(600, 300, 5, 5)])]) + noise).clip(0, 255).astype(np.uint8)
    assert has_changed(*images) == [False, False, True]


def test_faint_dark_and_equally_bright_objects_and_a_pan_are_changes():
    faint = VIEW.copy()
    faint[300:340, 600:640] += 7
    grey, box = np.full_like(VIEW, 100), [(600, 300, 20, 20)]
    assert has_changed(VIEW, faint) == [True]
    assert has_changed(VIEW // 10, painted(box) // 10) == [True]
    assert has_changed(grey, painted(box, (160, 70, 100), grey)) == [True]
    noise = np.random.default_rng(0).integers(0, 255, VIEW.shape, np.uint8)
    assert has_changed(noise, np.roll(noise, 9, axis=1)) == [True]


def test_slow_change_adds_up():
    patch = painted([(600, 300, 40, 40)], 1, 0 * VIEW)
    assert has_changed(*(VIEW + level * patch for level in range(8))).count(True) == 1


def test_a_tiny_object_in_a_large_frame_is_seen_to_move():
    size, seen = (3840, 2160), []
    nothing = Detected(np.zeros((0, 4)), np.zeros(0), np.zeros(0, str))
    predictor = Predictor(size, lambda images: [seen.append(1) or nothing for _ in images])
    view, frames = np.full((*size[::-1], 3), 100, np.uint8), Frames.regular(3, 10, size=size)
    view[:99, :99] = (0, 0, 255)  # so that the object is faint beside the picture's range
    images = (painted([(left, 900, 4, 4)], 145, view) for left in (100, 100, 120))
    Skipping(predictor, size, DetectSettings()).detect([Picture(frames, *each) for each in enumerate(images)])
    assert len(seen) == 2


def follow(boxes_by_frame, takes_any_size=True, batch_size=1, **settings):
    """What a detector of white blocks finds in each frame, and the (height, width) of each picture it saw."""
    shapes = []

    def find(image):
        shapes.append(image.shape[:2])
        stats = cv2.connectedComponentsWithStats(cv2.inRange(image, (225,) * 3, (255,) * 3))[2][1:]
        corners = np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:4]], dtype=np.float32)
        return Detected(corners, np.ones(len(stats)), np.full(len(stats), "block"))

    predictor = Predictor(SIZE, lambda images: list(map(find, images)), takes_any_size=takes_any_size)
    skipping, frames = Skipping(predictor, SIZE, DetectSettings(**settings)), Frames.regular(99, 2, size=SIZE)
    pictures = [Picture(frames, index, painted(boxes)) for index, boxes in enumerate(boxes_by_frame)]
    batches = (pictures[start : start + batch_size] for start in range(0, len(pictures), batch_size))
    return [
        sorted(map(tuple, each.boxes.tolist())) for batch in batches for each in skipping.detect(batch)
    ], shapes


@pytest.mark.parametrize("batch_size", [1, 4])
def test_an_unchanged_picture_keeps_the_boxes_of_the_last(batch_size):
    truth = [[(left, 50, 30, 60)] for left in (10, 10, 10, 10, 10, 30, 30)] + [[], []]
    found, shapes = follow(truth, takes_any_size=False, batch_size=batch_size)
    assert found == truth
    assert len(shapes) in (3, 4)  # what hid beside a moving edge may show one frame later
    assert follow(truth, every_frame=True) == (truth, [SIZE[::-1]] * len(truth))


def test_only_strips_are_looked_at_and_what_stands_still_is_kept():
    standing = [(50, 40, 30, 60), (500, 200, 700, 50), (1200, 600, 30, 60)]  # seams cut through the long one
    truth = [
        sorted([*standing, (100 + 45 * step, 330, 30, 60), *[(900, 100, 20, 20)] * (3 <= step < 6)])
        for step in range(12)
    ]
    found, shapes = follow(truth)
    assert found == truth
    assert [index for index, shape in enumerate(shapes) if shape == SIZE[::-1]] == [0, 10]
    assert np.median(np.prod(shapes, axis=1)) < np.prod(SIZE) / 4


def test_large_objects_are_looked_for_in_a_smaller_picture_unless_zoom_is_set():
    truth = [[(20 + 30 * step, 20, 1100, 660)] for step in range(3)]
    found, shapes = follow(truth)
    np.testing.assert_allclose(found, truth, atol=3)
    assert shapes[1][0] == 448
    assert follow(truth, zoom=1.1)[1][1][0] == 704
