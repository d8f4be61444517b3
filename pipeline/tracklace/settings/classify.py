"""Settings of the classify stage."""

from typing import Literal, get_args

from pydantic import field_validator

from tracklace.settings.section import Section

MatcherName = Literal["mpn", "mpn-dense", "hypergraph", "sgt", "flow", "kalman"]
MATCHERS: tuple[str, ...] = get_args(MatcherName)
Rounding = Literal["greedy", "lp", "flow"]


class ClassifySettings(Section):
    """The `classify` section. The matcher and its model shape the graph stage too."""

    matcher: str = "mpn"
    """The method that scores the graph: `mpn`, `mpn-dense`, `hypergraph`, `sgt`, `flow`, `kalman`, or
    your own as `module:object`."""
    model: str = "default"
    """The matcher's weights: `default`, `simulated`, or a file from `tracklace train`."""
    id_column: str | None = None
    """A column of the detections with tags, plates or another tracker's ids. Equal ids join tracks."""
    ids_are_tags: bool | None = None
    """Whether those ids are always right, so that they also split tracks. Unset: judged for each sequence."""
    rounding: Rounding = "flow"
    """How `mpn-dense` settles rival edges: `greedy`, by linear programme (`lp`), or by min-cost `flow`."""

    @field_validator("matcher")
    @classmethod
    def _names_a_matcher(cls, name: str) -> str:
        if name not in MATCHERS and ":" not in name:
            raise ValueError(f"should be {', '.join(map(repr, MATCHERS))} or module:object, not {name!r}")
        return name
