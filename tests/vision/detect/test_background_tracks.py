"""From a lab's footage to its tracks."""

import numpy as np
import pytest

import tracklace
from tracklace.errors import InputError
from tracklace.settings.detect import DetectSettings
from tracklace.vision.detect import detect_chunk
from tracklace.vision.video import probe

WIDTH, HEIGHT, COUNT = 192, 128, 40
LENGTH, BREADTH = 24, 10
AREA = np.pi / 4 * LENGTH * BREADTH
CENTROID = ["centroid_x", "centroid_y"]
FLOOR = np.s_[15:115, 15:180]


def animal(x, y, degrees=0, scale=1.0, breadth=BREADTH):
    """The pixels whose centres lie in an ellipse."""
    rows, columns = np.indices((HEIGHT, WIDTH)) + 0.5
    offset = (columns - x + 1j * (rows - y)) * np.exp(-1j * np.radians(degrees)) * 2 / scale
    return np.hypot(offset.real / LENGTH, offset.imag / breadth) < 1


@pytest.fixture
def film(tmp_path, encode):
    def write(shapes_at, floor=np.s_[:]):
        view, rng = np.full((COUNT, HEIGHT, WIDTH), 100.0), np.random.default_rng(0)
        for row, image in enumerate(view):
            image[floor] = 190
            image[np.any(shapes_at(row), axis=0)] = 30
        grey = (view + rng.normal(0, 1.5, view.shape)).astype(np.uint8)
        return encode(tmp_path / "clip.mp4", np.stack([grey] * 3, axis=3), 10, crf="15", preset="ultrafast")

    return write


def detected(path, chunk=range(COUNT), **settings):
    return detect_chunk(path, probe(path), chunk, DetectSettings(detector="background", **settings)).table


def counts(table):
    return np.bincount(table.frame[table.score > 0.5], minlength=COUNT).tolist()


def degrees_apart(first, second):
    return np.abs((np.asarray(first) - second + 180) % 360 - 180)


def test_fourteen_fish_that_look_alike_have_fourteen_ids(benchmark_data):
    tracks = tracklace.track(video=benchmark_data / "clips" / "fourteen-fish.mp4", detector="background")
    assert tracks.track_id.nunique() == 14
    assert tracks.groupby("track_id").size().min() >= 195


@pytest.mark.parametrize("zoom", [1, 0.25], ids=["full size", "scaled down"])
def test_an_animal_that_circles_has_its_centroid_area_and_heading(film, monkeypatch, zoom):
    monkeypatch.setattr("tracklace.vision.detect.background.detector.WORKING_PIXELS", 10 * WIDTH * HEIGHT)
    place = 96 + 64j + 40 * np.exp(1j * np.radians(8 * np.arange(COUNT)))
    heading = 90 + 8 * np.arange(COUNT)  # clockwise on the screen, so at first downward
    path = film(lambda row: [animal(place[row].real, place[row].imag, heading[row], 1.5)])
    tracks = tracklace.track(video=path, detector="background", settings={"detect": {"zoom": zoom}})
    np.testing.assert_allclose(tracks[CENTROID], np.column_stack([place.real, place.imag]), atol=0.4)
    np.testing.assert_allclose(tracks.area_pixels, 1.5**2 * AREA, rtol=0.1)
    assert degrees_apart(tracks.heading_degrees, heading).max() < 3
    assert degrees_apart(2 * tracks.axis_degrees, 2 * heading).max() < 6


def test_a_tail_does_not_turn_the_axis_and_a_disc_has_none(film):
    def mouse_and_ball(row):
        x = 40 + 3 * row
        tail = animal(x - 16, 52, 90, 1.3, breadth=2.5)
        return [animal(x, 40, scale=1.5), tail, animal(190 - x, 100, breadth=LENGTH)]

    table = detected(film(mouse_and_ball))
    assert counts(table) == [2] * COUNT
    assert degrees_apart(2 * table.axis_degrees[table.centroid_y < 70], 0).max() < 2 * 8
    assert table.axis_degrees[table.centroid_y > 70].isna().all()


def test_the_measures_are_numbers_even_where_nothing_is_found(film):
    table = detected(film(lambda row: [animal(20 + 4 * row, 60, scale=1) & (row > 30)]), range(10))
    assert table.empty
    assert set(table[[*CENTROID, "area_pixels", "axis_degrees"]].dtypes) == {np.dtype(np.float32)}


@pytest.mark.parametrize(("apart", "degrees"), [((0, 9), 0), ((22, 0), 0), ((14, 0), 90)])
@pytest.mark.parametrize("start", [0, 30], ids=["of the video", "of a chunk"])
def test_animals_that_touch_from_the_start_have_a_box_each(film, apart, degrees, start):
    def centres(row):
        spread = 1 + min(abs(row - start) // 4, 2) * 0.6
        return np.array([20 + 3 * row, 15 + 2 * row]) + np.outer([0, spread], apart)

    path = film(lambda row: [animal(*centres(row)[0]), animal(*centres(row)[1], degrees)])
    for row, found in detected(path, range(start, start + 3)).groupby("frame"):
        found = found[CENTROID].to_numpy()
        np.testing.assert_allclose(found[np.argsort(found.sum(axis=1))], centres(row), atol=2)


def test_animals_that_mostly_touch_are_still_counted(film):
    def chains(row):
        gaps = 22 + 10 * (np.add.outer(np.arange(3), np.arange(3)) % 3 == row // 5 % 3)
        lefts = 15 + 2 * row + np.cumsum(gaps, axis=1) - gaps[:, :1]
        return [animal(x, 12 + 35 * line + row * 0.8) for line in range(3) for x in lefts[line]]

    assert counts(detected(film(chains))) == [9] * COUNT


def test_a_larger_animal_stays_whole_when_a_small_one_brushes_past(film):
    def family(row):
        young = [animal(20 + 3 * row + 5 * k, 10 + 12 * k, scale=0.6) for k in range(7)]
        return [*young, animal(170 - 3.5 * row, 89, scale=1.2)]

    found = counts(detected(film(family)))
    assert found[:10] + found[-10:] == [8] * 20
    assert max(found) == 8


@pytest.mark.parametrize(
    ("visitor", "floor", "is_kept"),
    [
        (lambda row: animal(row * 8 - 180, 90, scale=0.45), np.s_[:], False),
        (lambda row: animal(row * 8 - 180, 90, scale=2.5), FLOOR, False),
        (lambda row: animal(row * 8 - 180, 120, 90, scale=3), np.s_[:], False),
        (lambda row: animal(row * 8 - 180, 116, 90, scale=1.4), FLOOR, False),
        (lambda row: animal(row * 8 - 180, 90, scale=2.5), np.s_[:], True),
        (lambda row: animal(row * 8 - 180, 90), FLOOR, True),
    ],
    ids=["a scrap", "a cloth", "someone leans in", "a finger", "a car in the open", "a second animal"],
)
def test_the_size_range_is_found_from_the_animals_that_stay(film, visitor, floor, is_kept):
    table = detected(film(lambda row: [animal(30 + 3 * row, 35), visitor(row) & (row >= 33)], floor))
    assert counts(table) == [1] * 33 + [1 + is_kept] * 7


@pytest.mark.parametrize(("area_range", "y"), [((15, 60), 15), ((100, 400), 45), ((500, 5000), 95)])
def test_a_stated_size_range_chooses_the_objects(film, area_range, y):
    sizes = {15: 0.4, 45: 1, 95: 2}
    path = film(lambda row: [animal(25 + 3.5 * row, at, 90, scale) for at, scale in sizes.items()])
    table = detected(path, area_range_pixels=area_range)
    assert counts(table) == [1] * COUNT
    np.testing.assert_allclose(table.centroid_y, y, atol=1)


@pytest.mark.parametrize("area_range", [[50, 20], [-1, 20], [20], 20])
def test_a_size_range_is_two_rising_areas(area_range):
    with pytest.raises(InputError, match="area_range_pixels"):
        DetectSettings.parse({"area_range_pixels": area_range})
