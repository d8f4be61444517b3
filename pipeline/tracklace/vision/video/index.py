"""The table of contents of a video file: which packet holds each frame, when it is shown, and keyframes."""

import logging
from array import array
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import av
import numpy as np
from av.video.stream import VideoStream

from tracklace.arrays import Floats, Ints
from tracklace.errors import InputError
from tracklace.frames import DEFAULT_FPS, Frames
from tracklace.vision.video.container import REPAIR, numbered, open_video
from tracklace.vision.video.orientation import Orientation
from tracklace.vision.video.packets import Packets, is_streamed

logger = logging.getLogger(__name__)

DURATION_SLACK_SECONDS = 0.25  # headers round their duration, and some count audio padding in it
PROGRESSIVE = 1  # FFmpeg's AV_FIELD_PROGRESSIVE; the field orders of interlaced video are above it
# Containers whose packets keep their timestamps after a seek. MPEG-TS is sought by byte, as its timestamps
# may restart. Others are walked from the start, undecoded.
SEEKS_BY_TIME = frozenset({"avi", "flv", "matroska", "mov"})


@dataclass(frozen=True)
class VideoIndex:
    """Frames are in the order of display. Packets are numbered as by `container.numbered`."""

    packet: Ints  # (frames,) the packet that holds each frame
    time: Floats | None  # (frames,) seconds from the first frame; None without usable timestamps
    key_packet: Ints  # (keyframes,)
    key_frame_index: Ints  # (keyframes,) the first frame that decodes from each keyframe
    key_address: Ints | None  # (keyframes,) the timestamp or byte to seek to; None if the file cannot seek
    seeks_by_byte: bool
    one_frame_a_packet: bool
    orientation: Orientation
    size: tuple[int, int]  # upright width and height, in stored pixels
    pixel_aspect: float  # width over height of an upright pixel
    stated_fps: float


def probe_video(path: Path, fps: float | None) -> Frames:
    """The frames of a video file: evenly spaced at `fps` if that is given, else by their timestamps."""
    index = video_index(path)
    frames = Frames.regular(len(index.packet), fps or index.stated_fps, size=index.size)
    time = frames.time if fps or index.time is None else index.time
    return replace(frames, time=time, pixel_aspect=index.pixel_aspect)


def video_index(path: Path) -> VideoIndex:
    """The index, made once for each version of the file. Raises `InputError` if data is missing."""
    status = path.stat()
    return _video_index(path, status.st_size, status.st_mtime)


@lru_cache(maxsize=4)
def _video_index(path: Path, *_version: float) -> VideoIndex:
    first = _first_frame(path)
    orientation = Orientation.of(first)
    with open_video(path) as (container, stream):
        packets, name = Packets.scan(container, stream), container.format.name.partition(",")[0]
        tick = stream.time_base
        pts, joins = packets.continuous_pts(float(tick)) if is_streamed(container) else (packets.pts, 0)
        aspect, fps = float(stream.sample_aspect_ratio or 1), float(stream.guessed_rate or DEFAULT_FPS)

        # Frames before the first that decodes refer to data from before the recording began.
        shown = np.flatnonzero(~packets.discarded & ~(pts < pts[first.pts or 0]))
        order: Ints = shown[np.argsort(pts[shown], kind="stable")]
        keys: Ints = np.flatnonzero(packets.keyframe)
        seconds = (pts[order] - pts[order[0]]) * float(tick)
        _refuse_missing_data(path, packets, order, seconds)
        one_frame_a_packet = _is_one_frame_a_packet(stream, name, np.diff(seconds), pts[keys])
        if one_frame_a_packet:
            key_frame_index: Ints = np.searchsorted(pts[order], pts[keys])
        else:
            order, key_frame_index = _decoded_order(path)
            keys = order[key_frame_index]
        is_timed = np.isfinite(pts).all() and (np.diff(pts[order]) > 0).all()
        time = (pts[order] - pts[order[0]]) * tick.numerator / tick.denominator if is_timed else None
    if joins:
        logger.warning("%s: its timestamps jump, so it is read as %d recordings end to end", path, joins + 1)
    if name == "mpegts" and len(skips := packets.skips()):  # the format cannot show every hole
        logger.warning(
            "%s: skips frames near frame %d; if data was lost there, the picture is garbled until the next "
            "keyframe",
            path,
            np.count_nonzero(order < skips[0]),
        )
    address = (packets.position if name == "mpegts" else packets.pts)[keys]
    seeks = (name == "mpegts" or (name in SEEKS_BY_TIME and is_timed)) and np.isfinite(address).all()
    return VideoIndex(
        packet=order,
        time=time,
        key_packet=keys,
        key_frame_index=key_frame_index,
        key_address=address.astype(np.int64) if seeks else None,
        seeks_by_byte=name == "mpegts",
        one_frame_a_packet=one_frame_a_packet,
        orientation=orientation,
        size=orientation.turn_size((first.width, first.height)),
        pixel_aspect=1 / aspect if orientation.transposed else aspect,
        stated_fps=fps,
    )


def _first_frame(path: Path) -> av.VideoFrame:
    with open_video(path) as (container, stream):
        for packet in numbered(container.demux(stream)):
            for frame in stream.decode(packet):
                return frame
    raise InputError(f"{path}: 0 frames read, as none decodes; {REPAIR}")


def _refuse_missing_data(path: Path, packets: Packets, order: Ints, time: Floats) -> None:
    """Raise `InputError` if the file is cut off or has a hole. `time` is that of the packets `order`."""
    if not np.isfinite(time).all():  # such a file is decoded, which shows its damage
        return
    is_short = packets.missing_seconds > DURATION_SLACK_SECONDS + np.diff(time).max(initial=0)
    if packets.corrupt[-1] or is_short:
        raise InputError(
            f"{path}: is cut off after {len(time) - packets.corrupt[-1]} frames, "
            f"at {time[-1]:.1f} s of {time[-1] + max(packets.missing_seconds, 0):.1f} s; {REPAIR}"
        )
    if len(damaged := np.flatnonzero(np.isin(order, packets.holes()))):
        first = damaged[0]
        raise InputError(f"{path}: data is missing near frame {first} ({time[first]:.1f} s); {REPAIR}")


def _is_one_frame_a_packet(stream: VideoStream, muxer: str, step_seconds: Floats, key_pts: Floats) -> bool:
    """Whether the packets, sorted by timestamp, are the frames. `step_seconds` lie between those packets."""
    codec = stream.codec_context
    # AVI and ASF stamp packets in file order, which is not the order of display once there are B-frames.
    in_file_order = codec.has_b_frames and muxer in ("avi", "asf")
    # Interlaced H.264 may give each field a packet, half a frame after the one before.
    is_interlaced = codec.name == "h264" and codec.field_order > PROGRESSIVE
    has_fields = is_interlaced and (step_seconds * float(codec.framerate or 0) < 0.75).any()
    is_ordered = (step_seconds > 0).all() and (np.diff(key_pts) >= 0).all()
    return bool(is_ordered and not (in_file_order or has_fields))


def _decoded_order(path: Path) -> tuple[Ints, Ints]:
    """Each frame's packet, and which frames are keyframes, found by decoding the whole file."""
    order, keys = array("q"), array("q")
    with open_video(path) as (container, stream):
        stream.codec_context.thread_type = "AUTO"
        try:
            for packet in numbered(container.demux(stream)):
                for frame in stream.decode(packet):
                    if frame.pts is not None:
                        if frame.key_frame or not order:
                            keys.append(len(order))
                        order.append(frame.pts)
        except av.FFmpegError as error:
            raise InputError(f"{path}: {len(order)} frames read, then decoding fails; {REPAIR}") from error
    return np.array(order, np.int64), np.array(keys, np.int64)
