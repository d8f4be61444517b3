"""Made-up appearance vectors, so that sequences without pixels can teach a network to use real ones.

A vector is the sum of who the object is, the kit it shares with others, a slow drift (pose, light), the
place where it stands, and noise; then part of it is replaced by whatever covers the box.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tracklace.arrays import Floats, Ints
from tracklace.frames import Embeddings
from tracklace.geometry.boxes import box_at, centres, intersection, iou
from tracklace.kernels.compiler import kernel
from tracklace.scene import Scene
from tracklace.training.labelled import LabelledScene
from tracklace.training.simulator.chance import log_uniform, remembered

APPEARANCE_SHARE = 0.45  # of clips without embeddings, those that get simulated ones
DIMENSIONS = 32
SAME_OBJECT_OVERLAP = 0.3  # a false box that overlaps an object's this much mostly shows that object


@dataclass(frozen=True)
class Embedder:
    """The size of each part of a vector, and which boxes get one."""

    identity: float
    kit: float
    kits: int
    drift: float
    drift_seconds: float
    place: float
    noise: float
    mixing: float  # 1 if a covered part of a box shows in its vector in full
    falloff: float  # how fast identity's variance falls over the dimensions: few matter in a crude embedder
    per_second: float
    min_confidence: float

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        """Mostly like the default backbone on pedestrians, but also uniforms, clones and a ReID network."""
        kind = rng.choice(["clothes", "uniforms", "clones", "reid"], p=[0.5, 0.2, 0.1, 0.2])
        identity = {"clothes": (0.8, 1.6), "uniforms": (0.15, 0.7), "clones": (0, 0.15), "reid": (1.5, 3)}
        return cls(
            identity=rng.uniform(*identity[kind]),
            kit=rng.uniform(0.8, 2.5) if kind == "uniforms" else rng.uniform(0, 0.6),
            kits=int(rng.integers(1, 4) if kind == "uniforms" else rng.integers(3, 9)),
            drift=rng.uniform(0.4, 1),
            drift_seconds=log_uniform(rng, 0.5, 8),
            place=rng.uniform(0.1, 0.6),
            noise=rng.uniform(0.3, 0.6),
            mixing=rng.uniform(0.4, 0.9) if kind == "reid" else rng.uniform(0.7, 1),
            falloff=rng.uniform(0.1, 0.4) if kind == "reid" else rng.uniform(0.4, 0.8),
            per_second=np.inf if rng.random() < 0.25 else rng.uniform(5, 10),
            min_confidence=rng.choice([0, 0.2, 0.2, 0.5]),
        )


def with_appearance(clips: list[LabelledScene], seed: int | Sequence[int]) -> list[LabelledScene]:
    """Few labelled frames have pixels, so some of the other clips get simulated embeddings."""
    rng = np.random.default_rng(seed)
    return [
        with_simulated_embeddings(clip, rng)
        if not (clip.scene.embeddings.vector.size or clip.scene.is_points) and rng.random() < APPEARANCE_SHARE
        else clip
        for clip in clips
    ]


def with_simulated_embeddings(
    labelled: LabelledScene, rng: np.random.Generator, embedder: Embedder | None = None
) -> LabelledScene:
    """The same scene with vectors from `embedder`, or from one drawn at random."""
    embedder = embedder or Embedder.draw(rng)
    rows = _embedded_rows(labelled.scene, embedder)
    scene, identity = labelled.scene.select(rows), labelled.identity[rows]
    shown, cover, covered = _what_boxes_show(scene.boxes, scene.frame_start, identity)
    own = _objects(scene, identity, embedder, rng)
    share = (embedder.mixing * covered)[:, None]
    vector = (1 - share) * own[shown] + share * own[cover] + embedder.place * _places(scene, rng)
    vector += (embedder.noise * np.where(identity < 0, 1.5, 1))[:, None] * rng.standard_normal(vector.shape)
    embeddings = Embeddings(scene.detection_id, vector.astype(np.float32))
    return replace(labelled, scene=replace(labelled.scene, embeddings=embeddings))


def _embedded_rows(scene: Scene, embedder: Embedder) -> Ints:
    sampled = np.flatnonzero(scene.frames.sampled)
    stride = max(1, round(scene.frames.fps * len(sampled) / len(scene.frames) / embedder.per_second))
    return np.flatnonzero(
        np.isin(scene.frame, sampled[::stride]) & (scene.confidence >= embedder.min_confidence)
    )


def _objects(scene: Scene, identity: Ints, embedder: Embedder, rng: np.random.Generator) -> Floats:
    """(n, d) the appearance of each box's object then; zero for a false box, which shows its place."""
    _, who = np.unique(identity, return_inverse=True)
    count = who.max(initial=0) + 1
    profile = np.arange(1.0, DIMENSIONS + 1) ** -embedder.falloff
    profile /= np.sqrt(np.mean(profile**2))
    kits = embedder.kit * rng.standard_normal((embedder.kits, DIMENSIONS))
    # Some dress plainly and some stand out.
    own = embedder.identity * rng.lognormal(0, 0.3, (count, 1)) * rng.standard_normal((count, DIMENSIONS))
    embeddings = (own + kits[rng.integers(embedder.kits, size=count)]) * profile
    drift = remembered(rng.standard_normal((len(who), DIMENSIONS)), who, scene.time, embedder.drift_seconds)
    return np.asarray(
        (embeddings[who] + embedder.drift * np.sqrt(profile) * drift) * (identity >= 0)[:, None]
    )


def _places(scene: Scene, rng: np.random.Generator) -> Floats:
    """(n, d) a smooth random field over the image, which changes over about a box's size."""
    size = np.median(np.sqrt(scene.boxes[:, 2] * scene.boxes[:, 3])) if len(scene) else 1
    waves = rng.standard_normal((2, DIMENSIONS)) / size
    return np.asarray(
        np.sqrt(2) * np.cos(centres(scene.boxes) @ waves + rng.uniform(0, 2 * np.pi, DIMENSIONS))
    )


@kernel
def _what_boxes_show(boxes: Floats, frame_start: Ints, identity: Ints) -> tuple[Ints, Ints, Floats]:
    """For each box: the row of the object it shows, that of the nearer one over it, and the share covered."""
    shown, cover, covered = np.arange(len(boxes)), np.arange(len(boxes)), np.zeros(len(boxes))
    for frame in range(len(frame_start) - 1):
        for a in range(frame_start[frame], frame_start[frame + 1]):
            box, best = box_at(boxes, a), SAME_OBJECT_OVERLAP
            for b in range(frame_start[frame], frame_start[frame + 1]):
                other = box_at(boxes, b)
                if b == a or identity[b] < 0:
                    continue
                if identity[a] < 0 and iou(box, other) > best:
                    shown[a], best = b, iou(box, other)
                share = intersection(box, other) / (box[2] * box[3])
                if other[1] + other[3] <= box[1] + box[3]:  # behind, it shows only at the sides
                    share *= 0.25
                if share > covered[a]:
                    cover[a], covered[a] = b, share
    return shown, cover, covered
