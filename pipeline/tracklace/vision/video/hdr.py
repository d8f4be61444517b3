"""Converting HDR frames to the BT.709 colours that detectors are trained on."""

from fractions import Fraction

import av
from av.filter import Graph
from av.video.reformatter import ColorTrc

HDR_TRANSFERS = (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)  # PQ and HLG


class HdrConverter:
    """FFmpeg's `scale` filter, which maps HDR's reference white (203 nits) to 255 and clips above it."""

    def __init__(self, example: av.VideoFrame, size: tuple[int, int], interpolation: str) -> None:
        graph = self._graph = Graph()
        graph.threads = 1
        colours = "out_transfer=bt709:out_primaries=bt709:intent=relative_colorimetric"
        graph.link_nodes(
            graph.add_buffer(None, example.width, example.height, example.format, time_base=Fraction(1)),
            graph.add("scale", f"{size[0]}:{size[1]}:flags={interpolation.lower()}:{colours}"),
            graph.add("format", "rgb24"),
            graph.add("buffersink"),
        ).configure()

    def convert(self, frame: av.VideoFrame) -> av.VideoFrame:
        """The frame in 8-bit RGB, scaled to `size`. The first call takes seconds, to build a colour table."""
        self._graph.vpush(frame)
        return self._graph.vpull()
