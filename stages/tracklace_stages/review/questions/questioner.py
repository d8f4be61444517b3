"""Line-ups and doubtful tracks, and what each is worth.

Joining m boxes of an object to n others, or parting them from n of another object, raises the sum of HOTA's
association scores by about 2mn / (m + n).
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from tracklace.appearance.model import Appearance
from tracklace.arrays import Floats, Ints
from tracklace.detections.classes import class_groups
from tracklace.detections.links import safe_links
from tracklace.detections.overlaps import crowding
from tracklace.kernels.top_k import pair_keys
from tracklace.paths import Paths
from tracklace.solver.corrections import Corrections
from tracklace.solver.solution import Solution
from tracklace_stages.review.questions.jumps import Jumps
from tracklace_stages.review.questions.views import Views

OPTIONS = 8  # pictures that a person compares at a glance
ANCHORS = 12  # tracks for which a line-up is drawn up in full
LEAST_WORTH = 0.5  # boxes, of a question or of an option
# The log-odds that one track continues as another, by logistic regression on the training sets.
# The bias is lowered by 1, with which the questions gain more on them.
JUMP_BIAS, JUMP_MOTION, JUMP_APPEARANCE, JUMP_LASTING = -3.0, -0.43, 0.8, 0.8
DETECTION_WORTH = 0.5  # of a false or a missed box, beside a box on the wrong track
LEAST_FALSE = 0.05  # a lesser doubt would add up, until every long track was asked about
REPEAT_IOU = 0.3  # a dropped box that overlaps a kept one so much most likely repeats it
DROPPED_REAL_SHARE = 0.5  # of a dropped box's confidence, since the matcher has judged against it


@dataclass(frozen=True)
class Question:
    """Which of the `options` show the object in `box`? Without options: is its track a real object's?"""

    worth: float  # the expected gain, in boxes
    box: int  # a row of the scene
    options: tuple[int, ...] = ()  # in order of time


class Questioner:
    """Asks about one scene, but for any boxes that lie outside its arena."""

    def __init__(self, solution: Solution) -> None:
        self.solution, self.scene = solution, solution.scene
        scene, kept = self.scene, solution.uncorrected.kept
        self.class_group = class_groups(scene)
        self.appearance = Appearance.fit(scene, safe_links(scene)) if scene.embeddings.vector.size else None
        self.overlap = crowding(scene, kept.astype(np.float32)).iou_above  # of each box with a kept one
        tracked = scene.select(np.flatnonzero(kept))
        among_tracked = crowding(tracked, tracked.confidence)
        self.overlap[kept] = np.maximum(among_tracked.iou_above, among_tracked.iou_below)
        self.is_apart = (self.overlap < REPEAT_IOU) & ~solution.outside

    def ask(
        self, paths: Paths, chain: Ints, corrections: Corrections, skipped: Collection[int]
    ) -> Question | None:
        """The best question on the corrected paths, apart from those about the tracks of `skipped` boxes.

        `chain` numbers the tracks of all boxes, the dropped ones included.
        """
        passed = np.fromiter(skipped, int)
        questions = [
            *self._doubtful_track(paths, chain, corrections, passed),
            *self._line_ups(paths, corrections, passed),
        ]
        return max((q for q in questions if q.worth >= LEAST_WORTH), key=lambda q: q.worth, default=None)

    def _doubtful_track(
        self, paths: Paths, track: Ints, corrections: Corrections, skipped: Ints
    ) -> Iterator[Question]:
        """The kept track with most boxes that may be false, or the dropped one with most that may be real."""
        missed = DROPPED_REAL_SHARE * self.scene.confidence * self.is_apart
        doubt = np.where(paths.kept, 1 - self.solution.graph.node_probability, missed)
        worth = DETECTION_WORTH * np.bincount(track, doubt * (doubt > LEAST_FALSE))
        worth[track[np.append(corrections.pairs[corrections.actions != "forbid"], skipped)]] = 0
        if len(track):
            rows = np.flatnonzero(track == worth.argmax())
            yield Question(worth.max(), int(rows[len(rows) // 2]))

    def _line_ups(self, paths: Paths, corrections: Corrections, skipped: Ints) -> Iterator[Question]:
        """One for each of the tracks that stand to gain most, around its surest view."""
        if not paths.kept.any():
            return
        views = Views.of(self.scene, paths, self.overlap, corrections.among(paths.kept).groups)
        apart = views.of_row[corrections.forbidden[paths.kept[corrections.forbidden].all(axis=1)]]
        apart = np.concatenate([apart, apart[:, ::-1]])
        lengths = np.bincount(views.track, views.boxes)
        lasting = lengths @ lengths / lengths.sum() / self.scene.frames.sampled.sum()
        jumps = Jumps.of(self.scene, views, partial(self._odds, paths, views, apart, lasting))

        behind, ahead = views.sums(views.boxes)
        at_switches = views.doubt_after[:-1] * _gain(behind[:-1], ahead[1:]) * (np.diff(views.track) == 0)
        at_jumps = jumps.forward * _gain(behind[jumps.source], ahead[jumps.target])
        places = np.concatenate([views.track[1:], views.track[jumps.source], views.track[jumps.target]])
        promise = np.bincount(places, np.concatenate([at_switches, at_jumps, at_jumps]), len(lengths))
        is_open = ~np.isin(np.arange(len(lengths)), views.track[views.of_row[skipped[paths.kept[skipped]]]])
        tracks = np.flatnonzero(is_open)[np.argsort(-promise[is_open], kind="stable")[:ANCHORS]]
        if not len(tracks):
            return
        mass = views.around(views.boxes)
        anchors = np.lexsort((mass * (1 - self.overlap[views.row]), views.track))[views.last[tracks]]
        for anchor, same in zip(anchors, jumps.same_as(anchors), strict=True):
            options, wrong = self._options(views, anchor, same, apart)
            if options:
                yield Question(float(_gain(mass[anchor], wrong)), int(views.row[anchor]), options)

    def _options(self, views: Views, anchor: int, same: Floats, apart: Ints) -> tuple[tuple[int, ...], float]:
        """The boxes that settle most of what may be wrong about an object, and how many boxes that is."""
        time, own = self.scene.time[views.row], views.track == views.track[anchor]
        is_elsewhere = np.interp(time, time[own], views.same_as(anchor)[own], left=0, right=0) * ~own
        is_elsewhere[apart[own[apart[:, 0]], 1]] = 1
        doubt = np.where(own, 1 - same, np.minimum(same, 1 - views.implied(is_elsewhere)).clip(0))
        in_doubt = np.bincount(views.track, views.boxes * doubt) >= LEAST_WORTH
        concerned = np.flatnonzero(in_doubt[views.track] | own)
        usable = ((1 - self.overlap[views.row]) * (time != time[anchor]))[concerned]
        views, doubt = views.part(concerned), doubt[concerned]
        options, settled, mass = [], 0.0, views.around(views.boxes)
        for _ in range(OPTIONS):
            # An answer mends no more than is wrong around its view, and only if that view is wrong itself.
            worth = usable * np.minimum(views.around(views.boxes * doubt), doubt * mass)
            if worth[best := worth.argmax()] < LEAST_WORTH:
                break
            options.append(int(views.row[best]))
            settled, doubt = settled + worth[best], doubt * (1 - views.same_as(best))
        return tuple(sorted(options)), settled

    def _odds(
        self, paths: Paths, views: Views, apart: Ints, lasting: float, source: Ints, target: Ints
    ) -> Floats:
        """By motion, appearance and the share of the video that tracks last; 0 where they must differ."""
        tail, head = views.row[source], views.row[target]
        logit = JUMP_BIAS + JUMP_LASTING * np.log(lasting)
        logit += JUMP_MOTION * self.solution.relinker.motion_cost.cost(tail, head)
        if self.appearance:
            compared = self.appearance.compare(paths.successor, tail, head)
            logit += JUMP_APPEARANCE * compared[:, Appearance.FEATURES.index("chain_log_ratio")]
        keys = pair_keys(views.track[source], views.track[target])
        is_forbidden = np.isin(keys, pair_keys(*views.track[apart].T))
        return np.asarray(np.exp(logit) * (self.class_group[tail] == self.class_group[head]) * ~is_forbidden)


def _gain(m: Floats, n: Floats | float) -> Floats:
    return 2 * m * n / (m + n)
