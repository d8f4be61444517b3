"""The graph that every matcher receives and returns."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from tracklace.arrays import Flags, Floats, Ints
from tracklace.kernels.top_k import pair_keys
from tracklace.scene import Scene

if TYPE_CHECKING:
    from torch_geometric.data import Data

_EDGE_COLUMNS = ["source_id", "target_id", "probability"]


@dataclass(frozen=True)
class Graph:
    """Nodes are the rows of a `Scene`; an edge runs from a detection to one in a later frame.

    A scored graph keeps the links that were contracted on the way, and their runners-up, so that any of them
    can be undone.
    """

    node_probability: Floats  # (n,) float32 P(the box is a real object's)
    source: Ints  # (edges,) int32 rows
    target: Ints  # (edges,) int32 rows
    edge_probability: Floats  # (edges,) float32 P(the target is the same object's next detection)
    is_scored: Flags  # (edges,) false for a candidate, whose probability is yet to be given
    edge_features: dict[str, Floats] = field(default_factory=dict)  # (edges,) float32 each
    node_features: dict[str, Floats] = field(default_factory=dict)  # (n,) float32 each

    @classmethod
    def scored(cls, node_probability: Floats, source: Ints, target: Ints, edge_probability: Floats) -> Self:
        """A graph in which every edge has its probability."""
        return cls(node_probability, source, target, edge_probability, np.ones(len(source), bool))

    @classmethod
    def of_nodes(cls, probability: Floats) -> Self:
        """A graph without edges."""
        return cls.scored(probability, np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0, np.float32))

    def with_edges(self, source: Ints, target: Ints, probability: float) -> Self:
        """A scored graph with these edges added. Each replaces any that joins the same two boxes."""
        if not len(source):
            return self
        kept = ~np.isin(pair_keys(self.source, self.target), pair_keys(source, target))
        return self._spliced(kept, source, target, np.full(len(source), probability, np.float32))

    def overruled(self, other: Self, nodes: Flags) -> Self:
        """A scored graph in which these nodes, and the edges among them, are as `other` has them."""
        ours, theirs = ~(nodes[self.source] & nodes[self.target]), nodes[other.source] & nodes[other.target]
        both = self._spliced(ours, other.source[theirs], other.target[theirs], other.edge_probability[theirs])
        return replace(both, node_probability=np.where(nodes, other.node_probability, self.node_probability))

    def _spliced(self, kept: Flags, source: Ints, target: Ints, probability: Floats) -> Self:
        """The `kept` edges and these new ones."""
        edges = self.scored(
            self.node_probability,
            np.append(self.source[kept], source),
            np.append(self.target[kept], target),
            np.append(self.edge_probability[kept], probability),
        )
        return replace(edges, node_features=self.node_features)

    def part(self, nodes: Ints, edges: Ints | Flags, renumber: Callable[[Ints], Ints]) -> Self:
        """Only these nodes and edges, with their features. `renumber` gives an edge's ends their rows."""
        return type(self)(
            self.node_probability[nodes],
            renumber(self.source[edges]),
            renumber(self.target[edges]),
            self.edge_probability[edges],
            self.is_scored[edges],
            {name: values[edges] for name, values in self.edge_features.items()},
            {name: values[nodes] for name, values in self.node_features.items()},
        )

    def to_torch_geometric(self) -> "Data":
        """`x` and `edge_attr` hold the probability, 0 for a candidate, and then the features."""
        import torch
        from torch_geometric.data import Data

        nodes = np.column_stack([self.node_probability, *self.node_features.values()])
        edges = np.column_stack([self.edge_probability, *self.edge_features.values()])
        pairs = np.stack([self.source, self.target]).astype(np.int64)
        return Data(*map(torch.from_numpy, (nodes, pairs, edges)))

    def to_tables(self, scene: Scene) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The nodes and the edges, named by `detection_id`. A candidate's probability is missing."""
        nodes = {"detection_id": scene.detection_id, "probability": self.node_probability}
        probability = np.where(self.is_scored, self.edge_probability, np.float32(np.nan))
        columns = scene.detection_id[self.source], scene.detection_id[self.target], probability
        edges = dict(zip(_EDGE_COLUMNS, columns, strict=True))
        return (
            pd.DataFrame(nodes | self.node_features, copy=False),
            pd.DataFrame(edges | self.edge_features, copy=False),
        )

    @classmethod
    def from_tables(cls, scene: Scene, nodes: pd.DataFrame, edges: pd.DataFrame) -> Self:
        """The inverse of `to_tables`, for the same scene."""

        def others(table: pd.DataFrame, known: list[str]) -> dict[str, Floats]:
            return {name: table[name].to_numpy(np.float32, copy=True) for name in table.columns.drop(known)}

        return cls(
            nodes["probability"].to_numpy(np.float32, copy=True),
            scene.rows_of(edges["source_id"].to_numpy()).astype(np.int32),
            scene.rows_of(edges["target_id"].to_numpy()).astype(np.int32),
            edges["probability"].to_numpy(np.float32, copy=True, na_value=0),
            edges["probability"].notna().to_numpy(copy=True),
            others(edges, _EDGE_COLUMNS),
            others(nodes, ["detection_id", "probability"]),
        )
