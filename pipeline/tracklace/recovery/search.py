"""Following objects along their proposals.

As in GOTURN and MDNet, each look is centred on the last result. As in Tracktor, the detector corrects the
box, and the first look that fails ends the search.
"""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from tracklace.arrays import Floats, Image
from tracklace.geometry.boxes import SAME_OBJECT_IOU, iou_matrix
from tracklace.geometry.polygons import Polygon, outside
from tracklace.recovery.looking import CropDetector, look, overlaps, template_of
from tracklace.recovery.proposals import MAX_LOOKS, Proposal, is_inside, propose
from tracklace.refinement.extrapolation import without_extrapolated
from tracklace.scene import Scene, boxes_of
from tracklace.schema import BOX
from tracklace.vision.video.pictures import Picture, read_pictures

AGREEING_IOU = 0.7  # a result this near only confirms the proposal, which rests on many boxes


def search(
    path: Path,
    scene: Scene,
    tracks: pd.DataFrame,
    chunk: range,
    detector: CropDetector | None,
    arena: Polygon | None = None,
) -> pd.DataFrame:
    """The boxes that are recovered from the detections in the frames `chunk`, within the `arena`.

    Each is its anchor's row of `tracks`, with another frame and box.
    """
    tracks = without_extrapolated(tracks)  # or two pieces of one track would each block the other's search
    frame, boxes, track = scene.frames.index(tracks["frame"]), boxes_of(tracks), tracks["track_id"].to_numpy()
    found: defaultdict[int, list[tuple[int, Floats]]] = defaultdict(list)  # by frame: an anchor and a box

    def is_free(anchor: int, index: int, box: Floats) -> bool:
        """Whether the box is in bounds, and not on another track's object."""
        if not is_inside(box, scene.frames) or outside(box[None], arena)[0]:
            return False
        rows = slice(*np.searchsorted(frame, [index, index + 1]))
        others = [boxes[rows][track[rows] != track[anchor]], *(each for _, each in found[index])]
        return not (overlaps(box, np.vstack(others)) > SAME_OBJECT_IOU).any()

    for proposal, template, pictures in _with_pictures(path, scene, list(propose(scene, tracks, chunk))):
        anchor, offset = proposal.anchor, np.zeros(4)  # of the object's box from the proposed one
        offsets = {0: offset}
        for place, picture in zip(proposal.looks.tolist(), pictures, strict=True):
            expected = proposal.boxes[place]
            if not is_free(anchor, picture.index, expected + offset):
                break
            box = look(picture, expected + offset, template, detector)
            if box is None or not is_free(anchor, picture.index, box):
                break
            offset = box - expected
            offsets[place] = offset * (overlaps(box, expected[None]) < AGREEING_IOU)
        for place in range(1, max(offsets) + 1):
            offset = np.array(
                [np.interp(place, [*offsets], side) for side in zip(*offsets.values(), strict=True)]
            )
            found[proposal.frame[place]].append((anchor, proposal.boxes[place] + offset))
    rows = np.reshape([(row, index, *box) for index in sorted(found) for row, box in found[index]], (-1, 6))
    recovered = tracks.iloc[rows[:, 0].astype(int)].reset_index(drop=True)
    recovered["frame"], recovered[BOX] = scene.frames.number[rows[:, 1].astype(int)], np.float32(rows[:, 2:])
    return recovered


def join_searches(parts: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """What `search` found from each chunk, in order. As within a chunk, the first to find an object keeps it.

    Searches run past their chunk's ends, and those of two chunks do not see each other's boxes.
    """
    found = pd.concat(dict(enumerate(parts)))
    chunk, boxes = found.index.get_level_values(0).to_numpy(), boxes_of(found)
    is_repeat = np.zeros(len(found), bool)
    for rows in map(np.asarray, found.groupby("frame").indices.values()):
        if (is_later := chunk[rows, None] > chunk[rows]).any():
            is_same = iou_matrix(boxes[rows], boxes[rows]) > SAME_OBJECT_IOU
            is_repeat[rows] = (is_later & is_same).any(axis=1)
    return found[~is_repeat].reset_index(drop=True)


def _with_pictures(
    path: Path, scene: Scene, proposals: list[Proposal]
) -> Iterator[tuple[Proposal, Image, list[Picture]]]:
    """Each proposal with its anchor's template and the pictures of its looks, from one pass of decoding."""
    starting, ending, looked_at = defaultdict(list), defaultdict(list), set()
    for number, proposal in enumerate(proposals):
        starting[proposal.frame[0]].append(number)
        ending[proposal.frame.max()].append(number)
        looked_at.update(proposal.frame[proposal.looks].tolist())
    templates, held = {}, deque[Picture](maxlen=MAX_LOOKS + 1)
    for picture in read_pictures(path, scene.frames, looked_at.union(starting)):
        if picture.index in looked_at:
            held.append(picture)
        for number in starting[picture.index]:
            templates[number] = template_of(picture, proposals[number].boxes[0])
        by_index = {each.index: each for each in held}
        for number in ending[picture.index]:
            proposal = proposals[number]
            yield proposal, templates.pop(number), [by_index[k] for k in proposal.frame[proposal.looks]]
