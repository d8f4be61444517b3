"""Settings of the classify stage."""

from typing import Literal

from tracklace.settings.section import Section

MatcherName = Literal["mpn", "mpn-dense", "hypergraph", "sgt", "flow", "kalman"]
Rounding = Literal["greedy", "lp", "flow"]


class ClassifySettings(Section):
    """The `classify` section. The matcher and its model shape the graph stage too."""

    matcher: MatcherName = "mpn"
    """The method that scores the graph."""
    model: str = "default"
    """The matcher's weights: `default`, `simulated`, or a file from `tracklace train`."""
    rounding: Rounding = "flow"
    """How `mpn-dense` settles rival edges: `greedy`, by linear programme (`lp`), or by min-cost `flow`."""
