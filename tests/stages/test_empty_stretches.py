"""Memory follows the boxes, however many empty frames lie between them."""

import json
import tracemalloc
from pathlib import Path

import pandas as pd
import pytest

import tracklace

FAR = 19_999_000


@pytest.fixture
def boxes(table):
    """Three objects walk by, and three more some nine days later."""
    early = pd.read_csv(table("walk.csv"))
    boxes = pd.concat(
        [early, early.assign(frame=early["frame"] + FAR, top=early["top"] + 60)], ignore_index=True
    )
    boxes.assign(frame=boxes["frame"] + 7).to_csv("walk.csv", index=False)
    return pd.read_csv("walk.csv")


def test_a_run_keeps_the_frames_near_boxes_with_their_numbers_and_times(cli, boxes):
    Path("fixes.csv").write_text("source_id,target_id,action\n177,180,forbid\n")
    gate = "report.lines={gate: [[122.5, 0], [122.5, 600]]}"
    cli("track walk.csv --out o --fps 25 --export coco,cvat --set solve.corrections=fixes.csv --set", gate)

    assert len(pd.read_parquet("o/frames")) == len(pd.read_parquet("o/camera")) < 3000
    tracks = pd.read_parquet("o/tracks")
    assert tracks["frame"].tolist() == boxes["frame"].tolist()
    assert tracks["time"].tolist() == pytest.approx(boxes["frame"] / 25, rel=1e-12)
    summary = pd.read_parquet("o/report/summary")
    assert summary["first_frame"].tolist() == [7] * 3 + [FAR + 7] * 3 + [FAR + 27]
    assert summary["pixels_per_second"].tolist() == pytest.approx([75] * 7, rel=0.05)
    assert sorted(pd.read_parquet("o/report/crossings")["frame"]) == [25] * 3 + [FAR + 25] * 3
    coco = json.loads(Path("o/coco/walk.json").read_text())
    assert {box["image_id"] for box in coco["annotations"]} <= {image["id"] for image in coco["images"]}
    assert f"<dd>{FAR + 40:,}</dd><dt>frames" in Path("o/report/index.html").read_text()

    cli(f"report --out o --set report.frame_range=[5000000,{FAR + 26}]")
    assert pd.read_parquet("o/report/summary")["last_frame"].tolist() == [FAR + 26] * 3


@pytest.mark.parametrize("has_times", [False, True])
def test_the_python_call_needs_little_memory(boxes, has_times):
    given, fps = (boxes.assign(time=boxes["frame"] / 25), None) if has_times else (boxes, 25)
    tracklace.track(given[:120], fps)  # which loads the kernels
    tracemalloc.start()
    tracks = tracklace.track(given, fps)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 15e6  # a flag for each frame would take more
    assert tracks["track_id"].nunique() == 6
    assert tracks["time"].tolist() == pytest.approx(boxes["frame"] / 25, rel=1e-12)
