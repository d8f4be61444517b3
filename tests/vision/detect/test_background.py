from fractions import Fraction

import cv2
import numpy as np
import pytest

from tracklace.errors import InputError
from tracklace.geometry.boxes import iou_matrix
from tracklace.schema import BOX
from tracklace.settings.detect import DetectSettings
from tracklace.vision.detect import detect_chunk
from tracklace.vision.detect.background.blobs import find_blobs, median_area
from tracklace.vision.detect.background.clocks import find_clocks
from tracklace.vision.detect.background.ghosts import remove_ghosts
from tracklace.vision.detect.background.model import Background
from tracklace.vision.video import probe

WIDTH, HEIGHT, COUNT = 192, 128, 50
WHOLE = [(0, 0), (WIDTH, 0), (WIDTH, HEIGHT), (0, HEIGHT)]


def scenery(seed, width=WIDTH):
    return cv2.resize(np.random.default_rng(seed).uniform(70, 150, (12, width // 12, 3)), (width, HEIGHT))


def walkers(row):
    return np.float32([[5 + 3 * row, 15, 14, 30], [170 - 3 * row, 75, 16, 36]])


def film(view_at, boxes_at=walkers, light_at=lambda row, image: image, greys=(15, 215)):
    rng, images = np.random.default_rng(0), []
    for row in range(COUNT):
        image = view_at(row).copy()
        for (left, top, width, height), grey in zip(boxes_at(row).astype(int), greys, strict=False):
            image[top : top + height, left : left + width] = grey
        images.append(np.clip(light_at(row, image) + rng.normal(0, 2, image.shape), 0, 255).astype(np.uint8))
    return images


@pytest.fixture
def detect(tmp_path, encode):
    def run(images, chunk=None, fps=10, times=None, **settings):
        path = encode(tmp_path / "clip.mp4", images, fps, times=times, crf="18", preset="veryfast")
        settings = DetectSettings(detector="background", **settings)
        found = detect_chunk(path, probe(path), chunk or range(len(images)), settings)
        return found.sampled, found.table

    return run


def assert_found(table, rows=range(COUNT), boxes_at=walkers, overlap=0.8):
    assert set(table.frame) == set(rows)
    for row, found in table.groupby("frame"):
        sure = found[found.score > 0.5][BOX].to_numpy()
        assert len(sure) == len(boxes_at(row)), row
        assert iou_matrix(boxes_at(row), sure).max(axis=1).min() > overlap, row


LIGHTS = {
    "steady": lambda row, image: image,
    "dusk": lambda row, image: image * (1.1 - row / 80),
    "haze": lambda row, image: image + row * 0.8,
    "cloud": lambda row, image: image * (1 - 0.3 * np.sin(np.arange(WIDTH) / 90 + row / 12) ** 2)[:, None],
    "warm lamp": lambda row, image: image * ([1.15, 1, 0.8] if row > 30 else 1),
}


@pytest.mark.parametrize("light", LIGHTS)
def test_objects_are_found_as_the_light_changes(detect, light):
    sampled, table = detect(film(lambda _: scenery(0), light_at=LIGHTS[light]))
    assert sampled.all()
    assert_found(table)


def soft(x, y, radius):
    """A disc with a wide penumbra."""
    rows, columns = np.indices((HEIGHT, WIDTH, 1))[:2]
    return 1 / (1 + np.exp((np.hypot(columns - x, rows - y) - radius) / 3))


def relit_window(row, image):
    image[50:72, 20:150] *= 1.3 if row > 30 else 0.7
    return image


LOCAL_LIGHTS = {
    "a lamp": lambda row, image: image * (1 + 0.5 * soft(110, 30, 25) * (row >= 25)),
    "a shadow": lambda row, image: image * (1 - 0.5 * soft(5 * row - 30, 60, 45)),
    "a window": relit_window,
}


@pytest.mark.parametrize("light", LOCAL_LIGHTS)
def test_light_on_a_part_of_the_picture_neither_hides_nor_makes_objects(detect, light):
    def mouse(row):
        return np.float32([[5 + 3 * row, 25, 12, 8]])

    images = film(lambda _: scenery(0), mouse, LOCAL_LIGHTS[light])
    assert_found(detect(images[::2])[1], range(COUNT // 2), lambda row: mouse(2 * row), overlap=0.65)


def test_a_large_blurred_object_is_not_taken_for_light():
    images = [np.uint8(np.full(3, 150) - 100 * soft(30 + 16 * k, 30 + 64 * (k % 2), 20)) for k in range(9)]
    np.testing.assert_allclose(Background.fit(images).blobs(images[4]).area, [np.pi * 26**2], rtol=0.1)


@pytest.mark.parametrize("speck", [(0, 0), (-60, 0)], ids=["on it", "beside it"])
def test_a_blurred_object_is_not_taken_for_light_because_something_sharp_moves_too(speck):
    places = [(36 + 15 * k, 34 + 60 * (k % 2)) for k in range(9)]
    images = [np.uint8(np.full(3, 150) - 80 * soft(*place, 20)) for place in places]
    for image, place in zip(images, places, strict=True):
        cv2.circle(image, np.add(place, speck) % WIDTH, 3, (0, 0, 0), -1)
    assert Background.fit(images).blobs(images[4]).area.sum() > np.pi * 20**2


def test_a_small_blurred_spot_keeps_its_whole_size():
    rows, columns = np.indices((240, 320, 1))[:2]
    squares = [(columns - 40 - 30 * k) ** 2 + (rows - 120) ** 2 for k in range(9)]
    images = [np.uint8(np.full(3, 40) + 90 * np.exp(-each / 2 / 7**2)) for each in squares]
    np.testing.assert_allclose(Background.fit(images).blobs(images[4]).area, [np.pi * 13**2], rtol=0.15)


def test_a_large_plain_object_is_not_taken_for_light():
    background = Background.fit([np.full((HEIGHT, WIDTH, 3), 150, np.uint8)])
    image = np.uint8(background.still * (1 - 0.4 * soft(30, 30, 25)))
    image[50:110, 90:170] = 100
    assert background.blobs(image).corners().tolist() == [[90, 50, 170, 110]]


def walled(_):
    view = np.full((HEIGHT, WIDTH, 3), 70.0)
    view[8:120, 2:190], view[55:65, 20:170] = 140, 90
    return view


@pytest.mark.parametrize(("view_at", "dusk"), [(lambda _: scenery(0) + 40, 25), (walled, 10)])
def test_objects_are_found_before_and_after_the_lights_go_down(detect, view_at, dusk):
    images = film(view_at, greys=(15, 15))
    assert_found(detect(images[:dusk] + [np.uint8(0.15 * image) for image in images[dusk:]])[1], overlap=0.7)


@pytest.mark.parametrize(
    ("shift", "degrees", "start"), [((3, 3), 0, 25), ((0.6, -1.4), 0, 48), ((-2, 0), 1, 10)]
)
def test_a_nudge_of_the_camera_makes_no_objects(detect, shift, degrees, start):
    room = np.full((HEIGHT, WIDTH, 3), 150.0)
    for left in range(15, 180, 35):
        room[52:68, left : left + 14] = room[114:122, left : left + 14] = 70
    room = cv2.GaussianBlur(room, (0, 0), 0.7)
    warp = cv2.getRotationMatrix2D((0, 0), degrees, 1) + np.c_[np.zeros((2, 2)), shift]
    nudged = cv2.warpAffine(room, warp, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REPLICATE)
    assert_found(detect(film(lambda row: nudged if row >= start else room))[1])


def test_bursts_of_footage_between_long_pauses_each_have_a_background(detect):
    times = [row / 10 + 600 * (row >= 25) for row in range(COUNT)]
    assert_found(detect(film(lambda row: scenery(row // 25)), times=times)[1])


def test_a_blank_wall_and_a_part_of_the_video(detect):
    assert_found(detect(film(lambda _: np.full((HEIGHT, WIDTH, 3), 120.0)), range(20, 26))[1], range(20, 26))


def test_boxes_are_in_the_pixels_of_the_video_at_any_working_size(detect):
    assert_found(detect(film(lambda _: scenery(0)), zoom=0.25)[1], overlap=0.75)


def test_each_shot_has_its_own_background(detect):
    assert_found(detect(film(lambda row: scenery(row // 30)))[1])


def test_flickering_leaves_are_not_objects(detect):
    def windy(row):
        view = scenery(0)
        view[50:70, 60:120] += np.random.default_rng(row).normal(0, 25, (20, 60, 1))
        return view

    assert_found(detect(film(windy))[1])


def test_a_burnt_in_clock_is_no_object(detect):
    images = film(lambda _: scenery(0))[::3]
    for row, image in enumerate(images):
        cv2.putText(image, f"12:00:{7 + row:02d}", (60, 125), 0, 0.5, (255, 255, 255), 2)
    assert_found(detect(images)[1], range(len(images)), lambda row: walkers(3 * row))


@pytest.mark.parametrize("grey", [245, 10])
def test_an_animal_that_rests_on_white_bars_is_no_clock(grey):
    images = np.full((20, HEIGHT, WIDTH, 3), 70, np.uint8)
    images[:, 2:16, ::6] = 240
    images[5:11, 4:14, 80:100] = grey
    assert not find_clocks(list(images)).any()


def test_someone_who_leans_in_does_not_hide_a_small_animal(detect):
    def animal(row):
        return np.float32([[5 + 3 * row, 15, 6, 6]])

    def with_visitor(row):
        return np.vstack(
            [animal(row), [[20 + 8 * (row - 42), 50, 90, 78]] if row >= 42 else np.zeros((0, 4))]
        )

    table = detect(film(lambda _: scenery(0), with_visitor))[1]
    assert_found(table[table.top < 30], boxes_at=animal, overlap=0.6)


def test_marks_that_flicker_in_place_do_not_set_the_scale_of_objects():
    contrast = np.zeros((20, HEIGHT, WIDTH), np.uint8)
    contrast[:, 110:116, 20:26] = 100
    for sample in range(5):  # a car, in a quarter of the samples
        contrast[sample, 20:60, 30 * sample : 30 * sample + 50] = 100
    samples = [find_blobs(each, np.full((HEIGHT, WIDTH), 3.0)) for each in contrast]
    assert median_area(samples, (HEIGHT, WIDTH)) == pytest.approx(40 * 50, abs=4)


@pytest.mark.parametrize(
    ("rest", "fps", "chunk"),
    [
        (range(10, 40), 10, range(COUNT)),
        (range(44), 10, range(COUNT)),
        (range(5, 45), Fraction(1, 10), range(20, 30)),
        (range(44), Fraction(1, 4), range(5)),
        (range(5, COUNT), Fraction(1, 4), range(45, COUNT)),
    ],
    ids=["in the middle", "from the start", "for minutes", "until near the end", "from near the start"],
)
def test_a_resting_object_stays_an_object(detect, rest, fps, chunk):
    def resting(row):
        steps = row - np.clip(row - rest.start, 0, len(rest))
        return np.float32([[5 + 8 * steps, 40, 14, 20]])

    assert_found(detect(film(lambda _: scenery(0), resting), chunk, fps)[1], chunk, resting)


def test_an_object_that_rests_in_half_of_the_samples_is_not_taken_for_noise():
    images = np.full((21, HEIGHT, WIDTH, 3), 170, np.uint8)
    for sample, image in enumerate(images):
        left = 20 + 14 * max(sample - 10, 0)
        image[40:60, left : left + 12] = 110 if sample == 10 else 50  # blurred as it sets off
    background = remove_ghosts(Background.fit(list(images)), list(images))
    assert background.blobs(images[0]).area.tolist() == [pytest.approx(20 * 12, abs=4)]


def test_a_tail_that_seems_detached_stays_with_its_animal(detect):
    def body_and_tail(row):
        return np.float32([[25 + 2 * row, 50, 24, 20], [9 + 2 * row, 58, 16 - 5 * (row % 9 == 8), 4]])

    table = detect(film(lambda _: scenery(0), body_and_tail, greys=(15, 15)))[1]
    assert_found(table, boxes_at=lambda row: np.float32([[9 + 2 * row, 50, 40, 20]]))
    assert len(table) == COUNT


def test_like_objects_that_touch_keep_a_box_each(detect):
    def passing(row):
        return np.float32([[5 + 3 * row, 50, 24, 10], [160 - 3 * row, 59, 24, 10]])

    assert_found(
        detect(film(lambda _: scenery(0), passing, greys=(15, 15)))[1], boxes_at=passing, overlap=0.6
    )


@pytest.mark.parametrize(
    ("floor", "arena", "count"),
    [(np.s_[15:115, 50:180], None, 1), (np.s_[15:115, 50:], None, 2), (np.s_[15:115, 50:180], WHOLE, 2)],
    ids=["closed", "open", "overruled"],
)
def test_what_passes_outside_a_closed_arena_is_left_out(detect, floor, arena, count):
    view = np.full((HEIGHT, WIDTH, 3), 60.0)
    view[floor] = 160

    def mouse_and_sleeve(row):
        return np.float32([[55 + 2 * row, 60, 14, 14], [5, 10 * row, 20, 20]])[: 1 + (row < 8)]

    table = detect(film(lambda _: view, mouse_and_sleeve), arena=arena)[1]
    assert table.groupby("frame").size().tolist() == [count] * 8 + [1] * 42


@pytest.mark.parametrize(
    "animals",
    [
        lambda row: [[5 + 8 * max(row - 35, 0), 45, 8, 8]],
        lambda row: [[60 + 2 * row, 10, 24, 10], [60 - row, 19, 24, 10]],
    ],
    ids=["small, resting and across the edge", "touching"],
)
def test_traffic_outside_a_stated_arena_changes_nothing_inside(detect, animals):
    images = film(
        lambda _: scenery(0),
        lambda row: np.float32([*animals(row), [8 * row % 130, 65, 60, 55]]),
        greys=[15] * 3,
    )
    table = detect(images, arena=[(0, 0), (WIDTH, 0), (WIDTH, 50), (0, 50)])[1]
    assert_found(table, boxes_at=lambda row: np.float32(animals(row)), overlap=0.6)


@pytest.mark.parametrize("arena", [[(0.1, 0.1), (0.9, 0.1), (0.9, 0.9)], [(300, 0), (400, 0), (400, 90)]])
def test_an_arena_in_fractions_or_off_the_picture_is_refused(detect, arena):
    with pytest.raises(InputError, match="arena holds none of the 192x128 picture"):
        detect([np.zeros((HEIGHT, WIDTH, 3), np.uint8)], arena=arena)


@pytest.mark.parametrize(
    ("visitor", "is_kept", "is_named"),
    [
        (lambda row: [170 - 2 * row, 100, 12, 12], True, False),
        (lambda row: [20 + 2 * row, 94, 12, 12], False, False),
        (lambda row: [170 - 2 * row, 92, 40, 30], False, True),
    ],
    ids=["an animal", "a reflection", "something large"],
)
def test_only_a_like_animal_is_kept_beside_an_arena(detect, caplog, visitor, is_kept, is_named):
    view = np.full((HEIGHT, WIDTH, 3), 90.0)
    view[10:85, 10:180] = 190

    def animals(row):
        return np.float32([[20 + 2 * row, 64, 12, 12], visitor(row)])[: 1 + (10 <= row < 18)]

    table = detect(film(lambda _: view, animals, greys=(15, 15)))[1]
    assert_found(table, boxes_at=lambda row: animals(row)[: 1 + is_kept], overlap=0.7)
    assert ("outside the arena is left out in 8 " in caplog.text) == is_named


def test_a_zone_that_the_animal_sometimes_leaves_is_no_arena(detect):
    view = np.full((HEIGHT, WIDTH, 3), 90.0)
    view[15:115, 10:140] = 160

    def mouse(row):
        return np.float32([[15 + 2 * row if row < 46 else 160, 60, 14, 14]])

    assert_found(detect(film(lambda _: view, mouse))[1], boxes_at=mouse)


@pytest.mark.parametrize("count", [1, 2, COUNT])
def test_an_empty_scene_has_no_objects(detect, count):
    sampled, table = detect(film(lambda _: scenery(0), lambda _: np.zeros((0, 4)), LIGHTS["dusk"])[:count])
    assert sampled.all()
    assert table.empty


@pytest.mark.parametrize("speed", [1, 8])
def test_a_moving_camera_is_refused(detect, speed):
    wide = scenery(0, WIDTH + speed * COUNT)
    with pytest.raises(InputError, match="needs a fixed camera"):
        detect(film(lambda row: wide[:, speed * row : speed * row + WIDTH]))


def test_it_knows_no_classes(detect):
    with pytest.raises(InputError, match="no class 'person'; choose from object"):
        detect(film(lambda _: scenery(0))[:3], classes=("person",))
