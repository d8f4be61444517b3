"""From the cosine of two pooled embeddings to the log-likelihood ratio that they show one object.

Cosines are taken as normal, around `stranger` for two objects and a lift above it for one, with the pooled
variance of the two, as in linear discriminant analysis.
The lift is smaller when either embedding rests on few clear views, and fades with the time between them.
Where it fades faster than it should, as when it comes from heading or background, all of it is discounted.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tracklace.appearance.samples import Samples
from tracklace.appearance.space import FOLDS, unit_length
from tracklace.arrays import Floats

# Fitted by maximum likelihood to labelled re-appearances in the training videos.
NOISY_VIEWS = 0.25  # this much evidence gives an embedding that is half signal
FADE_SECONDS = 1.0
LASTING_SHARE = 0.45  # of the lift, which no time wears away
MAX_LOG_RATIO = 6.0  # some strangers dress alike, and some boxes show the wrong object

# Of one object's cosines around the expected. Unlike the strangers' spread, which two teams double, it
# changes little from one video to another.
RETURN_SPREAD = 0.3

MIN_SEPARATION = 0.7  # in spreads; below it appearance is noise
MIN_STANDARD_ERRORS = 4.0
PRIOR_SPREAD, PRIOR_PAIRS = 0.35, 8  # steadies the spread of a video with a handful of objects
PLAINLY_ALIKE = 0.8  # a cosine; such a pair is no example of strangers, unless it is seen together
FULL_WEIGHT_SECONDS = 2.0  # views further apart say more about re-appearances, up to this
PRIOR_RETURNS = 3.0  # the weight of the belief that the lift lasts, in clear pairs with a lift of 1


@dataclass(frozen=True)
class Calibration:
    """How one video's cosines are distributed."""

    stranger: float
    lift: float
    spread: float  # of the strangers' cosines
    floor: float  # the lowest log ratio
    persistence: float = 1.0  # the share of the expected lift that this video's objects keep over seconds

    @classmethod
    def fit(cls, held_out: Floats, samples: Samples, clarity: Floats, time: Floats) -> Self | None:
        """Compare each tracklet's start with its own end, and with the ends of tracklets seen beside it.

        `held_out` is (folds, views, d). None if the first are no more alike than the second.
        Where objects come one at a time, all that look different stand in for those beside it.
        """
        place = np.arange(len(time)) - samples.start[samples.tracklet]
        count = samples.length[samples.tracklet]
        early, late = (clarity * (3 * steps < count) for steps in (place, count - 1 - place))
        cosine = np.empty((len(samples.start),) * 2)
        for number, views in enumerate(unit_length(held_out)):
            starts, ends = (unit_length(samples.means(views, weight)) for weight in (early, late))
            cosine[number::FOLDS] = starts[number::FOLDS] @ ends.T

        pairs, floor = samples.together(time), -MAX_LOG_RATIO
        if not pairs.any():  # it may be one object, so nothing speaks against a link
            pairs, floor = ~np.eye(len(cosine), dtype=bool) & (cosine < PLAINLY_ALIKE), 0
        if not pairs.any():  # all look the same
            return cls(stranger=0, lift=1, spread=PRIOR_SPREAD, floor=floor)
        clear = np.add.reduceat(clarity, samples.start) / samples.length
        trust = np.outer(clear, clear)[pairs]
        stranger = np.average(cosine[pairs], weights=trust)
        squares = trust @ (cosine[pairs] - stranger) ** 2
        spread = np.sqrt((squares + PRIOR_PAIRS * PRIOR_SPREAD**2) / (trust.sum() + PRIOR_PAIRS))

        gap = (samples.means(time[:, None], late) - samples.means(time[:, None], early))[:, 0]
        kept = _kept_share(np.add.reduceat(early, samples.start), np.add.reduceat(late, samples.start), gap)
        weight = clear * np.minimum(gap, FULL_WEIGHT_SECONDS)
        rise = np.average(cosine.diagonal() - stranger, weights=weight)
        standard_error = spread * np.linalg.norm(weight) / weight.sum()
        if not rise > max(MIN_SEPARATION * spread, MIN_STANDARD_ERRORS * standard_error):
            return None
        return cls(float(stranger), float(rise / np.average(kept, weights=weight)), float(spread), floor)

    def with_returns(
        self, cosine: Floats, evidence_a: Floats, evidence_b: Floats, gap_seconds: Floats
    ) -> Self:
        """With the persistence that fits these pairs, each of one object, by least squares.

        It is at most 1, since pairs that were linked partly for their appearance flatter it.
        """
        expected = self.lift * _kept_share(evidence_a, evidence_b, gap_seconds)
        share = (expected @ (cosine - self.stranger) + PRIOR_RETURNS) / (expected @ expected + PRIOR_RETURNS)
        return replace(self, persistence=float(np.clip(share, 0, 1)))

    def log_ratio(
        self, cosine: Floats, evidence_a: Floats, evidence_b: Floats, gap_seconds: Floats
    ) -> Floats:
        """In nats, as float32; exactly 0 where either side has no evidence."""
        lift = self.persistence * self.lift * _kept_share(evidence_a, evidence_b, gap_seconds)
        variance = (self.spread**2 + RETURN_SPREAD**2) / 2
        ratio = lift * (cosine - self.stranger - lift / 2) / variance
        return np.asarray(np.maximum(MAX_LOG_RATIO * np.tanh(ratio / MAX_LOG_RATIO), self.floor), np.float32)


def _kept_share(evidence_a: Floats, evidence_b: Floats, gap_seconds: Floats) -> Floats:
    """The share of the lift that survives noise in both embeddings and the time between them."""
    signal = evidence_a / (evidence_a + NOISY_VIEWS) * evidence_b / (evidence_b + NOISY_VIEWS)
    fading = LASTING_SHARE + (1 - LASTING_SHARE) / (1 + np.abs(gap_seconds) / FADE_SECONDS)
    return np.asarray(np.sqrt(signal) * fading)
