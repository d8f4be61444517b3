"""Measure the errors of real detections, and of each simulated detector on the same labels.

python benchmarks/detector_errors.py dance-yolox=DATA/train/dance-yolox sdp=DATA/train/mot17-sdp
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from tracklace.schema import BOX
from tracklace.settings import Settings
from tracklace.training.labelled import FALSE_BOX, LabelledScene, label_scene
from tracklace.training.sets import load_sets
from tracklace.training.simulator.detection import detect
from tracklace.training.simulator.detectors import DETECTORS
from tracklace.training.simulator.occlusion import visibility_of

VISIBILITY_BANDS = {"hidden": (0.0, 0.3), "half": (0.3, 0.7), "clear": (0.7, 1.0)}


def paired(labelled: LabelledScene) -> pd.DataFrame:
    """One row for each label that counts: whether it was found, with what score and how far off."""
    scene, labels = labelled.scene, labelled.labels
    labels = labels.assign(visibility=visibility_of(labels))[labels["counts"]]
    found = pd.DataFrame(scene.boxes, columns=BOX).assign(
        frame=scene.frame + scene.frames.first, track_id=labelled.identity, score=scene.score
    )
    table = labels.merge(found, how="left", on=["frame", "track_id"], suffixes=("", "_found"))
    table["hit"] = table["left_found"].notna().astype(float)
    table["error"] = (table["left_found"] - table["left"]) / table["width"]
    return table.join(table.groupby("track_id")[["hit", "error"]].shift().add_suffix("_before"))


def statistics(sequences: list[LabelledScene]) -> dict[str, float]:
    """Errors are those of the left edge, in box widths. Memory is the correlation between adjacent frames."""
    table = pd.concat(map(paired, sequences), ignore_index=True)
    bands = {name: table[table["visibility"].between(*band)] for name, band in VISIBILITY_BANDS.items()}
    false_scores = np.concatenate([each.scene.score[each.identity == FALSE_BOX] for each in sequences])
    return {
        **{f"recall {name}": band["hit"].mean() for name, band in bands.items()},
        **{f"error {name}": band["error"].std() for name, band in bands.items()},
        "error memory": table["error"].corr(table["error_before"]),
        "miss memory": table["hit"].corr(table["hit_before"]),
        "false per true": len(false_scores) / table["hit"].sum(),
        "median true score": table["score"].median(),
        "median false score": float(np.median(false_scores)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "pairs", nargs="+", metavar="FAMILY=SET_DIR", help=f"families: {', '.join(DETECTORS)}"
    )
    rows = {}
    for pair in parser.parse_args().pairs:
        family, _, folder = pair.partition("=")
        if family not in DETECTORS or not folder:
            parser.error(f"{pair}: write FAMILY=SET_DIR, with a family from {', '.join(DETECTORS)}")
        rng, real = np.random.default_rng(0), load_sets([Path(folder)], Settings())
        imitated = [
            label_scene(
                detect(rng, DETECTORS[family], each.labels, each.scene.frames, each.scene.camera), each.labels
            )
            for each in real
        ]
        rows[Path(folder).name], rows[f"simulated {family}"] = statistics(real), statistics(imitated)
    print(pd.DataFrame(rows).T.to_string(float_format="%.2f"))


if __name__ == "__main__":
    main()
