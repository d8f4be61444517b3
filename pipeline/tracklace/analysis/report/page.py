"""The report's HTML. Each sequence's section is rendered on its own, so the page only has to join them."""

import functools
import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import jinja2
from pydantic_core import to_json

from tracklace.analysis.palette import PALETTE
from tracklace.analysis.precision import decimals
from tracklace.analysis.report.budget import MAX_PAGE_BYTES
from tracklace.analysis.report.glossary import MEANINGS
from tracklace.storage.locations import without_folders
from tracklace.storage.tables import atomic_path

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class PageSection:
    """All that the page needs of one sequence."""

    name: str
    totals: dict[str, float]
    scores: dict[str, float]
    html: str
    html_without_plots: str

    @classmethod
    def render(cls, figures: dict[str, Any], detail: dict[str, Any]) -> Self:
        """Both hold variables of `section.html`; those in `detail` are left out when the page is full."""
        template = _templates().get_template("section.html")
        whole, bare = template.render(figures, detail=detail), template.render(figures, detail=None)
        return cls(figures["name"], figures["totals"], figures["scores"], whole, bare)


def write_report(
    path: Path,
    sections: Iterable[PageSection],
    *,
    shaped: Iterable[str] = (),
    scores: Mapping[str, float] | None = None,
    failures: Mapping[str, str] | None = None,
) -> None:
    """Write the page.

    `shaped` are the names in `report.sequences`, `scores` are those pooled over the run, and `failures` gives
    a cause for each sequence that failed.
    """
    sections = list(sections)
    failures = {name: without_folders(cause) for name, cause in (failures or {}).items()}
    bodies, page_bytes = [], 0
    for section in sections:
        page_bytes += len(section.html)
        bodies.append(section.html if page_bytes <= MAX_PAGE_BYTES else section.html_without_plots)

    unused = sorted(set(shaped) - {section.name for section in sections} - set(failures))
    for name in unused:
        logger.warning("report.sequences has shapes for %r, but no sequence of this run has that name", name)

    template = _templates().get_template("page.html")
    page = template.stream(
        sections=sections,
        bodies=bodies,
        scores=scores or {},
        failures=failures,
        unused=unused,
        palette=PALETTE,
    )
    with atomic_path(path) as partial:
        page.dump(str(partial), "utf-8")


def counts_html(counts: dict[str, Any]) -> dict[str, str]:
    """The page's cards for `count_figures`, by the macro of `counts.html` that makes them."""
    macros = _templates().get_template("counts.html").module
    return {name: str(getattr(macros, name)(counts)) for name in ("totals", "breakdown")}


@functools.cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"whole": _whole, "figure": _figure, "score": _score}
    templates.filters |= {"duration": _duration, "length_of": _length}
    templates.globals["meanings"] = MEANINGS
    # Several times as fast as the standard library's, and writes NaN as null.
    templates.policies["json.dumps_function"] = lambda value, **_: to_json(
        value, inf_nan_mode="null"
    ).decode()
    return templates


def _whole(number: float) -> str:
    return f"{number:,.0f}"


def _figure(number: float, least: int = 1) -> str:
    return f"{number:.{decimals(number, least)}f}"


def _score(number: float | None) -> str:
    return "\N{EN DASH}" if number is None else _whole(number) if isinstance(number, int) else f"{number:.1f}"


def _length(totals: list[dict[str, float]]) -> str:
    """How long these sequences are together: in frames, unless the rate of each is known."""
    if all("seconds" in each for each in totals):
        return _duration(sum(each["seconds"] for each in totals))
    return f"{_whole(sum(each['frames'] for each in totals))} frames"


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{_figure(seconds)} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
