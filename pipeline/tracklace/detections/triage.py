"""Triage: the probability that each box shows a real object. A network replaces the usual score cut."""

import numpy as np

from tracklace.arrays import Floats, Ints
from tracklace.detections.classes import class_groups
from tracklace.detections.overlaps import SAME_BOX, Crowding, best_matches, crowding
from tracklace.detections.perspective import relative_heights
from tracklace.kernels.compiler import kernel
from tracklace.kernels.records import Records, as_matrix, columns, features
from tracklace.kernels.top_k import TopTwo
from tracklace.models.algebra import Algebra
from tracklace.models.inference import batches, loaded, sigmoid
from tracklace.models.layers import MLP
from tracklace.scene import ScaledScene
from tracklace.scores import SURE_CONFIDENCE

MISMATCH_PENALTY = 0.25  # keeps a strong box from following its weak duplicate
MEMORY = 0.8  # per box, for the running means along a chain
SCORE_BINS = 32
CORROBORATING = 0.3  # IoU in a neighbouring frame, without which a box is worth no more than its score
CLEAR_IOU = 0.1
BIRTH_PROBABILITY = 0.8  # P(real) from which an unmatched box starts a track in the online methods
DOUBT_FACTOR = 20.0  # a box is taken to be false at most this many times as often as its confidence says
USUAL_SUPPRESSION = 0.6  # `SAME_BOX`, for a sequence so brief that only scores can tell
STRICT_SUPPRESSION = 0.5  # and for one that nobody has suppressed
UNSUPPRESSED_SHARE = 0.25  # of all confidence, on boxes above the usual IoU; crowds stay under 0.2
UNSUPPRESSED_BOXES = 1.25  # of those, in a frame

BEHIND, AHEAD = 0, 1
_EACH_WAY = ("partner_overlap", "partner_confidence", "chain_confidence", "chain_duplicate", "chain_length")
BOX_FEATURES = features(
    *("confidence", "log_odds", "rank", "iou_above", "iou_below", "covered", "covering", "height", "aspect"),
    *("steadiness_at_score", "video_confidence", "video_steadiness", "video_duplicates", "video_scored"),
    *("scale", "spacing", "points", "relative_height"),
    **dict.fromkeys(_EACH_WAY, 2),
)


def triage_network(algebra: Algebra) -> MLP:
    """Box features in, the log-odds of a real object out."""
    return MLP(algebra, columns(BOX_FEATURES), algebra.size("first", 32), algebra.size("second", 16), 1)


def real_probability(scene: ScaledScene, model: str = "default", class_group: Ints | None = None) -> Floats:
    """(n,) P(the box is the best one on a real object), judged from its score and its neighbours."""
    network = loaded(triage_network, model, "triage")
    return rate_boxes(network, scene, class_groups(scene) if class_group is None else class_group)


def rate_boxes(network: MLP, scene: ScaledScene, class_group: Ints) -> Floats:
    """`real_probability`, under a given network."""
    described = box_features(scene, class_group)
    confidence, overlap = scene.confidence, described["iou_above"] / 2
    distinct = overlap < _repeat_iou(scene, overlap)
    distinct |= scene.is_points and not scene.is_scored  # two particles may well be in one place
    alone = np.maximum(*described["partner_overlap"].T) < CORROBORATING
    # The network doubts an odd one out, such as a ball among players. Its track can tell better.
    plain = (~alone & (confidence >= SURE_CONFIDENCE) & (overlap < CLEAR_IOU)) * np.float32(BIRTH_PROBABILITY)
    if scene.frames.is_brief:
        return np.where(distinct, np.maximum(confidence, plain), 0)
    if not distinct.all():  # repeats would cast doubt on the boxes that they repeat
        real = np.zeros(len(scene), np.float32)
        real[distinct] = rate_boxes(network, scene.select(np.flatnonzero(distinct)), class_group[distinct])
        return real
    matrix = as_matrix(described)
    real = sigmoid(np.concatenate([network(matrix[batch])[:, 0] for batch in batches(len(matrix))]))
    # The network judges scores against the video's own, so in a video of nothing but litter some would pass.
    real = np.where(alone, np.minimum(real, confidence), real)
    return np.asarray(np.maximum(real, np.maximum(plain, least_real(confidence, overlap))))


def _repeat_iou(scene: ScaledScene, overlap: Floats) -> float:
    """The `overlap` with a stronger box from which a box is a repeat.

    Where most objects have several boxes, nobody has suppressed them. A single pair may be two objects.
    """
    close = scene.confidence[overlap > USUAL_SUPPRESSION]
    are_many = len(close) > UNSUPPRESSED_BOXES * np.count_nonzero(np.diff(scene.frame_start))
    if are_many and close.sum() > UNSUPPRESSED_SHARE * scene.confidence.sum():
        return STRICT_SUPPRESSION
    return USUAL_SUPPRESSION if scene.frames.is_brief else SAME_BOX


def least_real(confidence: Floats, overlap: Floats) -> Floats:
    """What a detector's near certainty is worth however the box moves, unless it overlaps another."""
    return (1 - DOUBT_FACTOR * (1 - confidence)) * (overlap < CLEAR_IOU)


def box_features(scene: ScaledScene, class_group: Ints) -> Records:
    """The `BOX_FEATURES` of each box."""
    confidence = scene.confidence
    found = np.empty(len(scene), BOX_FEATURES)
    if len(scene):
        ahead, behind = best_matches(scene, class_group, confidence, MISMATCH_PENALTY)
        crowd = crowding(scene, confidence, class_group)
        log_odds = np.log((confidence + 0.002) / (1.002 - confidence)) / 4  # within 1.6 of zero
        log_width, log_height = np.log(scene.boxes[:, 2]), np.log(scene.boxes[:, 3])
        _describe_boxes(
            confidence, log_odds, log_width, log_height, crowd, ahead, behind, scene.is_scored, found
        )
        heights = relative_heights(scene.boxes, confidence**2)
        _describe_rulers(scene.boxes, scene.scale, scene.spacing, heights, scene.is_points, found)
        _follow_chains(confidence, crowd.iou_above, behind, ahead, BEHIND, found)
        _follow_chains(confidence, crowd.iou_above, ahead, behind, AHEAD, found)
    return found


@kernel
def _describe_boxes(
    confidence: Floats,
    log_odds: Floats,
    log_width: Floats,
    log_height: Floats,
    crowd: Crowding,
    ahead: TopTwo,
    behind: TopTwo,
    scored: bool,
    found: Records,
) -> None:
    """Fill the features of each box itself, and how steadily boxes with its score recur in this video."""
    score_bin = ((log_odds + np.float32(1.6)) * np.float32(SCORE_BINS / 3.2)).astype(np.int32)
    count, steadiness = np.zeros(SCORE_BINS), np.zeros(SCORE_BINS)
    for row in range(len(found)):
        count[score_bin[row]] += 1
        steadiness[score_bin[row]] += (ahead.score[row] + behind.score[row]) / 2
    video_steadiness = steadiness.sum() / len(found)
    steadiness = (steadiness + 10 * video_steadiness) / (count + 10) - video_steadiness
    rank = (np.cumsum(count) - count / 2) / len(found)
    usual_height = (log_height * confidence).sum() / (confidence.sum() + 1e-9)
    usual_width = (log_width * confidence).sum() / (confidence.sum() + 1e-9)
    video_confidence, video_duplicates = confidence.mean(), crowd.iou_above.mean()
    for row in range(len(found)):
        box = found[row]
        box.confidence, box.log_odds = 2 * confidence[row] - 1, log_odds[row]
        box.rank, box.steadiness_at_score = 2 * rank[score_bin[row]] - 1, 4 * steadiness[score_bin[row]]
        box.iou_above, box.iou_below = 2 * crowd.iou_above[row], 2 * crowd.iou_below[row]
        box.covered, box.covering = crowd.covered[row], crowd.covering[row]
        box.height = min(max(log_height[row] - usual_height, -1.5), 1.5)
        box.aspect = min(max(log_width[row] - usual_width - log_height[row] + usual_height, -1), 1)
        box.video_confidence, box.video_steadiness = 2 * video_confidence - 1, 2 * video_steadiness - 1
        box.video_duplicates, box.video_scored = 2 * video_duplicates, scored


@kernel
def _describe_rulers(
    boxes: Floats, scale: Floats, spacing: Floats, relative_height: Floats, is_points: bool, found: Records
) -> None:
    for row in range(len(found)):
        box, size = found[row], scale[row] * (boxes[row, 2] + boxes[row, 3])
        box.scale, box.points = 1 - 1 / scale[row], is_points
        box.spacing = (spacing[row] - size) / (spacing[row] + size)
        box.relative_height = 3 * (relative_height[row] - 1) / (relative_height[row] + 1)


@kernel
def _follow_chains(
    confidence: Floats, duplicate: Floats, toward: TopTwo, back: TopTwo, way: int, found: Records
) -> None:
    """Running means along the chains of mutual best matches that lead one `way` from each box."""
    for row in range(len(found)) if way == BEHIND else range(len(found) - 1, -1, -1):
        box, partner = found[row], toward.partner[row]
        box.partner_overlap[way] = toward.score[row]
        box.partner_confidence[way] = confidence[partner] if partner >= 0 else 0
        if partner >= 0 and back.partner[partner] == row:
            beyond = found[partner]
            box.chain_confidence[way] = (
                MEMORY * beyond.chain_confidence[way] + (1 - MEMORY) * confidence[partner]
            )
            box.chain_duplicate[way] = (
                MEMORY * beyond.chain_duplicate[way] + (1 - MEMORY) * duplicate[partner]
            )
            box.chain_length[way] = MEMORY * beyond.chain_length[way] + (1 - MEMORY)
        else:
            box.chain_confidence[way] = box.chain_duplicate[way] = box.chain_length[way] = 0
