"""One look for one object: by correlation with its own picture, and then by the detector on a crop."""

from collections.abc import Callable

import cv2
import numpy as np

from tracklace.arrays import Floats, Image
from tracklace.formats.class_names import canonical
from tracklace.geometry.boxes import SAME_OBJECT_IOU, iou_matrix
from tracklace.schema import DEFAULT_LABEL
from tracklace.settings.detect import BACKGROUND, DEFAULT_DETECTOR, DetectSettings
from tracklace.vision.detect.detected import Detected
from tracklace.vision.detect.function import DetectorFunction, FunctionDetector
from tracklace.vision.detect.loading import detector_called
from tracklace.vision.detect.sampling import CONFIDENT_SCORE
from tracklace.vision.video.pictures import Picture, resized

TEMPLATE_PIXELS = 64  # on the box's longer side
SEARCH_SHARE = 0.3  # of the box's width and height: how far the object may be from where it is expected
DISTANCE_PENALTY = 0.2  # off the correlation at that distance, so that the background does not hold the box
MIN_CORRELATION, MIN_CORRELATION_WITH_DETECTOR = 0.7, 0.3  # lower, it follows what hides the object
CROP_SIDES, CROP_PIXELS = 1.6, 320  # the detector's square: in the box's longer sides, and once it is scaled

CropDetector = Callable[[Image], Detected]  # whose boxes are fractions of the crop


def crop_detector(
    settings: DetectSettings, device: str, function: DetectorFunction | None = None
) -> CropDetector | None:
    """The detect stage's detector, for square crops; None for `background`, which needs whole frames."""
    name, size = settings.detector or DEFAULT_DETECTOR, (CROP_PIXELS, CROP_PIXELS)
    if function is None and name == BACKGROUND:
        return None
    detector = detector_called(name, device) if function is None else FunctionDetector(function)
    predictor = detector.predictor(size, settings.model_copy(update={"zoom": 1.0}))
    size = size if predictor.takes_any_size else predictor.size

    def detect(crop: Image) -> Detected:
        [found] = predictor.predict([resized(crop, size)])
        if settings.classes:  # a function reports every class; a box without one has the class asked for
            wanted = [DEFAULT_LABEL, *map(canonical, settings.classes)]
            found = found[np.isin([*map(canonical, found.label)], wanted)]
        return found.transformed(np.divide(1, size))

    return detect


def template_of(picture: Picture, box: Floats) -> Image:
    """The object's picture, for `look`."""
    width, height = np.ceil(TEMPLATE_PIXELS * box[2:] / box[2:].max()).astype(int).tolist()
    return resized(_crop(picture, box, box[2:]), (width, height))


def look(picture: Picture, box: Floats, template: Image, detector: CropDetector | None) -> Floats | None:
    """The object's box near `box`, if it is there. Without a detector, appearance alone decides."""
    box, correlation = _correlate(picture, box, template)
    if correlation < (MIN_CORRELATION_WITH_DETECTOR if detector else MIN_CORRELATION):
        return None
    if detector is None:
        return box
    stretch = picture.frames.stretch
    extent = CROP_SIDES * (box[2:] * stretch).max() / stretch
    found = detector(_crop(picture, box, extent)).transformed(extent, box[:2] + (box[2:] - extent) / 2)
    overlap = overlaps(box, found.boxes) * ~(found.score < CONFIDENT_SCORE)
    if overlap.max(initial=0) <= SAME_OBJECT_IOU:
        return None
    return np.asarray((box + found.boxes[overlap.argmax()]) / 2)  # its box may cover only the part in sight


def overlaps(box: Floats, others: Floats) -> Floats:
    """The IoU of one box with each of (n, 4) others."""
    return np.asarray(iou_matrix(box[None].astype(np.float32), others.astype(np.float32))[0])


def _correlate(picture: Picture, box: Floats, template: Image) -> tuple[Floats, float]:
    """The box moved to the peak of normalised cross-correlation, less the penalty; and that peak."""
    if not np.ptp(template, axis=(0, 1)).any():  # OpenCV finds a flat template everywhere
        return box, 0.0
    size = np.array(template.shape[1::-1])
    margin, pixel = np.ceil(SEARCH_SHARE * size).astype(int), box[2:] / size
    searched = size + 2 * margin
    window = resized(_crop(picture, box, searched * pixel), tuple(searched.tolist()))
    x, y = (DISTANCE_PENALTY * np.linspace(-1, 1, 2 * each + 1) ** 2 for each in margin)
    fit = cv2.matchTemplate(window, template, cv2.TM_CCOEFF_NORMED) - x - y[:, None]
    _, peak, _, place = cv2.minMaxLoc(fit)
    return box + np.append((place - margin) * pixel, [0, 0]), peak


def _crop(picture: Picture, box: Floats, extent: Floats) -> Image:
    """The (width, height) `extent` around the box's centre. The picture's border is repeated."""
    size, centre = np.maximum(1, np.rint(extent)).astype(int), box[:2] + box[2:] / 2 - 0.5
    return np.asarray(cv2.getRectSubPix(picture.image, size.tolist(), centre.tolist()))
