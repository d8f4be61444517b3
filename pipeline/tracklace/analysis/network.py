"""A sequence's scored graph for networkx."""

from pathlib import Path

import networkx as nx
import pandas as pd

from tracklace.outputs import Outputs


def load_graph(out: str | Path, sequence: str) -> nx.DiGraph:
    """The scored graph of `sequence` in a run's output folder, with its boxes and the solver's choices.

    Raises `InputError` if the folder has no such graph.
    """
    outputs = Outputs(Path(out), sequence)
    nodes, edges = outputs.table("scored/nodes"), outputs.table("scored/edges")
    tracks = outputs.table("tracks") if outputs.path("tracks").is_file() else None
    return to_networkx(nodes, edges, outputs.table("detections"), tracks)


def to_networkx(
    nodes: pd.DataFrame,
    edges: pd.DataFrame,
    detections: pd.DataFrame | None = None,
    tracks: pd.DataFrame | None = None,
) -> nx.DiGraph:
    """The tables of `Graph.to_tables` as a graph over detection ids, with every column as an attribute.

    `detections` adds each node's frame, box, score and label. `tracks` adds `track_id` to each node
    (0 where the solver dropped it), and to each edge `chosen`: whether a track runs along it.
    """
    if detections is not None:
        nodes = nodes.merge(detections, on="detection_id", how="left", suffixes=("_feature", ""))
    if tracks is not None:
        kept = tracks.dropna(subset="detection_id").sort_values(["track_id", "frame"])
        kept = kept.astype({"detection_id": "int64"}).set_index("detection_id", drop=False)
        following = kept.groupby("track_id")["detection_id"].shift(-1)
        nodes = nodes.assign(
            track_id=kept["track_id"].reindex(nodes["detection_id"], fill_value=0).to_numpy()
        )
        edges = edges.assign(chosen=edges["source_id"].map(following) == edges["target_id"])

    graph = nx.DiGraph()
    graph.add_nodes_from(nodes.set_index("detection_id").to_dict("index").items())
    ends = ["source_id", "target_id"]
    attributes = edges.drop(columns=ends).to_dict("records")
    graph.add_edges_from(zip(*(edges[end].tolist() for end in ends), attributes, strict=True))
    return graph
