import json

import numpy as np
import pytest
from scipy.special import expit
from tests.vision.detect.onnx_models import constant_model, mean_colour_rf_detr, red_spot_yolo

from tracklace.errors import InputError
from tracklace.settings.detect import DetectSettings
from tracklace.vision.detect.loading import detector_called

NAMES = {0: "person", 1: "car"}
# A 64x64 input holds this at half its size, between bands of 16 pixels: (x, y) there is (2x, 2y - 32) here.
WIDE = np.zeros((64, 128, 3), np.uint8)


def predict(model, images=(WIDE,), device="cpu", **settings):
    predictor = detector_called(str(model), device).predictor(
        images[0].shape[1::-1], DetectSettings(**settings)
    )
    found = predictor.predict(images)
    return found[0] if len(images) == 1 else found


@pytest.mark.parametrize(("height", "width"), [(64, 128), (256, 128), (32, 32)])
@pytest.mark.parametrize(
    ("shape", "zoom"), [((1, 3, 64, 64), 1), ((1, 3, 64, 96), 1), (("n", 3, "h", "w"), 2)]
)
def test_yolo_sees_letterboxed_rgb_and_its_boxes_return_to_the_picture(tmp_path, height, width, shape, zoom):
    image = np.zeros((height, width, 3), np.uint8)
    image[8:24, 12:20, 0] = image[:4, :4, 2] = 255
    description = "Ultralytics YOLOv8n model trained on ua-detrac.yaml"
    model = red_spot_yolo(tmp_path / "m.onnx", shape, imgsz=[64, 64], stride=32, description=description)
    found = predict(model, [image], zoom=zoom)
    np.testing.assert_allclose(found.corners, [[12, 8, 20, 24]], atol=0.51)
    assert (found.label.tolist(), found.score.tolist()) == (["spot"], [pytest.approx(0.9)])


def test_raw_output_is_thresholded_filtered_and_suppressed(tmp_path):
    anchors = [
        [10, 30, 8, 8, 0.2, 0.7],
        [40, 30, 20, 10, 0.8, 0],
        [41, 30, 20, 10, 0.6, 0],  # the same person
        [20, 40, 4, 4, 0.05, 0],  # too weak
        [20, 8, 4, 4, 0.9, 0],  # in the padding
    ]
    model = constant_model(tmp_path / "m.onnx", {"output0": np.transpose(anchors)}, names=NAMES)
    found = predict(model)
    assert found.corners.tolist() == [[60, 18, 100, 38], [12, 20, 28, 36]]
    assert found.label.tolist() == ["person", "car"]
    assert predict(model, classes="Pedestrian").label.tolist() == ["person"]
    with pytest.raises(InputError, match="no class 'dog'; choose from car, person"):
        predict(model, classes="dog")


@pytest.mark.parametrize(
    ("rows", "metadata"), [(300, {}), (6, {"end2end": True}), (6, {"args": {"nms": True}})]
)
def test_decoded_output_keeps_its_overlapping_boxes(tmp_path, rows, metadata):
    table = np.zeros((rows, 6))
    table[:2] = [[30, 25, 50, 35, 0.8, 1], [32, 25, 52, 35, 0.6, 1]]
    found = predict(constant_model(tmp_path / "m.onnx", {"output0": table}, names=NAMES, **metadata))
    assert found.corners.tolist() == [[60, 18, 100, 38], [64, 18, 104, 38]]
    assert found.label.tolist() == ["car", "car"]


def test_a_fixed_batch_takes_any_number_of_pictures(tmp_path):
    outputs = {"output0": [[30, 25, 50, 35, 0.8, 1]]}
    model = constant_model(tmp_path / "m.onnx", outputs, (2, 1, 64, 64), names=NAMES)
    assert list(map(len, predict(model, [WIDE] * 3))) == [1, 1, 1]


def own_values(tmp_path, is_decoded, task, values, more=None, **metadata):
    """The one object, at 60, 18, 100, 38 unless it is turned, that a model of this task finds."""
    box = [30, 25, 50, 35] if is_decoded and task != "obb" else [40, 30, 20, 10]
    table = [[*box, 0.8, 0, *values]] if is_decoded else np.transpose([[*box, 0.8, 0, *values]])
    outputs = {"output0": table, **(more or {})}
    model = constant_model(tmp_path / "m.onnx", outputs, names=NAMES, task=task, **metadata)
    assert not len(predict(model, min_score=0.9))
    return predict(model)


@pytest.mark.parametrize("is_decoded", [False, True])
class TestWhatElseADetectionCarries:
    def test_keypoints(self, tmp_path, is_decoded):
        found = own_values(tmp_path, is_decoded, "pose", [31, 26, 0.5, 49, 34, 0.25], kpt_shape=[2, 3])
        np.testing.assert_allclose(found.extras["keypoints"], [[62, 20, 0.5, 98, 36, 0.25]])

    def test_an_oriented_box(self, tmp_path, is_decoded):
        found = own_values(tmp_path, is_decoded, "obb", [np.pi / 2])
        np.testing.assert_allclose(found.corners, [[70, 8, 90, 48]], atol=1e-3)
        points = np.rint(found.extras["polygon"][0]).reshape(4, 2).tolist()
        assert sorted(points) == [[70, 8], [70, 48], [90, 8], [90, 48]]

    def test_a_mask(self, tmp_path, is_decoded):
        left_of_40 = np.where(np.arange(16) < 10, 1, -1) * np.ones((1, 16, 1))
        found = own_values(tmp_path, is_decoded, "segment", [2], {"output1": left_of_40})
        points = found.extras["polygon"][0].reshape(-1, 2).tolist()
        assert sorted(points) == [[60, 18], [60, 36], [78, 18], [78, 36]]


def test_rf_detr_sees_a_normalised_picture_and_names_its_classes(tmp_path):
    image = np.full((64, 128, 3), (128, 200, 255), np.uint8)
    found = predict(mean_colour_rf_detr(tmp_path / "old.onnx"), [image])
    assert (found.corners.tolist(), found.label.tolist()) == ([[48, 16, 80, 48]], ["2"])
    assert found.score[0] == pytest.approx(expit((1 - 0.406) / 0.225))

    stated = json.dumps({"class_id_to_name": {"0": "cat", "1": "dog"}})  # the last slot is no class
    named = mean_colour_rf_detr(tmp_path / "new.onnx", rfdetr_inference=stated)
    assert predict(named, [image]).label.tolist() == ["dog"]
    assert predict(named, [image], classes="cat").score[0] == pytest.approx(
        expit((128 / 255 - 0.485) / 0.229)
    )


def test_unusable_files_and_settings_are_refused_in_one_line(tmp_path):
    (tmp_path / "text.onnx").write_text("no model")
    one = {"output0": np.zeros((1, 6))}
    for model, problem in [
        (tmp_path / "absent.onnx", "no such file"),
        (tmp_path / "text.onnx", "does not load"),
        (constant_model(tmp_path / "bare.onnx", one), "neither Ultralytics' class names"),
        (constant_model(tmp_path / "cls.onnx", one, names=NAMES, task="classify"), "not a YOLO that finds"),
        (constant_model(tmp_path / "detr.onnx", one, names=NAMES, head="RTDETRDecoder"), "not a YOLO that"),
        (constant_model(tmp_path / "v5.onnx", {"output0": np.zeros((252, 7))}, names=NAMES), r"\(252, 7\)"),
        (constant_model(tmp_path / "flat.onnx", one, (1, 5), names=NAMES), "batch of float images"),
        (constant_model(tmp_path / "nan.onnx", {"output0": np.full((1, 6), np.nan)}, names=NAMES), "NaN"),
    ]:
        with pytest.raises(InputError, match=rf"^\S*{model.name}: [^\n]*{problem}[^\n]*$"):
            predict(model)
    with pytest.raises(InputError, match="input is fixed at 64x64"):
        predict(red_spot_yolo(tmp_path / "fixed.onnx"), zoom=2)


def test_a_gpu_is_used_where_the_runtime_has_one(tmp_path, monkeypatch):
    model = red_spot_yolo(tmp_path / "m.onnx")
    detector_called(str(model), "cpu")
    import onnxruntime  # after tracklace, which turns its telemetry off

    asked, session = [], onnxruntime.InferenceSession

    def on_cpu(path, options, providers):
        asked.append(providers[0])
        return session(path, options, providers[-1:])

    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: None)
    monkeypatch.setattr(onnxruntime, "InferenceSession", on_cpu)
    detector_called(str(model), "auto")
    with pytest.raises(InputError, match="cannot use device cuda:1"):  # rather than run slowly in silence
        detector_called(str(model), "cuda:1")
    assert asked == [("CUDAExecutionProvider", {}), ("CUDAExecutionProvider", {"device_id": 1})]
