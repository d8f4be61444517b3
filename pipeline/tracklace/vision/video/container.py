"""Opening a video file, and numbering the packets of its video stream."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import dropwhile
from pathlib import Path

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from tracklace.errors import InputError

REPAIR = "copy the file again, or keep what is readable with `ffmpeg -i FILE repaired.mp4`"


@contextmanager
def open_video(path: Path) -> Iterator[tuple[InputContainer, VideoStream]]:
    """The container and its main video stream."""
    # FFmpeg gets an open file and no protocols, so neither a name nor a playlist can send it elsewhere.
    options = {"protocol_whitelist": "none"}
    try:
        with path.open("rb") as file, av.open(file, "r", options=options) as container:
            stream = container.streams.best("video")
            if not isinstance(stream, VideoStream) or stream.codec_context is None:
                raise InputError(f"{path}: 0 frames read, as it holds no video that can be decoded; {REPAIR}")
            yield container, stream
    except (av.FFmpegError, OSError) as error:
        raise InputError(f"{path}: 0 frames read ({error.strerror}); if it is a video, {REPAIR}") from error


def numbered(
    packets: Iterable["av.Packet[VideoStream]"], first: int = 0
) -> Iterator["av.Packet[VideoStream] | None"]:
    """The packets from the first keyframe on, then the None that drains a decoder.

    Each packet's timestamps become its number, which the decoder copies to `frame.pts`. So a frame is
    identified even where timestamps are missing or repeated.
    """
    from_keyframe = dropwhile(lambda packet: not packet.is_keyframe, packets)
    for number, packet in enumerate((packet for packet in from_keyframe if packet.size), first):
        packet.pts = packet.dts = number
        yield packet
    yield None
