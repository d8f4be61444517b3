"""Telling the folder of a tuned detector, whose appearance head is the default backbone."""

from pathlib import Path

from tracklace.settings import Settings
from tracklace.settings.embed import EmbedSettings

HEAD_FILE = "appearance.safetensors"  # in the folder of a tuned detector


def has_head(folder: str | Path) -> bool:
    """Whether this is a folder from `tracklace train --detector`."""
    return Path(folder, HEAD_FILE).is_file()


def embed_settings(settings: Settings) -> EmbedSettings:
    """The `embed` section, in which an unset backbone is the detector's appearance head if it has one."""
    detector = settings.detect.detector
    if settings.embed.backbone is None and detector and has_head(detector):
        return settings.embed.model_copy(update={"backbone": detector})
    return settings.embed
