"""`kalman`: a Kalman filter and the Hungarian method, frame by frame. The online baseline."""

import numpy as np
from scipy.special import expit

from tracklace.arrays import Ints
from tracklace.graph import Graph
from tracklace.matchers.pairwise.evidence import Evidence
from tracklace.matchers.pairwise.gating import gated_pairs
from tracklace.matchers.pairwise.graphs import triaged
from tracklace.matchers.pairwise.online import Scores, assign, classify_online
from tracklace.matchers.pairwise.tracks import Tracks, appearance_log_ratio
from tracklace.scene import ScaledScene
from tracklace.settings import Settings

LEAST_REAL = 0.1  # weaker boxes are not looked at
MEMORY_SECONDS = 2.0
CANDIDATES = 3
MISS_COST = 0.2  # nats for each e-fold of missed frames
CLUTTER_RATIO = 25.0  # how much denser false boxes are than new objects, near a track


def build(scene: ScaledScene, settings: Settings) -> Graph:
    """Only the nodes: an online method's candidates depend on its earlier decisions."""
    return triaged(scene, settings)


def classify(scene: ScaledScene, graph: Graph, settings: Settings) -> Graph:
    """The links that the tracker makes, and their runners-up."""
    return classify_online(scene, graph, settings, plausible_boxes, associate, MEMORY_SECONDS)


def plausible_boxes(evidence: Evidence) -> Ints:
    """The increasing rows that take part."""
    return np.flatnonzero(evidence.observations.real >= LEAST_REAL)


def associate(tracks: Tracks, live: Ints, boxes: Ints) -> Scores:
    """Make the likeliest assignment of one frame's boxes."""
    track, box = gated_pairs(
        tracks, live, boxes, max_gap_seconds=np.inf, per_tail=CANDIDATES, per_head=CANDIDATES
    )
    pairs, real = tracks.pairs(live[track], boxes[box]), tracks.evidence.observations.real[boxes]
    clutter = np.log1p(CLUTTER_RATIO * (1 - real) / np.maximum(real, 1e-6))
    log_odds = (
        pairs["motion_log_odds"]
        + appearance_log_ratio(pairs)
        - clutter[box]
        - MISS_COST * pairs["missed_frames"]
    )
    chosen = assign(track, box, log_odds)

    # A pair is as likely as its odds against its rivals for the same box, and against that box being new.
    odds = np.exp(log_odds.astype(np.float64))
    rivals = np.maximum(np.bincount(box, odds)[box] - odds, 0)
    return Scores(track, box, expit(log_odds - np.log1p(rivals)), real, chosen)
