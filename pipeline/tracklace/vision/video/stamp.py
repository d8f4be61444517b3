"""When a video was filmed, where its own metadata can be trusted to say."""

from datetime import datetime
from pathlib import Path

from tracklace.vision.video.container import open_video


def filmed_at(path: Path) -> datetime | None:
    """The moment of the first frame, from the QuickTime creation date that phones write with its offset.

    The common `creation_time` is not used: it may be the time of an export, or local time passed off as UTC.
    """
    if path.is_dir():
        return None
    with open_video(path) as (container, _):
        tags = container.metadata
    if tags.get("encoder", "").startswith("Lavf"):  # FFmpeg copies the date onto any part that it cuts out
        return None
    try:
        start = datetime.fromisoformat(tags.get("com.apple.quicktime.creationdate", ""))
    except ValueError:
        return None
    return start if start.tzinfo else None
