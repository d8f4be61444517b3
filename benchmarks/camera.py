"""HOTA with the supplied camera motion, with motion from the boxes alone, and with none.

python benchmarks/camera.py DATA/val/mot17-yolox
"""

import argparse
from dataclasses import replace
from pathlib import Path

from tracklace.analysis.metrics import evaluate, pool
from tracklace.camera.from_boxes import camera_from_boxes
from tracklace.frames import Camera
from tracklace.settings import Settings
from tracklace.tracking import track_scene
from tracklace.training.sets import load_sets

CAMERAS = {
    "supplied": lambda scene: scene.camera,
    "boxes": camera_from_boxes,
    "fixed": lambda scene: Camera.still(len(scene.frames)),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="a set with detections, labels and gmc.txt")
    sequences = load_sets([parser.parse_args().folder], Settings())
    for name, camera_of in CAMERAS.items():
        scored = [
            evaluate(track_scene(replace(each.scene, camera=camera_of(each.scene)), Settings()), each.labels)
            for each in sequences
        ]
        print(f"{name:10}{pool(scored).scores()['HOTA']:.2f}")


if __name__ == "__main__":
    main()
