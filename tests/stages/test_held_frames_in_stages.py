import pandas as pd
from tests.detections.test_held_frames import held, runners
from tests.test_plain_scenes import assert_right


def test_the_stored_graph_of_held_frames_is_read_back(cli):
    table = held(runners())
    table.drop(columns="truth").to_csv("boxes.csv", index=False)
    for stage in ("detect boxes.csv --fps 30", "camera", "embed", "graph", "classify", "solve"):
        cli(f"{stage} --out o")
    assert_right(table, pd.read_parquet("o/tracks"))
