"""Decoding exactly the frames asked for, and as few others as the codec allows."""

from collections.abc import Generator, Iterator
from itertools import dropwhile, islice
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream

from tracklace.arrays import Image, Ints
from tracklace.errors import InputError
from tracklace.vision.video.container import REPAIR, numbered, open_video
from tracklace.vision.video.depth import black_and_white, in_eight_bits, sample_indices
from tracklace.vision.video.hdr import HDR_TRANSFERS, HdrConverter
from tracklace.vision.video.index import VideoIndex, video_index
from tracklace.vision.video.packets import is_streamed

SEEK_FRAMES = 100  # opening the file again costs less than decoding this many unwanted frames


def decode_video(path: Path, wanted: Ints, size: tuple[int, int]) -> Generator[tuple[int, Image], None, None]:
    """The upright images at the increasing frame indices `wanted`, scaled to `size`."""
    if not len(wanted):
        return
    index, converter, levels, hdr = video_index(path), VideoReformatter(), None, None
    width, height = index.orientation.turn_size(size)
    for frame_index, frame in _decode(path, index, wanted):
        filtering, source = "AREA" if width < frame.width else "BILINEAR", frame
        if frame.format.name.startswith("gray16"):  # other formats state how many bits they use
            samples = _decode(path, index, sample_indices(len(index.packet)))
            levels = levels or black_and_white(sample.to_ndarray() for _, sample in samples)
            source = av.VideoFrame.from_ndarray(in_eight_bits(frame.to_ndarray(), *levels), "gray")
        elif frame.color_trc in HDR_TRANSFERS:
            hdr = hdr or HdrConverter(frame, (width, height), filtering)
            source = hdr.convert(frame)
        picture = converter.reformat(source, width, height, "rgb24", interpolation=filtering, threads=1)
        yield frame_index, index.orientation.upright(np.asarray(picture.to_ndarray(), np.uint8))


def _decode(path: Path, index: VideoIndex, wanted: Ints) -> Iterator[tuple[int, av.VideoFrame]]:
    """The frames `wanted`, seeking over long stretches between them. Raises `InputError` if one is lost."""
    key = np.maximum(np.searchsorted(index.key_frame_index, wanted, side="right") - 1, 0)
    is_far = index.key_frame_index[key[1:]] - wanted[:-1] > SEEK_FRAMES
    jumps = np.flatnonzero(is_far & (index.key_address is not None)) + 1
    for run, keys in zip(np.split(wanted, jumps), np.split(key, jumps), strict=True):
        done, nearest = 0, int(keys[0])
        # With intra refresh, a keyframe only begins a picture that the following frames complete.
        for start in sorted({nearest, max(nearest - 1, 0), 0}, reverse=True):
            for frame in _decode_run(path, index, run, start):
                yield int(run[done]), frame
                done += 1
            if done:
                break
        if done < len(run):
            when = "" if index.time is None else f" ({index.time[run[done]]:.1f} s)"
            raise InputError(
                f"{path}: decoding fails by frame {run[done]}{when} of {len(index.packet)}; {REPAIR}"
            )


def _decode_run(path: Path, index: VideoIndex, wanted: Ints, key: int) -> Iterator[av.VideoFrame]:
    """The frames `wanted`, decoded from keyframe number `key`. Stops early at damage or a missing frame."""
    coming = index.packet[wanted].tolist()[::-1]
    needed, later = set(coming), set(index.packet[wanted[-1] + 1 :][:SEEK_FRAMES].tolist())
    with open_video(path) as (container, stream):
        decoder = stream.codec_context
        decoder.thread_type = "AUTO"
        skips = decoder.name == "h264" and index.one_frame_a_packet
        # Such a format cannot always flag a hole, so the decoder's word on it counts.
        trusts_decoder = is_streamed(container)
        try:
            for packet in _packets_from(container, stream, index, key):
                if skips and packet is not None:
                    decoder.skip_frame = "DEFAULT" if packet.pts in needed else "NONREF"
                for frame in decoder.decode(packet):
                    if trusts_decoder and frame.is_corrupt:
                        return
                    if frame.pts == coming[-1]:
                        yield frame
                        coming.pop()
                        if not coming:
                            return
                    elif frame.pts in needed or frame.pts in later:
                        return
        except av.FFmpegError:
            return


def _packets_from(
    container: InputContainer, stream: VideoStream, index: VideoIndex, key: int
) -> Iterator["av.Packet[VideoStream] | None"]:
    """The numbered packets from keyframe number `key` on."""
    first, address, by_byte = int(index.key_packet[key]) if key else 0, index.key_address, index.seeks_by_byte
    if key < 2 or address is None:
        return islice(numbered(container.demux(stream)), first, None)
    # Some containers land late, so aim one keyframe early and walk over the packets between.
    container.seek(int(address[key - 1]), stream=stream, unsupported_byte_offset=by_byte)
    target = int(address[key])
    packets = dropwhile(
        lambda packet: (packet.pos if by_byte else packet.pts) != target, container.demux(stream)
    )
    return numbered(packets, first)
