"""The time and memory of each command and of `dvc repro`, as whole processes, on generated detections."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from workloads import FPS, measure, write_sequence

OBJECTS = 50
MAX_RENDERED_DETECTIONS = 100_000  # drawing costs by the frame, and would swamp the rest

STAGES = ["detect", "camera", "embed", "graph", "classify", "solve", "evaluate", "report"]
MATCHERS = ["mpn-dense", "hypergraph", "sgt", "flow", "kalman"]
FORMATS = ["mot", "kitti", "coco", "cvat", "csv"]
PYTHON_CALL = f"import pandas, tracklace; tracklace.track(pandas.read_parquet('o/detections'), fps={FPS})"


def run_all(project: Path, detections: int, matchers: list[str], quiet: bool = False) -> None:
    """Every interface, in a new project with one labelled sequence."""

    def timed(title: str, *words: object) -> None:
        cost = measure(*words, folder=project)
        if not quiet:
            print(f"  {title:<28}{cost}", flush=True)

    def command(line: str, title: str | None = None) -> None:
        timed(title or line, "tracklace", *line.split())

    measure("tracklace", "init", project)
    write_sequence(project / "data" / "walkers", detections, OBJECTS, labels=True)
    command("--help")
    command("track data --out o", "track")
    command("track data --out o", "track, again")
    timed("tracklace.track()", sys.executable, "-c", PYTHON_CALL)
    for matcher in matchers:
        command(f"track data --out by-{matcher} --matcher {matcher}", f"track --matcher {matcher}")
    for stage in STAGES:
        command(stage)
    for name in FORMATS:
        command(f"export --format {name}")
        command(f"detect outputs/{name} --out from-{name}", f"detect, reading {name}")
    command("evaluate outputs/mot data")
    if detections <= MAX_RENDERED_DETECTIONS:
        command("render")
    shutil.rmtree(project / "outputs")
    if not quiet:
        command("train data --from default --out tuned.safetensors", "train --from default")
        timed("dvc repro", "dvc", "repro")
        timed("dvc repro, again", "dvc", "repro")
        params = project / "params.yaml"
        params.write_text(params.read_text().replace("smooth: true", "smooth: false"))
        timed("dvc repro, a solve setting", "dvc", "repro")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--detections", type=int, nargs="+", default=[10_000, 1_000_000], help="the sizes")
    parser.add_argument("--matchers", nargs="*", default=MATCHERS, help="to time beside the default")
    parser.add_argument("--warm", action="store_true", help="skip the untimed pass that compiles the kernels")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if not arguments.warm:
            run_all(Path(folder, "warm-up"), 2000, arguments.matchers, quiet=True)
        for detections in arguments.detections:
            print(f"{detections:,} detections")
            run_all(Path(folder, str(detections)), detections, arguments.matchers)


if __name__ == "__main__":
    main()
