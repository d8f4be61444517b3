"""Run a peer tracker over a set and time it: boxes in memory to tracks in memory, one process.

PEERS/bin/python benchmarks/peers.py boxmot-cpp:ocsort DATA/val/mot17-yolox build/results

Peers keep their default settings, without appearance, and get gmc.txt where they can use camera
motion. Writes <sequence>.txt for each sequence, and prints the seconds spent tracking as JSON.
"""

import argparse
import configparser
import json
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

Step = Callable[[np.ndarray], np.ndarray]  # x1 y1 x2 y2 score class -> x1 y1 x2 y2 id
MOT_LINE = "%d,%d,%.2f,%.2f,%.2f,%.2f,%g,-1,-1,-1"
MOTION_ONLY = {
    "botsort": {"use_embeddings": False},
    "boosttrack": {"use_embeddings": False},
    "occluboost": {"use_embeddings": False},
}


class StoredWarps:
    """Stands in for boxmot's camera-motion estimator, replaying gmc.txt."""

    def __init__(self, warps: np.ndarray) -> None:
        self.warps, self.frame = warps, 0

    def apply(self, *_: object) -> np.ndarray:
        return self.warps[self.frame]


def boxmot_step(name: str, backend: str, folder: Path, size: tuple[int, int], tall: bool) -> Step:
    from boxmot import create_tracker
    from boxmot.trackers import TrackerSpec

    options: dict[str, object] = dict(MOTION_ONLY.get(name, {}))
    replay = name in MOTION_ONLY and backend == "python" and (folder / "gmc.txt").exists()
    if name in MOTION_ONLY:
        options["use_cmc"] = replay
    if name in ("boosttrack", "occluboost") and not tall:
        options["aspect_ratio_thresh"] = 100.0  # their default discards every wide box
    tracker = create_tracker(TrackerSpec(name=name, backend=backend, options=tuple(sorted(options.items()))))
    if not replay:
        blank = np.zeros((*size, 3), np.uint8) if name == "sfsort" else None
        return lambda boxes: tracker.update(boxes, blank)[:, :5]
    tracker.cmc = warps = StoredWarps(np.loadtxt(folder / "gmc.txt")[:, 1:].reshape(-1, 2, 3))
    blank = np.zeros((*size, 3), np.uint8)

    def step(boxes: np.ndarray) -> np.ndarray:
        tracks = tracker.update(boxes, blank)[:, :5]
        warps.frame += 1
        return tracks

    return step


def roboflow_step(name: str, fps: float) -> Step:
    import supervision
    import trackers

    tracker = getattr(trackers, name)(frame_rate=fps)

    def step(boxes: np.ndarray) -> np.ndarray:
        found = tracker.update(supervision.Detections(xyxy=boxes[:, :4], confidence=boxes[:, 4]))
        if not len(found):
            return np.zeros((0, 5))
        return np.c_[found.xyxy, found.tracker_id][found.tracker_id >= 0]

    return step


def run(peer: str, folder: Path, gsi: bool) -> tuple[np.ndarray, float, int]:
    from boxmot.postprocessing.gsi import gaussian_smooth, linear_interpolation

    ini = configparser.ConfigParser()
    ini.read(folder / "seqinfo.ini")
    length, height, width = (int(ini["Sequence"][k]) for k in ("seqLength", "imHeight", "imWidth"))
    fps = float(ini["Sequence"]["frameRate"])
    det = np.loadtxt(folder / "det/det.txt", delimiter=",", ndmin=2)
    det = det[(det[:, 4] > 0) & (det[:, 5] > 0)]
    scores = det[:, 6]
    if scores.min() < 0 or scores.max() > 1:  # DPM margins
        scores = 1 / (1 + np.exp(-(3 * scores + 0.5)))
    elif set(scores) <= {0, 1}:  # MOT20's flags
        scores = np.full(len(det), 0.9)
    boxes = np.c_[det[:, 2:4], det[:, 2:4] + det[:, 4:6], scores, np.zeros(len(det))].astype(np.float32)
    frames = [boxes[det[:, 0] == n] for n in range(1, length + 1)]
    family, name = peer.split(":")
    if family == "roboflow":
        step = roboflow_step(name, fps)
    else:
        backend = "cpp" if family == "boxmot-cpp" else "python"
        step = boxmot_step(name, backend, folder, (height, width), np.median(det[:, 5] / det[:, 4]) > 2)

    start = time.perf_counter()
    found = [step(frame) for frame in frames]
    number = np.repeat(np.arange(1, length + 1), [len(f) for f in found])
    out = np.concatenate(found)
    rows = np.c_[number, out[:, 4] + 1, out[:, :2], out[:, 2:4] - out[:, :2], np.tile([1, -1], (len(out), 1))]
    if gsi and len(rows):
        rows = gaussian_smooth(linear_interpolation(rows, 20), 10)
    return rows[:, :7], time.perf_counter() - start, length


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("peer", help="boxmot:NAME, boxmot-cpp:NAME or roboflow:CLASS")
    parser.add_argument("folder", type=Path, help="a set of sequence folders")
    parser.add_argument("results", type=Path)
    parser.add_argument(
        "--gsi", action="store_true", help="add boxmot's gap filling and smoothing, timed too"
    )
    arguments = parser.parse_args()
    arguments.results.mkdir(parents=True, exist_ok=True)
    seconds = frame_count = 0
    for ini in sorted(arguments.folder.glob("*/seqinfo.ini")):
        tracks, spent, count = run(arguments.peer, ini.parent, arguments.gsi)
        np.savetxt(arguments.results / f"{ini.parent.name}.txt", tracks, fmt=MOT_LINE)
        seconds, frame_count = seconds + spent, frame_count + count
    if not frame_count:
        parser.error(f"{arguments.folder} holds no sequence folders")
    print(json.dumps({"seconds": round(seconds, 3), "fps": round(frame_count / seconds)}))


if __name__ == "__main__":
    main()
