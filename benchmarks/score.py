"""Score MOTChallenge result files with TrackEval, the field's reference.

PEERS/bin/python benchmarks/score.py SET_DIR RESULTS_DIR [--each]

SET_DIR holds one folder per sequence; RESULTS_DIR holds <sequence>.txt for each. Prints JSON.
"""

import configparser
import contextlib
import io
import json
import sys
from pathlib import Path

import numpy as np

with contextlib.redirect_stdout(io.StringIO()):
    import trackeval


def sequence_length(folder: Path) -> int:
    ini = configparser.ConfigParser()
    ini.read(folder / "seqinfo.ini")
    return int(ini["Sequence"]["seqLength"])


def headline(result: dict) -> dict[str, float]:
    hota, clear = result["HOTA"], result["CLEAR"]
    shares = {name: np.mean(hota[name]) for name in ("HOTA", "DetA", "AssA")}
    shares |= {"MOTA": clear["MOTA"], "IDF1": result["Identity"]["IDF1"]}
    return {name: round(100 * float(v), 2) for name, v in shares.items()} | {"IDSW": int(clear["IDSW"])}


def score(set_dir: Path, results: Path) -> dict[str, dict[str, float]]:
    """Figures per sequence, and pooled under the key "all"."""
    results = results.resolve()
    lengths = {p.parent.name: sequence_length(p.parent) for p in sorted(set_dir.glob("*/seqinfo.ini"))}
    quiet = {"PRINT_CONFIG": False}
    dataset = trackeval.datasets.MotChallenge2DBox(
        quiet
        | {
            "BENCHMARK": "MOT20" if next(iter(lengths)).startswith("MOT20") else "MOT17",
            "GT_FOLDER": str(set_dir),
            "TRACKERS_FOLDER": str(results.parent),
            "TRACKERS_TO_EVAL": [results.name],
            "TRACKER_SUB_FOLDER": "",
            "SKIP_SPLIT_FOL": True,
            "SEQ_INFO": lengths,
        }
    )
    metrics = [
        trackeval.metrics.HOTA(),
        trackeval.metrics.CLEAR(quiet.copy()),
        trackeval.metrics.Identity(quiet.copy()),
    ]
    each = {}
    for name in lengths:
        data = dataset.get_preprocessed_seq_data(dataset.get_raw_seq_data(results.name, name), "pedestrian")
        each[name] = {m.get_name(): m.eval_sequence(data) for m in metrics}
    pooled = {
        m.get_name(): m.combine_sequences({s: r[m.get_name()] for s, r in each.items()}) for m in metrics
    }
    return {name: headline(result) for name, result in (each | {"all": pooled}).items()}


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    figures = score(Path(sys.argv[1]), Path(sys.argv[2]))
    print(json.dumps(figures if "--each" in sys.argv else figures["all"]))
