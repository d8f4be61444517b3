"""Appearance adapted to one video without labels, and expressed as log-likelihood ratios.

A ratio means the same whatever made the embeddings, so one trained network serves every embedder.
"""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from tracklace.appearance.calibration import Calibration
from tracklace.appearance.pooling import NEAR, WHOLE, PooledEmbeddings, Views, cosines, pool_embeddings
from tracklace.appearance.samples import sample_returns, sample_tracklets
from tracklace.appearance.search import best_pairs, gallery_matches
from tracklace.appearance.space import (
    DIMENSIONS,
    anchored,
    principal_axes,
    unit_length,
    whitened_space,
    without_drift,
)
from tracklace.arrays import Floats, Ints
from tracklace.detections.overlaps import crowding
from tracklace.paths import predecessors
from tracklace.scene import Scene

FEATURES = (
    "chain_log_ratio",  # nats, within 6 of 0, between the pooled embeddings of the two chains
    "end_log_ratio",  # the same for the half second on either side of the gap
    "appearance_evidence",  # log(1 + clear views) on the side that has fewer, from 0 to about 4
)
MIN_TRACKLETS = 3
MIN_CLARITY = 0.05


@dataclass(frozen=True)
class Appearance:
    """One scene's adapted vectors, and what their similarity means in that scene."""

    FEATURES: ClassVar[tuple[str, ...]] = FEATURES

    views: Views
    calibration: Calibration
    time: Floats  # (n,) seconds

    @property
    def vectors(self) -> Floats:
        """(embedded, at most 32) float32 of unit length."""
        return self.views.vector

    @property
    def slot(self) -> Ints:
        """(n,) int32 index of each box in `vectors`, or -1."""
        return self.views.slot

    @classmethod
    def fit(cls, scene: Scene, successor: Ints, expects_returns: bool = False) -> Self | None:
        """Fit to safe tracklets, given as each box's next row or -1. None if appearance is uninformative.

        Objects that come one at a time are compared only if the user `expects_returns`: among passers-by,
        that would join look-alikes. Only then, too, are gaps so long that the light's drift is taken out.
        """
        if not scene.embeddings.vector.size or not len(scene):
            return None
        rows, source = _embedded_rows(scene)
        raw, source = _tags_as_codes(scene.embeddings.vector, source)
        samples = sample_tracklets(successor, rows)
        time = scene.time[rows]
        one_by_one = not samples.together(time[samples.slot]).any()
        if (one_by_one and not expects_returns) or len(samples.start) < (2 if one_by_one else MIN_TRACKLETS):
            return None
        sampled = raw[source[samples.slot]]
        centre, scale = sampled.mean(axis=0), np.ptp(sampled, axis=0).max()
        if scale == 0:
            return None
        centre = anchored(centre, sampled, samples) if one_by_one else centre
        sampled, clarity = (sampled - centre) / scale, _clarity(scene)[rows]
        axes = principal_axes(sampled)
        if expects_returns and not one_by_one:
            axes = without_drift(axes, sampled, samples, time[samples.slot])
        seen = samples, clarity[samples.slot], time[samples.slot]
        projection, held_out = whitened_space(sampled @ axes, *seen)
        calibration = Calibration.fit(held_out, *seen)
        if calibration is None:
            return None
        projection = axes @ projection / scale
        vectors = unit_length((raw @ projection)[source] - centre @ projection).astype(np.float32)
        slot = np.full(len(scene), -1, np.int32)
        slot[rows] = np.arange(len(rows))
        return cls(Views(slot, vectors, clarity, time), calibration, scene.time)

    def checked(self, safe: Ints, successor: Ints) -> Self:
        """Recalibrated to how much of it lasts along chains, into which the `safe` tracklets were linked.

        A safe tracklet ends where its object turns or is covered, so it cannot show that by itself.
        """
        tails, heads = sample_returns(safe, successor, self.time)
        cosine, evidence_a, evidence_b, gap = self._pooled_pairs(successor, tails, heads)
        calibration = self.calibration.with_returns(
            cosine[:, NEAR], evidence_a[:, NEAR], evidence_b[:, NEAR], gap
        )
        return replace(self, calibration=calibration)

    def log_ratio(self, a: Ints, b: Ints) -> Floats:
        """(pairs,) float32 for the single boxes in rows `a` and `b`; 0 where either has no vector."""
        first, second = self.slot[a], self.slot[b]
        cosine = np.einsum("...d,...d->...", self.vectors[first], self.vectors[second])
        evidence_a, evidence_b = (self.views.clarity[slot] * (slot >= 0) for slot in (first, second))
        return self.calibration.log_ratio(cosine, evidence_a, evidence_b, self.time[b] - self.time[a])

    def compare(self, successor: Ints, tails: Ints, heads: Ints) -> Floats:
        """(pairs, `FEATURES`) float32 for the chain up to each tail against the chain from each head.

        A pair's row is all 0 where either chain has no vector.
        """
        cosine, evidence_a, evidence_b, gap = self._pooled_pairs(successor, tails, heads)
        ratio = self.calibration.log_ratio(cosine, evidence_a, evidence_b, gap[:, None])
        evidence = np.log1p(np.minimum(evidence_a[:, WHOLE], evidence_b[:, WHOLE]))
        return np.column_stack([ratio[:, WHOLE], ratio[:, NEAR], evidence])

    def lookalikes(
        self, successor: Ints, tails: Ints, heads: Ints, max_gap_seconds: float, count: int
    ) -> tuple[Ints, Ints]:
        """Rows (tail, head) of chains that look more like one object than two, wherever they are.

        Each pair is among the `count` most alike of its tail or of its head, and comes once. The head is
        later, by at most `max_gap_seconds`. Classes and cuts are not looked at.
        """
        heads = np.sort(heads)
        first, last = (
            np.searchsorted(self.time[heads], self.time[tails] + gap, side="right")
            for gap in (0, max_gap_seconds)
        )
        a, b = best_pairs(*self._pooled(successor, tails, heads), first, last, self.calibration, count)
        return tails[a], heads[b]

    def returns(
        self, successor: Ints, tails: Ints, heads: Ints, group: Ints, max_gap_seconds: float
    ) -> tuple[Ints, Ints, Floats]:
        """Rows (tail, head) of tracks that are probably one object by appearance alone, and how probably.

        `tails[k]` and `heads[k]` are the ends of one finished track. `group` is each row's class group.
        """
        tails, heads = tails[np.argsort(tails)], heads[np.argsort(tails)]
        pooled, span = self._pooled(successor, tails, heads), self.time[np.stack([heads, tails])]
        a, b, probability = gallery_matches(
            *pooled, span, np.argsort(heads), group[tails], self.calibration, max_gap_seconds
        )
        return tails[a], heads[b], probability

    def _pooled(self, successor: Ints, tails: Ints, heads: Ints) -> tuple[PooledEmbeddings, PooledEmbeddings]:
        """The chains up to the tails, and those from the heads."""
        before = pool_embeddings(self.views, tails, predecessors(successor))
        return before, pool_embeddings(self.views, heads, successor)

    def _pooled_pairs(
        self, successor: Ints, tails: Ints, heads: Ints
    ) -> tuple[Floats, Floats, Floats, Floats]:
        """The (pairs, 2) cosines of both pools and the evidence on either side, and the seconds between."""
        (tail_rows, a), (head_rows, b) = (np.unique(rows, return_inverse=True) for rows in (tails, heads))
        before, after = self._pooled(successor, tail_rows, head_rows)
        cosine = cosines(before.direction, after.direction, a, b)
        gap = (after.time[b] - before.time[a]).astype(np.float32)
        return cosine, before.evidence.take(a, axis=0), after.evidence.take(b, axis=0), gap


def _embedded_rows(scene: Scene) -> tuple[Ints, Ints]:
    """Rows that have a usable vector, in order, and where it is in `scene.embeddings`. Zeros mean "none"."""
    rows, raw = scene.rows_of(scene.embeddings.detection_id), scene.embeddings.vector
    largest = np.maximum(raw.max(axis=1), -raw.min(axis=1))
    source = np.flatnonzero((rows >= 0) & np.isfinite(largest) & (largest > 0))
    source = source[np.argsort(rows[source])]
    return rows[source], source


def _tags_as_codes(raw: Floats, source: Ints) -> tuple[Floats, Ints]:
    """The vectors and `source` as they are; or for tags, one-hot or one number each, a random code for each.

    Tags have no principal axes: reduced like other vectors, all but the commonest would look the same.
    """
    if np.count_nonzero(raw[source[:1]]) != 1 or np.count_nonzero(raw, axis=1).max() > 1:
        return raw, source
    tags, tag = np.unique(
        raw[source, 0] if raw.shape[1] == 1 else (raw != 0).argmax(axis=1)[source], return_inverse=True
    )
    codes = np.random.default_rng(0).standard_normal((len(tags), DIMENSIONS), np.float32)
    return np.linalg.qr(codes).Q, tag  # orthogonal, if there is room


def _clarity(scene: Scene) -> Floats:
    """(n,) how much of each box shows its own object, judging by the surer boxes that cover it."""
    return np.maximum((1 - crowding(scene, scene.confidence).covered) ** 2, np.float32(MIN_CLARITY))
