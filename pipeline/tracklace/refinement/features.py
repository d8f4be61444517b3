"""The refiner's features for each entry of a timeline, and the proposed corrections that it weighs."""

import numpy as np

from tracklace.arrays import Floats, Ints
from tracklace.geometry.boxes import box_at
from tracklace.geometry.warps import shift
from tracklace.kernels.compiler import kernel
from tracklace.kernels.records import Records, features, saturating, squashed
from tracklace.refinement.interpolation import Timeline
from tracklace.refinement.limits import limit_to_jitter
from tracklace.refinement.smoothing import smooth_into
from tracklace.refinement.surroundings import Surroundings, describe_surroundings, samples_beyond
from tracklace.scene import ScaledScene

SMOOTHING = ((0.035, 0.5), (0.12, 1.0), (0.45, 2.5))  # time scales in seconds, and at least in samples
IN_IMAGE, WEAK_BOXES, JITTER = range(len(SMOOTHING), len(SMOOTHING) + 3)
PROPOSALS = JITTER + 1
GAIN = 8  # corrections are small fractions of a box

ENTRY = features(
    *(
        "filled",
        "missed_samples",
        "gap_seconds",
        "seconds_from_box",
        "link_uncertainty",
        "from_start",
        "to_end",
    ),
    *(
        "confidence",
        "confidence_around",
        "votes",
        "vote_confidence",
        "overlap",
        "covered",
        "cover_x",
        "cover_foot",
    ),
    *(
        "aspect",
        "speed",
        "sample_seconds",
        "video_confidence",
        "video_spread",
        "video_filled",
        "video_aspect",
        "scale",
    ),
    *("extrapolated", "end_overlap", "end_covered", "end_border", "end_shrinking", "track_seconds", "height"),
    *("video_scored", "video_ends", "video_overlap", "video_votes"),
    borders=4,
    video_shifts=(len(SMOOTHING), 2),
    shifts=(JITTER, 4),
)


def describe_entries(scene: ScaledScene, around: Surroundings, line: Timeline) -> tuple[Floats, Floats]:
    """Each entry's features, and its (`PROPOSALS`, 4) shifts of centre and size in pixels."""
    entries = np.zeros(len(line.frame), ENTRY)
    proposals = np.zeros((len(entries), PROPOSALS, 4), np.float32)
    weight = describe_surroundings(around, line, entries, proposals[:, WEAK_BOXES])
    seconds = np.diff(scene.frames.time[line.frame], prepend=0.0)
    interval = scene.frames.sample_seconds
    scales = [max(scale, samples * interval) for scale, samples in SMOOTHING]
    for proposal, scale in enumerate(scales):
        smooth_into(proposals[:, proposal], line.step, seconds, line.opens, weight, scale)
    smooth_into(proposals[:, IN_IMAGE], _image_steps(line.boxes), seconds, line.opens, weight, scales[1])
    _place_in_track(around, line, seconds, entries)
    _place_in_video(around, line, interval, proposals, entries)
    _place_beyond_ends(around, line, np.flatnonzero(np.append(line.opens, True)), entries)
    _describe_detector(around, line, interval, scene.is_scored, entries)
    limit_to_jitter(proposals[:, :WEAK_BOXES], line)
    return squashed(entries), proposals


@kernel
def _image_steps(boxes: Floats) -> Floats:
    """Steps with the camera's motion left in, which suit an object that the camera follows."""
    step = np.zeros_like(boxes)
    for i in range(1, len(boxes)):
        step[i, 0], step[i, 1] = shift(box_at(boxes, i - 1), box_at(boxes, i))
        step[i, 2], step[i, 3] = boxes[i, 2] - boxes[i - 1, 2], boxes[i, 3] - boxes[i - 1, 3]
    return step


@kernel
def _place_in_track(around: Surroundings, line: Timeline, seconds: Floats, entries: Records) -> None:
    """Fill the features that describe where each entry lies in its track and in its gap."""
    elapsed = recent = 0.0
    for i in range(len(entries)):
        entry, row = entries[i], line.row[i]
        entry.confidence, entry.scale = 1 - around.confidence[row], 1 - 1 / around.scale[row]
        elapsed = 0 if line.opens[i] or line.beyond[i - 1] < 0 else elapsed + seconds[i]
        recent = entry.confidence if line.opens[i] else 0.8 * recent + 0.2 * entry.confidence
        entry.from_start, entry.confidence_around = 1 - saturating(elapsed, 0.3), recent / 2
        if not line.opens[i]:
            entry.speed = (
                (abs(line.step[i, 0]) / line.boxes[i, 2] + abs(line.step[i, 1]) / line.boxes[i, 3])
                / (seconds[i] * around.scale[row])
                / 4
            )
        if line.filled[i] and not line.beyond[i]:
            after = around.successor[row]
            start, stop, now = around.frame[row], around.frame[after], around.frame_time[line.frame[i]]
            entry.filled, entry.link_uncertainty = 1, 1 - around.link_probability[after]
            entry.missed_samples = saturating(around.sample_index[stop] - around.sample_index[start] - 1, 3)
            entry.gap_seconds = around.frame_time[stop] - around.frame_time[start]
            entry.seconds_from_box = 2 * min(now - around.frame_time[start], around.frame_time[stop] - now)
    for i in range(len(entries) - 1, -1, -1):
        entry, closes = entries[i], i + 1 == len(entries) or line.opens[i + 1]
        elapsed = 0 if closes or line.beyond[i + 1] > 0 else elapsed + seconds[i + 1]
        recent = entry.confidence if closes else 0.8 * recent + 0.2 * entry.confidence
        entry.to_end = 1 - saturating(elapsed, 0.3)
        entry.confidence_around += recent / 2


@kernel
def _place_in_video(
    around: Surroundings, line: Timeline, interval: float, proposals: Floats, entries: Records
) -> None:
    """Fill the features of the whole video, which tell detector jitter from motion, and the last proposal."""
    moved = np.zeros((len(SMOOTHING), 2))
    detected = weakness = squared_weakness = aspect = 0.0
    for i in range(len(entries)):
        entry, per_x, per_y = entries[i], GAIN / line.boxes[i, 2], GAIN / line.boxes[i, 3]
        for axis in range(4):
            # A track that is smooth once the camera is taken out must not be smoothed with it left in.
            limit = 2 * (abs(proposals[i, 1, axis]) + abs(proposals[i, 2, axis]))
            proposals[i, IN_IMAGE, axis] = min(max(proposals[i, IN_IMAGE, axis], -limit), limit)
        for proposal in range(JITTER):
            entry.shifts[proposal, 0] = proposals[i, proposal, 0] * per_x
            entry.shifts[proposal, 1] = proposals[i, proposal, 1] * per_y
            entry.shifts[proposal, 2] = proposals[i, proposal, 2] * per_x
            entry.shifts[proposal, 3] = proposals[i, proposal, 3] * per_y
        entry.aspect = 2 * (per_y - per_x) / (per_y + per_x)
        if not line.filled[i]:
            detected, aspect = detected + 1, aspect + entry.aspect
            weakness, squared_weakness = weakness + entry.confidence, squared_weakness + entry.confidence**2
            for proposal in range(len(SMOOTHING)):
                moved[proposal, 0] += min(abs(entry.shifts[proposal, 0]) + abs(entry.shifts[proposal, 1]), 2)
                moved[proposal, 1] += min(abs(entry.shifts[proposal, 2]) + abs(entry.shifts[proposal, 3]), 2)
    moved, weakness, aspect = moved / detected, weakness / detected, aspect / detected
    spread, log_interval = (
        np.sqrt(max(squared_weakness / detected - weakness**2, 0)),
        np.log(15 * interval) / 2,
    )
    # A learned bias is in proportion to the jitter, so that clean boxes come out as they went in.
    jitter, log_moved = min(moved[0, 1], 0.1), np.log(moved + 0.01) / 2 + 0.7
    within = len(entries) - np.count_nonzero(line.beyond)
    for i in range(len(entries)):
        entry, (left, top, width, height) = entries[i], box_at(line.boxes, i)
        entry.aspect, entry.video_aspect, entry.sample_seconds = (
            2 * (entry.aspect - aspect),
            aspect,
            log_interval,
        )
        entry.video_confidence = 2 * weakness
        entry.video_spread = 4 * spread
        entry.video_filled = 1 - detected / within
        for proposal in range(len(SMOOTHING)):
            entry.video_shifts[proposal, 0] = log_moved[proposal, 0]
            entry.video_shifts[proposal, 1] = log_moved[proposal, 1]
        entry.borders[0] = max(0.1 - (left - around.image[0]) / width, 0) * 3
        entry.borders[1] = max(0.1 - (top - around.image[1]) / height, 0) * 3
        entry.borders[2] = max(0.1 - (around.image[2] - left - width) / width, 0) * 3
        entry.borders[3] = max(0.1 - (around.image[3] - top - height) / height, 0) * 3
        proposals[i, JITTER, 0] = proposals[i, JITTER, 2] = jitter * width
        proposals[i, JITTER, 1] = proposals[i, JITTER, 3] = jitter * height


@kernel
def _describe_detector(
    around: Surroundings, line: Timeline, interval: float, is_scored: bool, entries: Records
) -> None:
    """Fill the features that tell whether this detector loses objects that are still in view."""
    detected = height = overlap = votes = lost = 0.0
    last_sample = around.sample_index[-1]
    for i in range(len(entries)):
        if not line.filled[i]:
            detected, height, row = detected + 1, height + line.boxes[i, 3], line.row[i]
            overlap, votes = overlap + entries[i].overlap, votes + entries[i].votes
            ends = around.successor[row] < 0 and around.link_probability[row] >= 0  # NaN for a lone box
            lost += ends and around.sample_index[line.frame[i]] < last_sample
    log_loss_rate = np.log(10 * (lost + 1) / (detected * interval + 10)) / 2
    for i in range(len(entries)):
        entry = entries[i]
        entry.height = 2 * saturating(line.boxes[i, 3], height / detected) - 1
        entry.video_overlap, entry.video_votes = 2 * overlap / detected, votes / detected
        entry.video_scored, entry.video_ends = is_scored, log_loss_rate


@kernel
def _place_beyond_ends(around: Surroundings, line: Timeline, opening: Ints, entries: Records) -> None:
    """Fill the features of extrapolated entries: how far out they lie, and how their track ended."""
    for track in range(len(opening) - 1):
        start, stop = opening[track], opening[track + 1] - 1
        first, last = start - line.beyond[start], stop - line.beyond[stop]
        seconds = around.frame_time[line.frame[last]] - around.frame_time[line.frame[first]]
        for i in range(start, stop + 1):
            if line.beyond[i]:
                place = i - line.beyond[i]
                entry, end, frame, seen = entries[i], entries[place], line.frame[i], line.frame[place]
                entry.filled, entry.extrapolated, entry.track_seconds = 1, 1, saturating(seconds, 1)
                entry.missed_samples = saturating(samples_beyond(around, line, i), 3)
                entry.seconds_from_box = 2 * abs(around.frame_time[frame] - around.frame_time[seen])
                entry.end_overlap, entry.end_covered = end.overlap, end.covered
                entry.end_border = max(end.borders[0], end.borders[1], end.borders[2], end.borders[3])
                entry.end_shrinking = end.shifts[2, 2] + end.shifts[2, 3]
