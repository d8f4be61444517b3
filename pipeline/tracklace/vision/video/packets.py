"""What a video's packets show without decoding: timestamps, keyframes, joins and missing data."""

from array import array
from dataclasses import dataclass
from typing import Self

import av
import numpy as np
from av.container import InputContainer
from av.format import Flags as FormatFlags
from av.video.stream import VideoStream

from tracklace.arrays import Flags, Floats, Ints

JOIN_BACK_SECONDS, JOIN_FORWARD_SECONDS = 0.1, 10.0  # the jumps that the `ffmpeg` command closes
PARSER_DELAY = 2  # FFmpeg flags a break in the data up to this many packets before the first one after it


@dataclass(frozen=True)
class Packets:
    """A video stream's packets in file order, from the first keyframe on. Unknown values are NaN."""

    pts: Floats  # display time, in ticks of the stream's time base
    dts: Floats  # decoding time, likewise
    position: Floats  # bytes from the start of the file
    keyframe: Flags
    corrupt: Flags
    discarded: Flags  # hidden by an edit list
    missing_seconds: float  # by which the header's duration exceeds that of the packets

    @classmethod
    def scan(cls, container: InputContainer, stream: VideoStream) -> Self:
        """Read the whole file, undecoded."""
        values, flags = array("d"), array("b")
        ends: dict[int, float] = {}  # seconds, for each stream
        for packet in container.demux():
            if packet.pts is not None and packet.time_base:
                end = (packet.pts + (packet.duration or 0)) * float(packet.time_base)
                ends[packet.stream_index] = max(end, ends.get(packet.stream_index, end))
            if packet.stream is stream and packet.size and (flags or packet.is_keyframe):
                values.extend(np.nan if at is None else at for at in (packet.pts, packet.dts, packet.pos))
                flags.extend((packet.is_keyframe, packet.is_corrupt, packet.is_discard))
        pts, dts, position = np.array(values).reshape(-1, 3).T
        keyframe, corrupt, discarded = np.array(flags, bool).reshape(-1, 3).T
        missing_seconds = _missing_seconds(container, stream, ends)
        return cls(pts, dts, position, keyframe, corrupt, discarded, missing_seconds)

    def continuous_pts(self, tick_seconds: float) -> tuple[Floats, int]:
        """`pts` with each joined recording moved to follow the one before, and the number of joins."""
        steps = np.diff(self.dts)
        usual = _usual(steps)
        is_back = steps * tick_seconds < -JOIN_BACK_SECONDS
        joins = 1 + np.flatnonzero(is_back | ((steps - usual) * tick_seconds > JOIN_FORWARD_SECONDS))
        starts = np.r_[0, joins]
        first, last = np.fmin.reduceat(self.pts, starts), np.fmax.reduceat(self.pts, starts)
        shifts = np.r_[0, np.cumsum(last[:-1] + usual - first[1:])]
        return self.pts + np.repeat(shifts, np.diff(starts, append=len(self.pts))), len(joins)

    def holes(self) -> Ints:
        """The packets at which data is missing, and no keyframe lets decoding start afresh as at a join."""
        corrupt, keys = np.flatnonzero(self.corrupt), np.flatnonzero(self.keyframe)
        next_key = np.r_[keys, np.inf][np.searchsorted(keys, corrupt, side="right")]
        return np.extract(next_key - corrupt > PARSER_DELAY, corrupt)

    def skips(self) -> Ints:
        """The packets, keyframes aside, before which frames are missing: dropped by the camera, or lost."""
        steps = np.diff(self.dts)
        is_long = steps > 1.75 * _usual(steps)  # a repeated field makes a frame 1.5 times as long
        return 1 + np.flatnonzero(is_long & ~self.keyframe[1:])


def _usual(steps: Floats) -> float:
    forward = steps[steps > 0]
    return float(np.quantile(forward, 0.5, method="lower")) if len(forward) else 1.0


def is_streamed(container: InputContainer) -> bool:
    """Whether the format, like MPEG-TS, states no length and may be cut or joined at any byte."""
    return bool(container.format.flags & FormatFlags.ts_discont.value)


def _missing_seconds(container: InputContainer, stream: VideoStream, ends: dict[int, float]) -> float:
    if is_streamed(container) or stream.index not in ends:
        return 0.0
    # ASF gives every stream the duration of the longest.
    if stream.duration and stream.time_base and container.format.name != "asf":
        # FFmpeg shortens the duration of a cut-off AVI, but not its count of frames, each a tick long.
        stated = float(max(stream.duration, stream.frames) * stream.time_base)
        return stated + min(0.0, float((stream.start_time or 0) * stream.time_base)) - ends[stream.index]
    return (container.duration or 0) / av.time_base - max(ends.values())
