"""Settings of the graph stage."""

from pydantic import Field

from tracklace.settings.section import Section


class GraphSettings(Section):
    """The `graph` section."""

    max_gap_seconds: float = Field(5.0, gt=0, le=60)
    """The longest absence that motion alone may bridge."""
    reidentify_seconds: float = Field(30.0, ge=0)
    """The longest absence after which an object keeps its id, when its appearance supports that."""
