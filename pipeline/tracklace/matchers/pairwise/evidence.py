"""All that is known of a scene's boxes before any of them is matched."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from tracklace.appearance.model import Appearance
from tracklace.arrays import Floats, Ints
from tracklace.detections.classes import class_groups
from tracklace.detections.links import unambiguous_links
from tracklace.detections.overlaps import crowding
from tracklace.matchers.pairwise.kalman_filter import Dynamics, Observations
from tracklace.matchers.pairwise.noise import Noise, measure_noise
from tracklace.matchers.pairwise.running_embeddings import RunningEmbeddings, update_embeddings
from tracklace.paths import predecessors
from tracklace.scene import ScaledScene

CONFIDENT = 0.5  # P(real) from which a box takes part in steady links
STEADY_OVERLAP, STEADY_LEAD = (
    0.35,
    0.25,
)  # looser than safe links, since these only lend motion and appearance
# How much weakness and overlap add to a box's measurement variance; set with the filter's constants.
WEAK_VARIANCE, OVERLAP_VARIANCE = 50.0, 6.0

BOX_FEATURES = (
    *("real", "real_log_odds", "confidence", "duplicate", "overlap", "hidden", "side_border", "end_border"),
    *("video_fps", "video_jitter", "video_swerve", "video_speed_x", "video_speed_y"),
)


@dataclass(frozen=True)
class Evidence:
    """Arrays have one entry for each row of the scene."""

    observations: Observations
    features: Floats  # (n, `BOX_FEATURES`) float32
    successor: Ints  # along steady links, or -1
    appearance: Appearance | None

    @classmethod
    def gather(cls, scene: ScaledScene, real: Floats) -> Self:
        """Given triage's probabilities."""
        rows, class_group, level = np.flatnonzero(real >= CONFIDENT), class_groups(scene), scene.confidence
        confident = scene.select(rows)
        steady = unambiguous_links(confident, class_group[rows], STEADY_OVERLAP, STEADY_LEAD)
        successor = np.full(len(scene), -1, np.int32)
        successor[rows] = np.where(steady >= 0, rows[steady], -1)
        noise = measure_noise(scene, successor)
        columns = _box_features(scene, real, level, rows, noise)
        variance_scale = 1 + WEAK_VARIANCE * (1 - real) + OVERLAP_VARIANCE * columns["overlap"]
        observations = Observations(
            boxes=scene.boxes,
            scale=scene.scale,
            frame=scene.frame,
            class_group=class_group,
            real=real,
            confidence=level,
            variance_scale=variance_scale.astype(np.float32),
            frame_time=scene.frames.time,
            sample_index=scene.frames.sample_index,
            shot=scene.camera.shot,
            warp=scene.camera.warp,
            dynamics=Dynamics.of(noise),
        )
        features = np.empty((len(scene), len(BOX_FEATURES)), np.float32)
        for place, name in enumerate(BOX_FEATURES):
            features[:, place] = columns[name]
        return cls(observations, features, successor, _appearance(confident, steady, rows, scene))

    @cached_property
    def confident(self) -> Ints:
        """The rows that take part in steady links."""
        return np.flatnonzero(self.observations.real >= CONFIDENT)

    @cached_property
    def predecessor(self) -> Ints:
        """The inverse of `successor`."""
        return predecessors(self.successor)

    @cached_property
    def ahead(self) -> RunningEmbeddings:
        """Each box's embedding, pooled with those after it along steady links, since few have a vector."""
        embeddings = RunningEmbeddings.blank(len(self.successor))
        if self.appearance:
            backward = self.confident[::-1].copy()
            update_embeddings(
                embeddings, self.appearance.views, self.observations.real, backward, self.successor
            )
        return embeddings


def _appearance(confident: ScaledScene, steady: Ints, rows: Ints, scene: ScaledScene) -> Appearance | None:
    """Fitted to the confident boxes, and renumbered for the whole scene."""
    appearance = Appearance.fit(confident, steady)
    if appearance is None:
        return None
    slot = np.full(len(scene), -1, np.int32)
    slot[rows] = appearance.slot
    return replace(appearance, views=appearance.views._replace(slot=slot), time=scene.time)


def _box_features(
    scene: ScaledScene, real: Floats, level: Floats, confident: Ints, noise: Noise
) -> dict[str, Floats]:
    left, top, width, height = scene.boxes.T
    image = scene.image_bounds() if len(scene) else np.zeros(4)
    duplicate = crowding(scene, real).iou_above
    crowd = crowding(scene.select(confident), (top + height)[confident])
    overlap, hidden = duplicate.copy(), np.zeros(len(scene), np.float32)
    overlap[confident], hidden[confident] = np.maximum(crowd.iou_above, crowd.iou_below), crowd.covered
    return {
        "real": 2 * real - 1,
        "real_log_odds": np.log((real + 0.002) / (1.002 - real)) / 4,
        "confidence": 2 * level - 1,
        "duplicate": 2 * duplicate,
        "overlap": overlap,
        "hidden": hidden,
        "side_border": 1 - np.clip(np.minimum(left - image[0], image[2] - left - width) / width, -1, 1),
        "end_border": 1 - np.clip(np.minimum(top - image[1], image[3] - top - height) / height, -1, 1),
        "video_fps": np.log(np.clip(1 / scene.frames.sample_seconds, 1, 60) / 15),
        "video_jitter": np.log(noise.jitter.mean() / 0.04),
        "video_swerve": np.log(noise.velocity_change.mean() / 0.3),
        "video_speed_x": np.log(noise.speed[0]) / 2,
        "video_speed_y": np.log(noise.speed[1]) / 2,
    }
