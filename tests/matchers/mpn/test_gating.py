from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tracklace.detections.links import safe_links
from tracklace.detections.scale import scaled
from tracklace.frames import Camera, Frames
from tracklace.geometry.boxes import centres, iou_matrix
from tracklace.matchers.mpn import gating
from tracklace.matchers.mpn.chains import link, tracklets_of, unlinked
from tracklace.matchers.mpn.end_fits import END, MEDIUM
from tracklace.matchers.mpn.gating import Gate, find_candidates
from tracklace.scene import Scene
from tracklace.training.simulator import simulate

PAN = np.array([3.0, -1.0])  # pixels a frame


def likelihoods(scene, class_group, tracklets, tails, heads, gate):
    """(tails, heads) by the formula, for every pair."""
    last, first = tracklets.last[:, None], tracklets.first[None]
    boxes, frame, shot = scene.boxes.astype(float), scene.frame, scene.camera.shot[scene.frame]
    seconds = scene.time[first] - scene.time[last]
    step = centres(boxes)[first] - centres(boxes)[last] - PAN * (frame[first] - frame[last])[..., None]
    velocities = 0, tails["velocity"][:, None, MEDIUM, :2], heads["velocity"][None, :, MEDIUM, :2]
    slower, faster = np.sort(np.broadcast_arrays(scene.scale[last], scene.scale[first]), axis=0)
    area = (boxes[last, 2] * boxes[last, 3] + boxes[first, 2] * boxes[first, 3]) / 2 * faster**2
    misses = [((step - each * seconds[..., None]) ** 2).sum(axis=2) / area for each in velocities]
    variance = (gating.SPREAD + gating.SPREAD_PER_SECOND * seconds) ** 2
    size_change = 2 * (boxes[first, 3] - boxes[last, 3]) / (boxes[first, 3] + boxes[last, 3])
    doubt = (variance + np.min(misses, axis=0)) * (1 + gating.SIZE_WEIGHT * size_change**2) / gating.SPREAD
    follows = (seconds > 0) & (seconds <= gate.seconds) & (shot[first] == shot[last])
    follows &= misses[0] < (gating.GATE_SIZES + gating.GATE_SIZES_PER_SECOND * seconds) ** 2
    overlap = iou_matrix(boxes[tracklets.last], boxes[tracklets.first])
    hands_over = (seconds <= 0) & (seconds >= -gating.MERGE_SECONDS) & gate.merges
    hands_over &= (frame[first] > frame[first.T]) & (frame[last.T] > frame[last])
    either = follows * variance / doubt**2 * slower / faster + hands_over * overlap * gating.MERGE_LIKELIHOOD
    return either * (class_group[first] == class_group[last])


@pytest.mark.parametrize("gate", [Gate(0.1, 2, 15.0, False), Gate(1.01, 4, 50.0, True)])
@pytest.mark.parametrize("objects", [8, 40])
def test_the_sweep_finds_the_pairs_that_brute_force_does(objects, gate):
    rng = np.random.default_rng(objects)
    scene = scaled(simulate(rng, "walkers", detector="dpm", fps=24, seconds=4, objects=objects).scene)
    camera = Camera.still(len(scene.frames))
    camera.warp[:, :, 2], camera.cut[60] = PAN, True
    scene = replace(scene, camera=camera, scale=rng.choice(np.float32([1, 1, 1.5, 4]), len(scene)))
    successor, chains = safe_links(scene), unlinked(len(scene))
    linked = np.flatnonzero(successor >= 0)
    link(chains, scene, linked, successor[linked], np.ones(len(linked), np.float32))
    tracklets = tracklets_of(chains)
    class_group = (tracklets.of_box % 5 == 0).astype(np.int32)
    tails, heads = np.zeros((2, len(tracklets.first)), END)
    tails["velocity"], heads["velocity"] = rng.normal(0, 50, (2, *tails["velocity"].shape))

    likelihood = likelihoods(scene, class_group, tracklets, tails, heads, gate)
    by_tail, by_head = -np.sort(-likelihood, axis=1), -np.sort(-likelihood, axis=0)
    listed = (likelihood >= by_tail[:, [gate.top_k - 1]]) | (likelihood >= by_head[gate.top_k - 1])
    rival = likelihood * gate.margin >= np.minimum(by_tail[:, :1], by_head[0])
    expected = np.argwhere(listed & rival & (likelihood > 0)).tolist()
    found = np.column_stack(find_candidates(scene, class_group, tracklets, tails, heads, gate)).tolist()
    assert sorted(found) == expected != []


def test_in_a_crowd_each_tail_keeps_its_likeliest_head():
    rng, gate = np.random.default_rng(0), Gate(1.0, 3, 50.0, False)
    frame = np.repeat(np.arange(3), 400)
    corners = np.tile(rng.uniform(0, 600, (400, 2)), (3, 1)) + rng.normal(0, 4, (len(frame), 2))
    table = pd.DataFrame(corners + PAN * frame[:, None], columns=["left", "top"])
    table = table.assign(frame=frame, width=6, height=6, score=1, label="speck", detection_id=table.index)
    scene = scaled(Scene.assemble("specks", Frames.regular(3, 10), table))
    scene.camera.warp[:, :, 2] = PAN
    tracklets, class_group = tracklets_of(unlinked(len(scene))), np.zeros(len(scene), np.int32)
    ends = np.zeros(len(scene), END)

    likelihood = likelihoods(scene, class_group, tracklets, ends, ends, gate)[:800]
    found = zip(*find_candidates(scene, class_group, tracklets, ends, ends, gate), strict=True)
    assert set(enumerate(likelihood.argmax(axis=1))) <= set(found)
