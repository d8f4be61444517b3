import numpy as np

from tracklace.vision.detect.detected import Detected
from tracklace.vision.detect.selection import suppress_duplicates


def test_one_object_under_two_labels_is_one_box():
    corners = np.float32([[0, 0, 10, 10], [0, 0, 10, 10], [0, 0, 10, 8], [0, 0, 10, 8], [5, 5, 5, 9]])
    found = Detected(corners, np.linspace(0.9, 0.5, 5), np.array(["car", "truck", "car", "person", "car"]))
    assert suppress_duplicates(found).tolist() == [0, 3]


def test_oriented_boxes_are_compared_by_their_polygons():
    rising, falling = np.float32([[0, 1, 1, 0, 9, 8, 8, 9], [0, 8, 1, 9, 9, 1, 8, 0]])
    polygons = {"polygon": [rising, falling, rising + 0.05]}
    found = Detected(np.float32([[0, 0, 9, 9]] * 3), np.array([0.9, 0.8, 0.7]), np.full(3, "ship"), polygons)
    assert suppress_duplicates(found, oriented=True).tolist() == [0, 1]
    assert suppress_duplicates(found).tolist() == [0]
