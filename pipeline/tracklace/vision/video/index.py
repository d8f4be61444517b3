"""The table of contents of a video file, read from its packets: frame times and keyframes."""

import logging
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import dropwhile
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream

from tracklace.arrays import Floats, Ints
from tracklace.errors import InputError
from tracklace.frames import DEFAULT_FPS, Frames

logger = logging.getLogger(__name__)

REPAIR = "copy the file again, or keep what is readable with `ffmpeg -i FILE repaired.mp4`"
DURATION_SLACK_SECONDS = 0.25  # headers round their duration, and some count audio padding in it
FPS_SLACK = 0.02  # 29.97 is called 30
# Containers whose packets keep their timestamps after a seek. Others are walked from the start, undecoded.
SEEKABLE = frozenset({"avi", "flv", "matroska", "mov", "mpegts"})


@dataclass(frozen=True)
class VideoIndex:
    """A frame is known by the stamp of its packet: its timestamp or, failing that, its place in the file."""

    stamp: Ints  # (frames,) in the order of display
    key_stamp: Ints  # (keyframes,)
    key_row: Ints  # (keyframes,) the first row that decodes from each keyframe
    time: Floats | None  # (frames,) seconds from the first frame; None if stamps are places
    seekable: bool = False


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


def probe_video(path: Path, fps: float | None) -> Frames:
    """The frames of a video file; `fps` is used only if it has no timestamps."""
    index = video_index(path)
    with open_video(path) as (container, stream):
        decoded = (frame for packet in video_packets(container, stream) for frame in stream.decode(packet))
        first = next(decoded, None)
        guessed_fps = float(stream.guessed_rate or DEFAULT_FPS)
    if first is None or not len(index.stamp):
        raise InputError(f"{path}: 0 frames read, as none decodes; {REPAIR}")
    size = (first.height, first.width) if quarter_turns(first) % 2 else (first.width, first.height)
    frames = Frames.regular(len(index.stamp), fps or guessed_fps, size=size)
    if index.time is None:
        return frames
    frames = replace(frames, time=index.time)
    if fps and len(frames) > 1 and abs(frames.fps / fps - 1) > FPS_SLACK:
        logger.warning("%s: keeps the %.4g fps of its timestamps, in place of %g", path, frames.fps, fps)
    return frames


def quarter_turns(frame: av.VideoFrame) -> int:
    """How many anticlockwise quarter turns set the frame upright."""
    return round(frame.rotation / 90) % 4


def video_index(path: Path) -> VideoIndex:
    """The index, made once for each version of the file."""
    status = path.stat()
    return _video_index(path, status.st_size, status.st_mtime)


@lru_cache(maxsize=4)
def _video_index(path: Path, *_version: float) -> VideoIndex:
    return _index_by_timestamps(path) or _index_by_decoding(path)


def _index_by_timestamps(path: Path) -> VideoIndex | None:
    """None unless the packets carry distinct display times. Raises `InputError` if the file is cut off."""
    stamps, keys = array("q"), array("q")
    ends: dict[int, float] = {}  # seconds, for each stream
    timed, broken = True, False
    with open_video(path) as (container, stream):
        for packet in container.demux():
            if packet.pts is not None and packet.time_base is not None:
                end = (packet.pts + (packet.duration or 0)) * float(packet.time_base)
                ends[packet.stream.index] = max(end, ends.get(packet.stream.index, end))
            if packet.stream is not stream or not packet.size:
                continue
            broken = packet.is_corrupt
            if packet.pts is None:
                timed = False
                continue
            if packet.is_keyframe:
                keys.append(packet.pts)
            if keys and packet.pts >= keys[0] and not packet.is_discard:
                stamps.append(packet.pts)
        if not (timed and stamps and stream.time_base):
            return None
        stamp = np.sort(stamps)
        time = (stamp - stamp[0]) * stream.time_base.numerator / stream.time_base.denominator
        missing_seconds = _missing_seconds(container, stream, ends)
        # AVI stamps packets in file order, which is not the order of display once there are B-frames.
        in_file_order = stream.codec_context.has_b_frames and container.format.name in ("avi", "asf")
        seekable = container.format.name.partition(",")[0] in SEEKABLE
    if broken or missing_seconds > DURATION_SLACK_SECONDS + np.diff(time).max(initial=0):
        raise InputError(
            f"{path}: is cut off after {len(time) - broken} frames, "
            f"at {time[-1]:.1f} s of {time[-1] + max(missing_seconds, 0):.1f} s; {REPAIR}"
        )
    if in_file_order or not np.diff(stamp).all() or (np.diff(keys) < 0).any():
        return None
    return VideoIndex(stamp, np.array(keys), np.searchsorted(stamp, keys), time, seekable)


def _missing_seconds(container: InputContainer, stream: VideoStream, ends: dict[int, float]) -> float:
    """How much longer the header says the video is than its packets are."""
    if stream.duration and stream.time_base:
        # FFmpeg shortens the duration of a cut-off AVI, but not its count of frames, each a tick long.
        stated = float(max(stream.duration, stream.frames) * stream.time_base)
        return stated + min(0.0, float((stream.start_time or 0) * stream.time_base)) - ends[stream.index]
    return (container.duration or 0) / av.time_base - max(ends.values())


def _index_by_decoding(path: Path) -> VideoIndex:
    """Only the decoder knows which packets of such a file make a frame, and in what order."""
    stamps, key_rows = array("q"), array("q")
    with open_video(path) as (container, stream):
        stream.codec_context.thread_type = "AUTO"
        try:
            for packet in video_packets(container, stream, by_place=True):
                for frame in stream.decode(packet):
                    if frame.pts is not None:
                        if frame.key_frame:
                            key_rows.append(len(stamps))
                        stamps.append(frame.pts)
        except av.FFmpegError as error:
            raise InputError(f"{path}: {len(stamps)} frames read, then decoding fails; {REPAIR}") from error
    stamp, key_row = np.array(stamps, np.int64), np.array(key_rows, np.int64)
    return VideoIndex(stamp, stamp[key_row], key_row, None)


def video_packets(
    container: InputContainer, stream: VideoStream, by_place: bool = False
) -> Iterator["av.Packet[VideoStream]"]:
    """The packets from the first keyframe on, since a recording can start anywhere."""
    for place, packet in enumerate(dropwhile(lambda early: not early.is_keyframe, container.demux(stream))):
        if by_place:
            packet.pts = packet.dts = place
        yield packet
