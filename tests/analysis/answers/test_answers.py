import pyarrow.parquet as pq
import pytest

from tracklace.analysis.answers import answer
from tracklace.analysis.tables import SCHEMAS
from tracklace.errors import InputError
from tracklace.frames import Camera, Frames
from tracklace.settings.report import ReportSettings
from tracklace.storage.tables import write_table

CORNERS = [[400, 100], [600, 100], [600, 300], [400, 300]]
METRES = [[0, 0], [2, 0], [2, 2], [0, 2]]


def points(pixels=CORNERS, metres=METRES):
    return [{"pixel": pixel, "metres": place} for pixel, place in zip(pixels, metres, strict=False)]


ALL_SHAPES = {"lines": {1: CORNERS[1:3]}, "zones": {"z": CORNERS}, "reference_points": points()}


@pytest.mark.parametrize("shapes", [{}, ALL_SHAPES])
@pytest.mark.parametrize("boxes", [0, 1, 81])
def test_every_table_has_its_schema_however_little_there_is(tmp_path, tracks_along, walk, boxes, shapes):
    tracks = tracks_along(walk((300, 200), (700, 200)))[:boxes]
    frames = Frames.regular(max(boxes, 1), 10)
    tables = answer("s", tracks, frames, Camera.still(len(frames)), ReportSettings.parse(shapes)).tables
    assert tables.keys() == SCHEMAS.keys()
    for key, table in tables.items():
        write_table(table, tmp_path / key, SCHEMAS[key])
        assert pq.read_schema(tmp_path / key).equals(SCHEMAS[key])
    assert len(tables["summary"]) == min(boxes, 1)
    assert len(tables["positions"]) == (boxes if shapes else 0)


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ({"lines": {"a": [[5, 5], [5, 5]]}}, "lines.a: the line's two ends are the same"),
        ({"lines": {"a": [[0.5, 0], [0.5, 1]]}}, "line 'a' seems to be in fractions"),
        ({"lines": {"a": [[1500, 0], [1500, 900]]}}, "line 'a' lies outside the 1000x600 picture"),
        ({"lines": {"a": [1, 2, 3, 4]}}, r"lines.a: write \[\[x, y\], \[x, y\]\], not \[1, 2, 3, 4\]"),
        ({"lines": [[1, 2], [3, 4]]}, "lines: write {name: "),
        ({"reference_points": CORNERS}, "the keys are pixel, metres"),
        ({"zones": {"z": []}}, "three or more corners"),
        ({"zones": {"z": CORNERS[:2]}}, "three or more corners"),
        ({"zones": {"z": [[0, 0], [5, 5], [9, 9]]}}, "not on one line"),
        ({"zones": {"z": [CORNERS[k] for k in (0, 2, 1, 3)]}}, "sides cross"),
        ({"reference_points": points()[:3]}, "exactly four points, not 3"),
        ({"reference_points": points(pixels=[*CORNERS[:3], [500, 100]])}, "lie on one line"),
        ({"reference_points": points(metres=[*METRES[:3], [0, 0]])}, "lie on one line"),
        ({"reference_points": points(metres=[METRES[k] for k in (0, 1, 3, 2)])}, "no camera sees"),
        ({"frame_range": [500, 600]}, "between 0 and 99"),
    ],
)
def test_shapes_that_could_only_mislead_are_refused(ask, stand, shapes, message):
    with pytest.raises(InputError, match=message):
        ask(stand((500, 200)), **shapes)


def test_a_sequence_may_have_its_own_shapes_which_survive_saving():
    settings = ReportSettings.parse(ALL_SHAPES | {"sequences": {7: {"zones": {"own": CORNERS}}}})
    settings = ReportSettings.parse(settings.model_dump(mode="json"))
    assert (list(settings.shapes_for("7").zones), settings.shapes_for("7").lines) == (["own"], {})
    assert list(settings.shapes_for("other").lines) == ["1"]
