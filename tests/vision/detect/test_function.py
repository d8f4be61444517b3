"""A function as the detector, also in tiles."""

import json
import sys
from fractions import Fraction
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from tracklace.errors import InputError
from tracklace.frames import Frames
from tracklace.schema import BOX, DETECTIONS
from tracklace.settings.detect import DetectSettings
from tracklace.vision.detect import DetectedChunk, detect_chunk, join_chunks
from tracklace.vision.detect.detected import Detected
from tracklace.vision.detect.tiles import merge
from tracklace.vision.detector_names import detector_files, located
from tracklace.vision.video import probe

LOSSLESS = {"codec": "libx264rgb", "pix_fmt": "rgb24", "crf": "0"}


def red_boxes(image):
    _, _, stats, _ = cv2.connectedComponentsWithStats((image[..., 0] > 127).astype(np.uint8))
    return np.hstack([stats[1:, :2], stats[1:, :2] + stats[1:, 2:4]])


def picture(boxes, size=(96, 64)):
    image = np.zeros((size[1], size[0], 3), np.uint8)
    for left, top, width, height in boxes:
        image[top : top + height, left : left + width, 0] = 255
    return image


@pytest.fixture
def detect(tmp_path, encode):
    def run(function, images=None, tags=None, **settings):
        images = images or [picture([(10, 20, 30, 8)])]
        path = encode(tmp_path / "clip.mp4", images, 30, tags=tags, **LOSSLESS)
        found = detect_chunk(
            path, probe(path), range(len(images)), DetectSettings(**settings), "cpu", function
        )
        return found.sampled, found.table

    return run


def test_a_function_sees_the_sampled_frames_in_rgb(detect):
    sampled, table = detect(red_boxes, [picture([(frame, 20, 30, 8)]) for frame in range(10)])
    assert np.flatnonzero(sampled).tolist() == table.frame.tolist() == table.left.tolist() == [0, 3, 6, 9]
    assert list(table) == DETECTIONS.names
    assert table.score.isna().all() and set(table.label) == {"object"}
    assert detect(lambda _: None)[1].dtypes.equals(table.dtypes)


@pytest.mark.parametrize("options", [{"zoom": 2}, {"tags": {"sample_aspect_ratio": Fraction(2)}}])
def test_boxes_and_keypoints_return_to_stored_pixels_with_their_other_columns(detect, options):
    def with_keypoints(image):
        assert image.shape[1] == 192
        [box] = red_boxes(image)
        data = {"class_name": ["fish"], "keypoints": [[*box[2:], 0.5]], "tank": ["left"]}
        return SimpleNamespace(xyxy=np.array([box]), confidence=[0.9], data=data)

    [found] = detect(with_keypoints, **options)[1].itertuples()
    assert (found.left, found.top, found.width, found.height) == (10, 20, 30, 8)
    assert (found.label, found.tank, found.keypoints.tolist()) == ("fish", "left", [40, 28, 0.5])


@pytest.mark.parametrize("options", [{}, {"tile_pixels": 48}])
def test_boxes_in_fractions_of_the_picture_are_scaled_as_in_a_file(detect, options):
    table = detect(lambda image: red_boxes(image) / np.tile(image.shape[1::-1], 2), **options)[1]
    np.testing.assert_allclose(table[BOX], [[10, 20, 30, 8]], atol=1e-3)


def test_a_column_of_integers_stays_exact_beside_an_empty_chunk(detect):
    tagged = SimpleNamespace(xyxy=np.array([[0, 0, 9, 9]]), confidence=None, data={"tag": [2**60 + 1]})
    results = detect(lambda _: None), detect(lambda _: tagged)
    parts = [DetectedChunk(sampled, sampled, table) for sampled, table in results]
    assert join_chunks(Frames.regular(2, 30), parts)[1].tag.tolist() == [2**60 + 1]


def test_a_mask_is_stored_as_run_lengths_or_else_as_a_polygon_in_the_frame(detect):
    def with_masks(image):
        boxes = red_boxes(image)
        return SimpleNamespace(
            xyxy=boxes, confidence=None, mask=np.repeat([image[..., 0] > 127], len(boxes), 0)
        )

    [mask] = map(json.loads, detect(with_masks)[1]["mask"])
    assert mask["size"] == [64, 96] and sum(mask["counts"][1::2]) == 30 * 8
    [polygon] = detect(with_masks, [picture([(60, 40, 10, 8)])], tile_pixels=48)[1].polygon
    assert polygon.tolist() == [60, 40, 60, 47, 69, 47, 69, 40]


def test_scores_classes_and_an_arena_filter_the_results(detect):
    rows = [[0, 0, 9, 9, 0.9, 0], [9, 0, 19, 9, 0.05, 0], [19, 0, 29, 9, -2, 0], [29, 0, 39, 9, 0.9, 2]]
    assert detect(lambda _: rows)[1].left.tolist() == [0, 19, 29]
    assert detect(lambda _: rows, classes="2")[1].left.tolist() == [29]
    assert detect(lambda _: rows, arena=[(15, 0), (30, 0), (30, 30)])[1].left.tolist() == [19]
    with pytest.raises(InputError, match="its classes are numbers"):
        detect(lambda _: rows, classes="car")


def test_a_class_or_a_flag_in_place_of_the_score_drops_only_padding(detect):
    assert detect(lambda _: [[1, 0, 9, 9, 0], [9, 0, 19, 9, 1], [0] * 5])[1].left.tolist() == [1, 9]
    assert list(detect(lambda _: np.zeros((3, 6)))[1]) == DETECTIONS.names


@pytest.mark.parametrize(
    ("result", "problem"),
    [("boxes", "is a str; give an"), ([[0, 0, np.nan, 9]], "frame 0: width is missing")],
)
def test_results_that_are_not_boxes_are_refused(detect, result, problem):
    with pytest.raises(InputError, match=problem):
        detect(lambda _: result)


def test_an_ultralytics_model_gets_the_bgr_that_it_expects(detect):
    class Model:
        overrides = predictor = None

        def __call__(self, image, conf, verbose):
            return red_boxes(image[..., ::-1])

    assert detect(Model())[1][BOX].to_numpy().tolist() == [[10, 20, 30, 8]]


def test_tiles_find_small_objects_and_each_object_once(detect):
    def short_sighted(image):  # misses what is under a 25th of the picture's width
        boxes = red_boxes(image)
        return boxes[(boxes[:, 2:] - boxes[:, :2]).max(axis=1) >= image.shape[1] / 25]

    small = [(x, y, 6, 6) for x in range(3, 390, 19) for y in (2, 72, 97)]  # in overlaps, and on borders
    large, across_tiles = (30, 130, 300, 60), (140, 20, 15, 45)
    images = [picture([*small, large, across_tiles], (400, 200))]
    assert len(detect(short_sighted, images)[1]) == 2
    found = detect(short_sighted, images, tile_pixels=100)[1][BOX].astype(int)
    assert sorted(found.itertuples(index=False, name=None)) == sorted([*small, large, across_tiles])


def test_an_object_that_only_tiles_see_is_joined_from_its_pieces(detect):
    images = [picture([(60, 10, 70, 8)], (180, 100))]
    found = detect(lambda image: red_boxes(image) if image.shape[1] == 100 else None, images, tile_pixels=100)
    assert found[1][BOX].to_numpy().tolist() == [[60, 10, 70, 8]]


def merged(*parts):
    """Of rows of x1, y1, x2, y2, score and class, from the whole picture and from two tiles."""
    rows = [np.reshape(part, (-1, 6)).astype(np.float32) for part in parts]
    windows = np.array([(0, 0, 180, 100), (0, 0, 100, 100), (80, 0, 180, 100)])
    found = merge([Detected(each[:, :4], each[:, 4], each[:, 5].astype(str)) for each in rows], windows)
    return sorted(found.corners.tolist())


def test_a_sure_piece_that_stops_short_of_the_seam_does_not_replace_its_object():
    assert merged([60, 10, 170, 50, 0.6, 0], [60, 10, 97, 50, 0.9, 0], []) == [[60, 10, 170, 50]]


def test_an_object_to_which_two_passes_give_different_classes_is_one():
    assert merged([10, 10, 50, 50, 0.6, 0], [11, 10, 50, 52, 0.9, 1], []) == [[11, 10, 50, 52]]


def test_two_objects_that_meet_between_tiles_stay_two():
    first, second = [10, 10, 100, 50, 0.9, 0], [80, 12, 170, 50, 0.9, 0]
    assert merged([first, second], first, second) == [first[:4], second[:4]]


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Write files into the working directory, and forget the modules afterwards."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def write(**files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)

    yield write
    for name in [name for name in sys.modules if name.startswith("own")]:
        del sys.modules[name]


def test_a_named_function_depends_on_its_own_imports_and_model_files(project, tmp_path):
    project(
        **{
            "own/__init__.py": "",
            "own/finder.py": "import numpy, own_shared\nfrom . import parts\nFILES = 'best.pt', 'calls.log'",
            "own/parts.py": "from .deep import x",
            "own/deep.py": "x = 1",
            "own/unused.py": "",
        },
        **dict.fromkeys(["own_shared.py", "best.pt", "calls.log"], ""),
    )
    name = located("own.finder:find")
    assert name == f"{tmp_path / 'own.finder'}:find"
    files = {file.relative_to(tmp_path).as_posix() for file in detector_files(name)}
    assert files == {
        "own/__init__.py",
        "own/finder.py",
        "own/parts.py",
        "own/deep.py",
        "own_shared.py",
        "best.pt",
    }
    assert located("json.decoder:JSONDecoder") == "json.decoder:JSONDecoder"


def test_a_process_that_outlives_an_edit_runs_the_new_code(project, detect):
    project(
        **{"own.py": "from own_box import BOX\nfind = lambda image: [BOX]", "own_box.py": "BOX = 1, 0, 9, 9"}
    )
    assert detect(None, detector="own:find")[1].left.tolist() == [1]
    project(**{"own_box.py": "BOX = 2, 0, 19, 9"})
    assert detect(None, detector="own.py:find")[1].left.tolist() == [2]


@pytest.mark.parametrize(
    ("name", "problem"),
    [("own:fnid", "nothing called fnid"), ("onw:find", "no module onw"), ("own_broken:find", "line 1: ")],
)
def test_a_function_that_is_not_there_is_refused(project, detect, name, problem):
    project(**{"own.py": "find = print", "own_broken.py": "def find("})
    with pytest.raises(InputError, match=problem):
        detect(None, detector=name)


def test_boxes_in_the_pixels_of_a_larger_input_are_refused(detect):
    with pytest.raises(InputError, match="another resolution than the 96x64 video"):
        detect(lambda image: 4 * red_boxes(image))


@pytest.mark.parametrize("width", [48, 96])
def test_results_of_a_crop_or_a_smaller_copy_are_refused(detect, width):
    boxes = SimpleNamespace(xyxy=np.array([[1, 2, 4, 6]]), conf=[1], cls=[0])
    with pytest.raises(InputError, match=f"of a {width}x32 picture, but .* 96x64, .* crop .* detect.arena"):
        detect(lambda _: SimpleNamespace(boxes=boxes, names=["car"], orig_shape=(32, width)))


def test_roboflows_predictions_are_centred_and_keep_their_own_keypoints(detect):
    box = {"x": 25, "y": 24, "width": 30, "height": 8, "confidence": 0.5, "class": "car", "class_id": 2}
    more = {"detection_id": "0b5e6a1c", "keypoints": [{"x": 25, "y": 24, "class_name": "top"}]}
    _, found = detect(lambda _: [box | more])
    assert found[[*BOX, "keypoints"]].to_numpy().tolist() == [[10, 20, 30, 8, more["keypoints"]]]
