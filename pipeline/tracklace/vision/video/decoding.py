"""Decoding exactly the frames asked for, and as few others as the codec allows."""

from collections.abc import Generator, Iterator
from itertools import dropwhile
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from tracklace.arrays import Image, Ints
from tracklace.errors import InputError
from tracklace.vision.video.depth import in_eight_bits, sample_rows, white_level
from tracklace.vision.video.index import (
    REPAIR,
    VideoIndex,
    open_video,
    quarter_turns,
    video_index,
    video_packets,
)

SEEK_FRAMES = 100  # opening the file again costs less than decoding this many unwanted frames


def decode_video(
    path: Path, rows: Ints, size: tuple[int, int], grey: bool
) -> Generator[tuple[int, Image], None, None]:
    """The upright images at increasing `rows`, scaled to `size`."""
    if not len(rows):
        return
    index, converter, white = video_index(path), VideoReformatter(), 0.0
    for row, frame in _decode(path, index, rows):
        turns, source = quarter_turns(frame), frame
        if frame.format.name.startswith("gray16"):  # other formats state how many bits they use
            samples = _decode(path, index, sample_rows(len(index.stamp)))
            white = white or white_level(sample.to_ndarray() for _, sample in samples)
            source = av.VideoFrame.from_ndarray(in_eight_bits(frame.to_ndarray(), white), "gray")
        width, height = size[::-1] if turns % 2 else size
        filtering = "AREA" if width < frame.width else "BILINEAR"
        picture = converter.reformat(
            source, width, height, "gray" if grey else "rgb24", interpolation=filtering, threads=1
        )
        yield row, np.ascontiguousarray(np.rot90(picture.to_ndarray(), turns), np.uint8)


def _decode(path: Path, index: VideoIndex, rows: Ints) -> Iterator[tuple[int, av.VideoFrame]]:
    """The frames at increasing `rows`, seeking over long stretches between them."""
    key = np.maximum(np.searchsorted(index.key_row, rows, side="right") - 1, 0)
    jumps = np.flatnonzero(index.seekable & (index.key_row[key[1:]] - rows[:-1] > SEEK_FRAMES)) + 1
    for run, keys in zip(np.split(rows, jumps), np.split(key, jumps), strict=True):
        yield from _decode_run(path, index, run, int(keys[0]))


def _decode_run(path: Path, index: VideoIndex, rows: Ints, key: int) -> Iterator[tuple[int, av.VideoFrame]]:
    """Decode from keyframe number `key` until all of `rows` have come out."""
    stamps = index.stamp[rows].tolist()
    wanted, done = set(stamps), 0
    with open_video(path) as (container, stream):
        decoder = stream.codec_context
        decoder.thread_type = "AUTO"
        if key > 1 and index.seekable:
            # Some containers land late, so aim one keyframe early and walk over the packets between.
            container.seek(int(index.key_stamp[key - 1]), stream=stream)
        packets = video_packets(container, stream, by_place=index.time is None)
        if key > 0:
            packets = dropwhile(lambda packet: packet.pts != index.key_stamp[key], packets)
        try:
            for packet in packets:
                if decoder.name == "h264" and index.time is not None:
                    decoder.skip_frame = "DEFAULT" if packet.pts in wanted else "NONREF"
                for frame in decoder.decode(packet):
                    if frame.pts == stamps[done]:
                        yield int(rows[done]), frame
                        done += 1
                        if done == len(rows):
                            return
                    elif frame.pts in wanted:  # the decoder passed over a damaged frame
                        raise _damaged(path, index, int(rows[done]))
        except av.FFmpegError as error:
            raise _damaged(path, index, int(rows[done])) from error
    raise _damaged(path, index, int(rows[done]))


def _damaged(path: Path, index: VideoIndex, row: int) -> InputError:
    when = "" if index.time is None else f" ({index.time[row]:.1f} s)"
    return InputError(f"{path}: decoding fails by frame {row}{when} of {len(index.stamp)}; {REPAIR}")
