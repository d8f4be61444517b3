"""How the sequences of a batch share a page that a browser still opens at once."""

from typing import NamedTuple, Self

MAX_PAGE_BYTES = 50_000_000  # past this, further sequences keep their figures but lose their plots

_FULL_PLOTS = 8  # sequences' worth, of up to 4.5 MB each
_FULL_PICTURES = 60  # sequences' worth, of about 0.3 MB each
_LEAST_PLOT_SHARE, _LEAST_PICTURE_SHARE = 1 / 40, 1 / 5  # less would show too little


class Budget(NamedTuple):
    """The most that one sequence shows. The longest tracks and gaps are kept."""

    tracks: int
    points: int
    gaps: int
    track_crops: int  # of about 3 kB each
    backdrop_pixels: int  # along the longer side
    crop_pixels: int

    @classmethod
    def among(cls, sequences: int) -> Self:
        """For each of this many sequences on one page."""
        share = max(min(_FULL_PLOTS / sequences, 1), _LEAST_PLOT_SHARE)
        scale = max(min(_FULL_PICTURES / sequences, 1), _LEAST_PICTURE_SHARE) ** 0.5
        return cls(
            tracks=round(20_000 * share),
            points=round(120_000 * share),
            gaps=round(20_000 * share),
            track_crops=round(300 * share),
            backdrop_pixels=round(1280 * scale),
            crop_pixels=round(176 * scale),
        )
