"""Field-coded H.264, as camcorders record it. FFmpeg cannot encode it, so it is spelt out in I_PCM."""

import re
from fractions import Fraction

import av
import numpy as np

KEYFRAME_EVERY = 8


def ue(value):
    """The bits of an unsigned Exp-Golomb code."""
    return f"{value + 1:b}".zfill(2 * (value + 1).bit_length() - 1)


def aligned(bits):
    return int(bits + "0" * (-len(bits) % 8), 2).to_bytes((len(bits) + 7) // 8, "big")


def unit(header, payload):
    return b"\0\0\0\1" + bytes([header]) + re.sub(b"\0\0(?=[\0-\3])", b"\0\0\3", payload)


def parameter_sets(width, height):
    """Main profile at 25 fps, with 4 bits of frame number and pictures in the order of display."""
    timing = "0000" + "1" + f"{1:032b}{50:032b}" + "1" + "0000"
    shape = ue(width // 16 - 1) + ue(height // 32 - 1) + "0010"
    sequence = ue(0) + ue(0) + ue(2) + ue(1) + "0" + shape + "1" + timing + "1"
    return unit(0x67, bytes([77, 0, 30]) + aligned(sequence)) + unit(0x68, bytes([0xCE, 0x38, 0x80]))


def field(luma, frame_number, is_bottom):
    is_idr = frame_number == 0 and not is_bottom
    header = (
        ue(0)
        + ue(7)
        + ue(0)
        + f"{frame_number:04b}1{is_bottom:b}"
        + (ue(0) + "00" if is_idr else "0")
        + ue(0)
    )
    blocks = luma.reshape(len(luma) // 16, 16, -1, 16).swapaxes(1, 2).reshape(-1, 256)
    payload = b"".join(
        aligned((header if number == 0 else "") + ue(25)) + block.tobytes() + b"\x80" * 128
        for number, block in enumerate(blocks)
    )
    return unit(0x65 if is_idr else 0x61, payload + b"\x80")


def write_field_coded(path, images):
    """Write (n, height, width) grey images with a packet for each field. Sides are whole macroblock pairs."""
    height, width = images[0].shape
    raw = path.with_suffix(".h264")
    with raw.open("wb") as file:
        for number, image in enumerate(np.clip(images, 16, 235)):
            if number % KEYFRAME_EVERY == 0:
                file.write(parameter_sets(width, height))
            for is_bottom in (0, 1):
                file.write(field(image[is_bottom::2], number % KEYFRAME_EVERY, is_bottom))
    with av.open(raw) as source, av.open(path, "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        for number, packet in enumerate(packet for packet in source.demux() if packet.size):
            packet.pts, packet.dts, packet.duration = number, number, 1
            packet.time_base, packet.stream = Fraction(1, 50), stream
            target.mux(packet)
    return path
