"""Settings of the embed stage."""

from pydantic import Field

from tracklace.settings.section import Section

HISTOGRAMS, NO_BACKBONE = "histograms", "none"


class EmbedSettings(Section):
    """The `embed` section."""

    backbone: str | None = Field(default=None, min_length=1)
    """What describes a box: `histograms`, the id or folder of a timm or transformers model, or `none`.
    Unset: the appearance head of a tuned detector, else `histograms`."""

    add_histograms: bool = True
    """Whether colour and texture histograms join a network's features; a ReID network can do without."""

    frames_per_second: float = Field(default=10, gt=0)
    """At most this many frames a second have their boxes described; fewer is cheaper and less sure."""

    @property
    def is_network(self) -> bool:
        """Whether the backbone is a neural network."""
        return self.backbone not in (None, HISTOGRAMS, NO_BACKBONE)
