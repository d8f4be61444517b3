from fractions import Fraction

import av
import pytest


@pytest.fixture(scope="session")
def encode():
    """Write RGB images as a video file. `times` are seconds, for a variable frame rate."""

    def write(path, images, fps=25, *, codec="libx264", pix_fmt="yuv420p", times=None, rotation=0, **options):
        muxer = {"movflags": options.pop("movflags")} if "movflags" in options else {}
        with path.open("wb") as file, av.open(file, "w", options=muxer) as container:
            stream = container.add_stream(codec, rate=fps, options=options)
            stream.height, stream.width = images[0].shape[:2]
            stream.pix_fmt = pix_fmt
            tick = stream.codec_context.time_base = Fraction(1, fps if times is None else 1000)
            if rotation:
                stream.set_display_rotation(rotation)
            for row, image in enumerate(images):
                frame = av.VideoFrame.from_ndarray(image, format="rgb24")
                frame.pts, frame.time_base = row if times is None else round(times[row] * 1000), tick
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
        return path

    return write
