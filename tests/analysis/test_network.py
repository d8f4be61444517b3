import networkx as nx
import numpy as np
import pandas as pd
import pytest

from tracklace.analysis.network import load_graph, to_networkx
from tracklace.errors import InputError
from tracklace.outputs import Outputs
from tracklace.storage.tables import write_table

NODES = pd.DataFrame({"detection_id": [10, 11, 12, 13], "probability": [1, 1, 0.25, 1]})
EDGES = pd.DataFrame({"source_id": [10, 10, 11], "target_id": [11, 12, 13], "probability": [0.75, 0.5, 1]})


def test_columns_become_attributes():
    graph = to_networkx(NODES, EDGES.assign(gap_seconds=[0.1, 0.1, 0.2]))
    assert nx.is_directed_acyclic_graph(graph)
    assert graph.nodes[12] == {"probability": 0.25}
    assert graph.edges[11, 13] == {"probability": 1, "gap_seconds": 0.2}


def test_an_output_folder_adds_the_boxes_and_the_solver_s_choices(tmp_path):
    tables = {
        "scored/nodes": NODES,
        "scored/edges": EDGES,
        "detections": pd.DataFrame({"detection_id": [13, 12, 11, 10], "frame": [3, 1, 1, 0], "label": "bee"}),
        "tracks": pd.DataFrame({"track_id": 1, "frame": range(4), "detection_id": [10, 11, np.nan, 13]}),
    }
    for key, table in tables.items():
        write_table(table, Outputs(tmp_path, "hive").path(key))
    graph = load_graph(str(tmp_path), "hive")
    assert graph.nodes[13] == {"probability": 1, "frame": 3, "label": "bee", "track_id": 1}
    assert graph.nodes[12]["track_id"] == 0
    assert nx.get_edge_attributes(graph, "chosen") == {(10, 11): True, (10, 12): False, (11, 13): True}
    with pytest.raises(InputError, match=r"nest\.parquet"):
        load_graph(tmp_path, "nest")
