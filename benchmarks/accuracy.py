"""Print the accuracy table: each set under a folder, tracked at default settings and scored.

usage: accuracy.py DATA/val [--model simulated] [--variants without-camera ...]

"Calibration" is the expected calibration error of `link_probability`, in ten bins, over the links whose two
boxes both show a labelled object; "Below 0.95" is the same over the doubtful links alone.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from tracklace import Settings
from tracklace.analysis import metrics
from tracklace.camera.from_boxes import camera_from_boxes
from tracklace.detections.scale import pace_of
from tracklace.frames import Camera, Embeddings
from tracklace.tracking import track_scene
from tracklace.training.sets import load_sets

COLUMNS = ("HOTA", "DetA", "AssA", "MOTA", "IDF1", "IDSW")
PAUSE_SECONDS = 20


def without_camera(scene):
    scene = replace(scene, camera=Camera.still(len(scene.frames)))
    return replace(scene, camera=camera_from_boxes(scene))


def without_appearance(scene):
    return replace(scene, embeddings=Embeddings.none())


def random_appearance(scene):
    vectors = np.random.default_rng(0).standard_normal((len(scene), 128), np.float32)
    return replace(scene, embeddings=Embeddings(scene.detection_id, vectors))


def low_scores(scene):
    return replace(scene, score=scene.confidence * np.float32(0.6))


def litter(scene):
    """Three faint boxes at random places for each of the detector's."""
    rng, count = np.random.default_rng(0), 3 * len(scene)
    like = rng.integers(len(scene), size=count)
    corners = rng.uniform(*np.split(scene.image_bounds(), 2), (count, 2))
    return replace(
        scene.select(np.append(np.arange(len(scene)), like)),
        detection_id=np.append(scene.detection_id, scene.detection_id.max() + 1 + np.arange(count)),
        boxes=np.vstack([scene.boxes, np.hstack([corners, scene.boxes[like, 2:]])], dtype=np.float32),
        score=np.concatenate([scene.confidence, rng.beta(0.5, 12, count)], dtype=np.float32),
    ).ordered()


def jitter(scene):
    """Each box is moved by a normal error with a tenth of its size."""
    corner, size = np.split(scene.boxes, 2, axis=1)
    moved = np.random.default_rng(0).normal(corner, 0.1 * size)
    return replace(scene, boxes=np.hstack([moved, size], dtype=np.float32)).ordered()


def repeats(scene):
    """Each box comes twice, as from a second detector that is a little off and a little less sure."""
    rng, (corner, size) = np.random.default_rng(0), np.split(scene.boxes, 2, axis=1)
    moved = rng.normal(corner + 0.06 * size, 0.02 * size)
    return replace(
        scene.select(np.tile(np.arange(len(scene)), 2)),
        detection_id=np.append(scene.detection_id, scene.detection_id + scene.detection_id.max() + 1),
        boxes=np.vstack([scene.boxes, np.hstack([moved, size])], dtype=np.float32),
        score=np.append(scene.confidence, scene.confidence * np.float32(0.9)),
    ).ordered()


def before_a_rush(scene):
    """After a pause, the scene's four quarters all at once. That part is not scored."""
    frames, count, quarter = scene.frames, len(scene.frames), len(scene.frames) // 4
    interval = np.median(np.diff(frames.time))
    rush = count + round(PAUSE_SECONDS / pace_of(frames) / interval)
    time = np.append(frames.time, frames.time[-1] + interval * np.arange(1, rush + quarter - count + 1))
    camera = Camera.still(len(time))
    camera.warp[:count], camera.cut[:count] = scene.camera.warp, scene.camera.cut
    return replace(
        scene.select(np.tile(np.arange(len(scene)), 2)),
        frames=replace(frames, time=time, sampled=np.append(frames.sampled, time[count:] > 0)),
        camera=camera,
        detection_id=np.append(scene.detection_id, scene.detection_id + scene.detection_id.max() + 1),
        frame=np.append(scene.frame, rush + scene.frame % quarter),
    ).ordered()


VARIANTS = {
    change.__name__.replace("_", "-"): change
    for change in (
        without_camera,
        without_appearance,
        random_appearance,
        low_scores,
        litter,
        jitter,
        repeats,
        before_a_rush,
    )
}


def judged_links(sequence, tracks):
    """The stated probability of each link, and whether its two boxes show one object."""
    found = tracks.dropna(subset="detection_id").sort_values(["track_id", "frame"])
    identity = sequence.identity[sequence.scene.rows_of(found["detection_id"].to_numpy(int))]
    stated = found["link_probability"].to_numpy()[1:]
    judged = ~np.isnan(stated) & (identity[1:] >= 0) & (identity[:-1] >= 0)
    return np.stack([stated, identity[1:] == identity[:-1]])[:, judged]


def calibration_error(stated, right):
    return np.abs(np.bincount(np.minimum(stated * 10, 9).astype(int), stated - right)).sum() / len(stated)


def measure(sequences, settings, change=lambda scene: scene):
    """Pooled scores, with the calibration error of all links and of the doubtful ones."""
    runs = [(each, track_scene(change(each.scene), settings)) for each in sequences]
    runs = [(each, tracks[tracks["frame"] <= each.scene.frames.number[-1]]) for each, tracks in runs]
    scores = metrics.pool([metrics.evaluate(tracks, each.labels) for each, tracks in runs]).scores()
    links = np.concatenate([judged_links(*run) for run in runs], axis=1)
    return scores | {
        "calibration": calibration_error(*links),
        "doubtful": calibration_error(*links[:, links[0] < 0.95]),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="holds sets, each a folder of sequences")
    parser.add_argument("--sets", nargs="+", help="all of them by default")
    parser.add_argument("--model", default="default")
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=[], help="further HOTA columns")
    arguments = parser.parse_args()
    settings = Settings.parse({"classify": {"model": arguments.model}})
    header = ["Set", *COLUMNS, "Calibration", "Below 0.95", *arguments.variants]
    print("| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for name in arguments.sets or sorted(path.name for path in arguments.folder.iterdir() if path.is_dir()):
        sequences = load_sets([arguments.folder / name], settings)
        scores = measure(sequences, settings)
        cells = [f"{scores[key]:.{0 if key == 'IDSW' else 1}f}" for key in COLUMNS]
        cells += [f"{scores[key]:.3f}" for key in ("calibration", "doubtful")]
        cells += [
            f"{measure(sequences, settings, VARIANTS[each])['HOTA']:.1f}" for each in arguments.variants
        ]
        print(f"| {name} | " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
