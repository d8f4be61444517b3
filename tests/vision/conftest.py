from fractions import Fraction

import av
import pytest


@pytest.fixture(scope="session")
def encode():
    """Write RGB images as a video file.

    `times` are seconds, for a variable frame rate. `orientation` is the anticlockwise degrees and the two
    flips of a display matrix. `tags` are set on the encoder, such as `sample_aspect_ratio`.
    """

    def write(
        path,
        images,
        fps=25,
        *,
        codec="libx264",
        pix_fmt="yuv420p",
        times=None,
        first_tick=0,
        orientation=None,
        tags=None,
        **options,
    ):
        muxer = {"movflags": options.pop("movflags")} if "movflags" in options else {}
        with path.open("wb") as file, av.open(file, "w", options=muxer) as container:
            stream = container.add_stream(codec, rate=fps, options=options)
            height, width = images[0].shape[:2]
            for name, value in {"width": width, "height": height, "pix_fmt": pix_fmt, **(tags or {})}.items():
                setattr(stream.codec_context, name, value)
            tick = stream.codec_context.time_base = Fraction(1, fps if times is None else 1000)
            if orientation:
                stream.set_display_rotation(*orientation)
            for row, image in enumerate(images):
                frame = av.VideoFrame.from_ndarray(image, format="rgb24")
                frame.pts = first_tick + (row if times is None else round(times[row] * 1000))
                frame.time_base = tick
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
        return path

    return write
