"""Other ways in which the same footage could have reached the tracker."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.random import Generator

from tracklace.arrays import Flags, Floats, Ints
from tracklace.camera.from_boxes import camera_from_boxes
from tracklace.frames import Camera, Embeddings, Frames
from tracklace.geometry.boxes import centres
from tracklace.scene import Scene
from tracklace.training.labelled import FALSE_BOX, LabelledScene, label_scene, only
from tracklace.training.simulator.chance import log_uniform, pick

# Frames a second, and how often each is drawn.
LOWER_RATES = {1: 0.25, 2: 0.4, 3: 0.4, 5: 1.5, 7: 2.5, 10: 3.0, 15: 2.5}
SAMPLED_RATES = (5.0, 12.0)  # samples a second, when a video's detector skips frames
SMALLEST_PIXELS = 5.0  # that a usual label is shrunk to


def mirrored_or_retimed(rng: Generator, labelled: LabelledScene) -> LabelledScene:
    """Perhaps mirrored, backwards, faster or slower: more motion out of little real footage."""
    if rng.random() < 0.5:
        labelled = mirrored(labelled)
    if rng.random() < 0.35:
        labelled = played_backwards(labelled)
    if rng.random() < 0.4:
        frames = labelled.scene.frames
        labelled = _with(labelled, frames=replace(frames, time=frames.time * log_uniform(rng, 0.75, 1.33)))
    return labelled


def degraded(rng: Generator, labelled: LabelledScene) -> LabelledScene:
    """Perhaps with skipped frames, other scores, a worse camera or no image size, as users' inputs come."""
    scene = labelled.scene
    stride = round(scene.frames.fps / rng.uniform(*SAMPLED_RATES))
    if stride > 1 and rng.random() < 0.18:
        labelled = sampled(labelled, _sampled_frames(rng, len(scene.frames), stride))
    if scene.is_scored:
        labelled = _rescored(rng, labelled)
    elif rng.random() < 0.3:  # or having scores would mean having errors
        labelled = _with(labelled, score=_idle_scores(rng, labelled.identity))
    elif rng.random() < 0.3:
        labelled = _with(labelled, score=np.full_like(labelled.scene.score, np.nan))
    if rng.random() < 0.12:
        labelled = _with(labelled, frames=replace(labelled.scene.frames, size=None))
    still = Camera.still(len(scene.frames))
    # Real footage whose camera motion nobody measured looks still here, and tracking would estimate it.
    if rng.random() < (0.8 if np.array_equal(scene.camera.warp, still.warp) else 0.3):
        return _with(labelled, camera=camera_from_boxes(replace(labelled.scene, camera=still)))
    return _with(labelled, camera=still) if rng.random() < 0.06 else labelled


def littered(rng: Generator, labelled: LabelledScene) -> LabelledScene:
    """With many faint false boxes, as from a detector whose output nobody cut. The scene has scores."""
    scene = labelled.scene
    like = rng.integers(len(scene), size=round(len(scene) * log_uniform(rng, 0.3, 8)))
    boxes, (low, high) = scene.boxes[like], np.split(scene.image_bounds(), 2)
    match pick(rng, {"scattered": 2, "in fixed places": 1, "around other boxes": 1}):
        case "scattered":
            boxes[:, :2] = rng.uniform(low, high, (len(like), 2))
        case "in fixed places":
            places = 2 * len(like) // len(scene.frames) + 1
            boxes[:places, :2] = rng.uniform(low, high, (len(boxes[:places]), 2))
            boxes = boxes[rng.integers(min(places, len(like)), size=len(like))]
    error = rng.normal(0, log_uniform(rng, 0.05, 0.5), boxes.shape)
    boxes[:, :2] += error[:, :2] * boxes[:, 2:]
    boxes[:, 2:] *= np.exp(error[:, 2:] / 2)
    faint = np.minimum(rng.exponential(log_uniform(rng, 0.003, 0.06), len(like)), 0.4).astype(np.float32)
    both = replace(
        scene.select(np.append(np.arange(len(scene)), like)),
        detection_id=np.arange(len(scene) + len(like)),
        boxes=np.concatenate([scene.boxes, boxes]),
        score=np.append(scene.confidence, faint),
        embeddings=Embeddings.none(),
    ).ordered()
    identity = np.append(labelled.identity, np.full(len(like), FALSE_BOX))[both.detection_id]
    return replace(labelled, scene=both, identity=identity)


def shrunk(rng: Generator, labels: pd.DataFrame) -> pd.DataFrame:
    """Labels that mark only the middle of all the objects, or of some: these then outrun their boxes."""
    track, size = labels["track_id"].to_numpy(), labels[["width", "height"]].to_numpy()
    chosen = (rng.random(track.max(initial=0) + 1) < rng.choice([1, 1, 0.3]))[track]
    usual = np.median(size[:, 0]) if len(size) else 1.0
    factor = np.where(chosen, min(max(log_uniform(rng, 0.07, 0.6), SMALLEST_PIXELS / usual), 1), 1)
    width, height = (size * factor[:, None]).T
    left, top = labels["left"] + (size[:, 0] - width) / 2, labels["top"] + (size[:, 1] - height) / 2
    return labels.assign(left=left, top=top, width=width, height=height)


def as_points(rng: Generator, labelled: LabelledScene) -> LabelledScene:
    """Only the centres of the confident boxes, mostly without scores or a camera."""
    scene = labelled.scene
    score = scene.score if rng.random() < 0.2 else np.full_like(scene.score, np.nan)
    boxes = np.pad(centres(scene.boxes), ((0, 0), (0, 2)))
    points = replace(scene, boxes=boxes, score=score, embeddings=Embeddings.none(), is_points=True)
    points = points.select(
        np.flatnonzero(scene.confidence >= min(0.4, scene.confidence.max(initial=0)))
    ).ordered()
    if rng.random() < 0.8:
        points = replace(points, camera=Camera.still(len(scene.frames)))
    return replace(labelled, scene=points, identity=labelled.identity[scene.rows_of(points.detection_id)])


def draw_stride(rng: Generator, fps: float) -> int:
    """Mostly 1, but sometimes a step between frames that gives a lower frame rate."""
    return max(round(fps / pick(rng, LOWER_RATES)), 1) if rng.random() < 0.25 else 1


def excerpt(labelled: LabelledScene, span: range | Ints) -> LabelledScene:
    """Only these frames, renumbered from 0: a crop in time, at a lower frame rate if `span` has a step."""
    scene, kept = labelled.scene, np.array(span)
    time = scene.frames.time[kept]
    frames = Frames(time - time[0], scene.frames.sampled[kept], size=scene.frames.size)
    return _renumbered(labelled, kept, frames, _camera_between(scene.camera, kept))


def closed_up(labelled: LabelledScene, is_lost: Flags) -> LabelledScene:
    """Without the lost frames, under a clock that shows no sign of them."""
    scene, kept = labelled.scene, np.flatnonzero(~is_lost)
    frames = Frames(scene.frames.time[: len(kept)], scene.frames.sampled[kept], size=scene.frames.size)
    return _renumbered(labelled, kept, frames, _camera_between(scene.camera, kept))


def played_backwards(labelled: LabelledScene) -> LabelledScene:
    """The last frame first."""
    scene = labelled.scene
    time = scene.frames.time
    frames = Frames(time[-1] - time[::-1], scene.frames.sampled[::-1].copy(), size=scene.frames.size)
    camera = Camera.still(len(time))
    camera.warp[1:] = np.linalg.inv(_square(scene.camera.warp[:0:-1]))[:, :2]
    camera.cut[1:] = scene.camera.cut[:0:-1]
    return _renumbered(labelled, np.arange(len(time))[::-1], frames, camera)


def mirrored(labelled: LabelledScene) -> LabelledScene:
    """Left for right. Where the image's size is unknown, the boxes keep their rightmost edge."""
    scene, labels = labelled.scene, labelled.labels
    width = scene.frames.size[0] if scene.frames.size else float((labels["left"] + labels["width"]).max())
    boxes = scene.boxes.copy()
    boxes[:, 0] = width - boxes[:, 0] - boxes[:, 2]
    flip = np.array([[-1.0, 0, width], [0, 1, 0], [0, 0, 1]])
    warp = np.ascontiguousarray((flip @ _square(scene.camera.warp) @ flip)[:, :2])
    scene = replace(scene, boxes=boxes, camera=Camera(warp, scene.camera.cut)).ordered()
    return label_scene(scene, labels.assign(left=width - labels["left"] - labels["width"]))


def sampled(labelled: LabelledScene, is_sampled: Flags) -> LabelledScene:
    """The detector looked only at these frames. The labels stay on all of them."""
    frames = replace(labelled.scene.frames, sampled=labelled.scene.frames.sampled & is_sampled)
    return _keeping(replace(labelled.scene, frames=frames), is_sampled[labelled.scene.frame], labelled.labels)


def cut_at(labelled: LabelledScene, floor: float) -> LabelledScene:
    """Without the boxes whose confidence is below `floor`."""
    return _keeping(labelled.scene, labelled.scene.confidence >= floor, labelled.labels)


def _rescored(rng: Generator, labelled: LabelledScene) -> LabelledScene:
    """Perhaps cut at a higher floor, then bent monotonically, lowered, rounded or dropped."""
    style = pick(rng, {"kept": 48, "bent": 27, "lowered": 7, "rounded": 6, "dropped": 12})
    # Whoever drops the scores has cut first.
    if len(labelled.scene) and (style == "dropped" or rng.random() < 0.12):
        sure = labelled.scene.confidence
        labelled = cut_at(labelled, min(rng.uniform(0.2, 0.7), float(np.median(sure))))
    sure = labelled.scene.confidence
    if style == "bent":
        odds = (sure / np.maximum(1 - sure, 1e-6)) ** log_uniform(rng, 0.6, 1.7) * log_uniform(rng, 0.35, 2.8)
        return _with(labelled, score=(odds / (1 + odds)).astype(np.float32))
    if style == "lowered":  # as by a detector that is never sure, such as one prompted with text
        return _with(labelled, score=sure * np.float32(rng.uniform(0.35, 0.85)))
    if style == "rounded":
        return _with(labelled, score=sure.round(2))
    if style == "dropped":
        return _with(labelled, score=np.full_like(sure, rng.choice([1, np.nan])))
    return labelled


def _idle_scores(rng: Generator, identity: Ints) -> Floats:
    """Scores that say nothing of a box's quality. They differ by object, and from frame to frame."""
    objects, which = np.unique(identity, return_inverse=True)
    steady = rng.random()
    doubt = steady * rng.random(len(objects))[which] + (1 - steady) * rng.random(len(which))
    return np.asarray(1 - log_uniform(rng, 0.05, 0.7) * doubt, np.float32)


def _sampled_frames(rng: Generator, count: int, stride: int) -> Flags:
    """Every `stride`th frame and the last one, and sometimes a few stretches of every frame."""
    is_sampled: Flags = np.arange(count) % stride == 0
    is_sampled[-1] = True
    for start in rng.integers(count, size=rng.choice([0, 0, 2, 6])):
        is_sampled[start : start + stride * rng.integers(1, 6)] = True
    return is_sampled


def _with(labelled: LabelledScene, **changes: Frames | Camera | Floats) -> LabelledScene:
    """Change parts of the scene that have no bearing on the truth."""
    return replace(labelled, scene=replace(labelled.scene, **changes))  # type: ignore[arg-type]


def _camera_between(camera: Camera, kept: Ints) -> Camera:
    """The motion, and any cut, from each of these increasing frame rows to the next."""
    steps, gaps, between = _square(camera.warp), np.diff(kept), Camera.still(len(kept))
    for ahead in range(1, gaps.max(initial=0) + 1):
        rows = np.flatnonzero(gaps >= ahead)
        between.warp[rows + 1] = (steps[kept[rows] + ahead] @ _square(between.warp[rows + 1]))[:, :2]
        between.cut[rows + 1] |= camera.cut[kept[rows] + ahead]
    return between


def _renumbered(labelled: LabelledScene, kept: Ints, frames: Frames, camera: Camera) -> LabelledScene:
    """Frame row `kept[k]` becomes frame k."""
    scene, labels = labelled.scene, labelled.labels
    number = np.full(len(scene.frames), -1, np.int32)
    number[kept] = np.arange(len(kept))
    labels = labels.assign(frame=number[labels["frame"].to_numpy() - scene.frames.first].astype(np.int64))
    scene = replace(scene, frames=frames, camera=camera, frame=number[scene.frame])
    return _keeping(scene, scene.frame >= 0, labels)


def _keeping(scene: Scene, kept: Flags, labels: pd.DataFrame) -> LabelledScene:
    return label_scene(only(scene, kept).ordered(), labels)


def _square(warp: Floats) -> Floats:
    """(n, 2, 3) warps as (n, 3, 3) matrices, which compose and invert."""
    return np.concatenate([warp, np.broadcast_to([0.0, 0.0, 1.0], (len(warp), 1, 3))], axis=1)
