import base64
import html
import json
import re
from dataclasses import replace

import cv2
import numpy as np
import pandas as pd
import pytest

from tracklace.analysis.metrics import evaluate
from tracklace.analysis.report import report_sequence, write_report
from tracklace.formats.clock import UNIX_EPOCH
from tracklace.formats.corrections import Entry
from tracklace.frames import Camera, Frames
from tracklace.settings.report import ReportSettings

AWKWARD = "=a, \"é\" </script><script>alert('x')</script>"


def section_of(tracks, name="s", settings=None, **more):
    frames = Frames.regular(int(tracks["frame"].to_numpy().max(initial=0)) + 1, 10, size=(640, 360))
    _, section = report_sequence(
        name, tracks, frames, Camera.still(len(frames)), ReportSettings.parse(settings), **more
    )
    return section


def plots_of(section):
    data = re.search(r'<script type="application/json">(.*)</script>', section.html)[1]
    return json.loads(data, parse_constant=pytest.fail)


def picture(url):
    return cv2.imdecode(np.frombuffer(base64.b64decode(url.split(",")[1]), np.uint8), cv2.IMREAD_COLOR_RGB)


@pytest.fixture
def page_of(tmp_path):
    def page(*sections, **more):
        write_report(tmp_path / "index.html", sections, **more)
        return (tmp_path / "index.html").read_text(encoding="utf-8")

    return page


@pytest.fixture
def tracks(tracks_along, walk):
    """Track 1 is hidden in frames 4 to 6, then doubtfully found again. Track 2 begins after it ends."""
    later = np.concatenate([np.full((12, 2), np.nan), walk((300, 200), (320, 200))])
    tracks = tracks_along(walk((100, 200), (150, 200)), later, labels=["person", AWKWARD])
    tracks.loc[4:6, ["source", "detection_id", "link_probability"]] = ["hidden", None, np.nan]
    tracks.loc[7, "link_probability"] = 0.5
    return tracks


def test_anamorphic_video_has_true_pictures_and_speeds(tmp_path, tracks_along, walk):
    tracks = tracks_along(walk((100, 100), (150, 100)), walk((250, 100), (250, 150)))
    for frame in range(11):
        cv2.imwrite(tmp_path / f"{frame}.png", np.zeros((360, 320, 3), np.uint8))
    frames = replace(Frames.regular(11, 10, size=(320, 360)), pixel_aspect=2.0)
    tables, section = report_sequence(
        "s", tracks, frames, Camera.still(11), ReportSettings(), pixels=tmp_path
    )
    assert tables["summary"]["pixels_per_second"].tolist() == pytest.approx([100, 50])
    assert plots_of(section)["pixel_aspect"] == 2
    backdrop = picture(re.search(r'<img src="(.*?)"', section.html)[1])
    crop = picture(plots_of(section)["links"][0][0]["url"])
    assert backdrop.shape[1] / backdrop.shape[0] == pytest.approx(640 / 360, abs=0.01)
    assert crop.shape[1] / crop.shape[0] == pytest.approx(1, abs=0.03)


def test_the_most_doubtful_link_comes_first_with_crops_of_its_detections(tmp_path, tracks):
    for frame in range(17):
        image = np.zeros((360, 640, 3), np.uint8)
        image[160:200, 80 + 5 * frame : 120 + 5 * frame, 2] = 100 + 9 * frame
        cv2.imwrite(tmp_path / f"{frame}.png", image)
    section = section_of(tracks, settings={"doubtful_links": 3}, pixels=tmp_path)
    assert re.findall(r"p = ([\d.]+)", section.html) == ["0.50", "0.99", "0.99"]
    assert re.findall(r"frame (\d+)<br>detection (\d+)", section.html)[:2] == [("3", "103"), ("7", "107")]
    for end, frame in zip(plots_of(section)["links"][0], (3, 7), strict=True):
        np.testing.assert_allclose(picture(end["url"])[32, 32], [100 + 9 * frame, 0, 0], atol=5)


@pytest.mark.parametrize(("sequences", "width"), [(60, 640), (300, 572)])
def test_pictures_shrink_in_a_large_batch(tmp_path, tracks, sequences, width):
    cv2.imwrite(tmp_path / "0.png", np.zeros((360, 640, 3), np.uint8))
    section = section_of(tracks[:1], pixels=tmp_path, sequences=sequences)
    jpeg = base64.b64decode(re.search(r'<img src=".*?,(.*?)"', section.html)[1])
    assert cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR).shape[1] == width


def test_plots_hold_gaps_and_counts(tracks):
    plots = plots_of(section_of(tracks))
    assert plots["gaps"] == {"track": [0], "from": [0.3], "to": [0.7]}
    assert plots["counts"]["series"][0]["values"] == [1] * 11 + [0] + [1] * 5


@pytest.mark.parametrize(("frame_range", "first_detections"), [([4, 6], [None]), ([5, 7], [107])])
def test_a_frame_range_may_cut_links_in_two(tracks, frame_range, first_detections):
    section = section_of(tracks, settings={"frame_range": frame_range})
    assert "doubtful links" not in section.html
    assert plots_of(section)["tracks"]["first_detection"] == first_detections


def test_users_text_stays_text_and_nothing_is_fetched(tracks, page_of):
    settings = {"lines": {AWKWARD: [[120, 0], [120, 300]]}}
    section = section_of(tracks, AWKWARD, settings)
    page = page_of(section, section, shaped=[AWKWARD + "?"], failures={AWKWARD: AWKWARD})
    assert page.count("<script") == page.count("</script") == 3
    assert AWKWARD in html.unescape(page)
    assert "no sequence has that name" in page
    assert not re.search(r"https?:|(src|href)=\"(?!data:|#)", page)


@pytest.mark.parametrize(
    "path", ["/home/jo smith/b.mp4", "C:\\Users\\jo\\b.mp4", "\\\\jo\\share\\b.mp4", "s3://jo/2026/b.mp4"]
)
def test_a_failure_names_the_file_without_its_folders(page_of, path):
    page = page_of(failures={"b": f"{path}: is cut off; copy {path} again; or add det/det.txt"})
    assert "failed: b.mp4: is cut off; copy b.mp4 again; or add det/det.txt</p>" in page


def test_labels_add_scores_and_switches(tracks, page_of):
    switches = pd.DataFrame({"frame": [12], "label_id": [77], "from_track": [1], "to_track": [2]})
    scored = page_of(section_of(tracks, scores={"HOTA": 61.27, "IDSW": 1}, switches=switches))
    assert "<dt>HOTA</dt><dd>61.3</dd>" in scored
    assert "<td>12<td>1.2 s<td>77" in scored
    assert "HOTA" not in page_of(section_of(tracks))


@pytest.mark.parametrize(("sequences", "shown", "most_bytes"), [(1, 10_000, 3e6), (300, 533, 50e6 / 300)])
def test_plots_of_many_tracks_keep_to_their_share_of_the_page(tracks, sequences, shown, most_bytes):
    track, age = np.divmod(np.arange(500_000), 50)
    many = tracks.iloc[np.ones(len(track), int)].assign(
        track_id=track + 1, frame=track + age, left=track % 600 + age, detection_id=np.arange(len(track))
    )
    section = section_of(many, sequences=sequences)
    assert len(plots_of(section)["tracks"]["track_id"]) == shown
    assert ("533 longest tracks" in section.html) == (sequences > 1)
    assert len(section.html) < most_bytes


def test_past_the_size_limit_sequences_keep_their_figures(tracks, page_of, monkeypatch):
    section = section_of(tracks, scores={"HOTA": 50.0})
    monkeypatch.setattr("tracklace.analysis.report.page.MAX_PAGE_BYTES", 1.5 * len(section.html))
    page = page_of(section, section, section)
    assert (page.count("<h2>Trajectories"), page.count("<dt>HOTA</dt><dd>50.0")) == (1, 3)


def test_the_page_lists_the_corrections_and_explains_its_scores(tracks, page_of):
    scores = evaluate(tracks, tracks.assign(counts=True, distractor=False)).scores()
    corrections = [Entry(range(1), AWKWARD, 3)]
    page = page_of(section_of(tracks, scores=scores, corrections=corrections, arena=((0, 0), (9, 0), (0, 9))))
    listed = re.search(r'<ol class="scroll corrections">(.*?)</ol>', page, re.S)[1]
    assert "arena" in listed and AWKWARD in html.unescape(listed) and AWKWARD not in listed
    assert set(scores) <= set(re.findall(r"<dt>(\w+)</dt><dd>[A-Z]", page))
    assert "Corrections" not in page_of(section_of(tracks))


def test_crops_of_many_tracks_take_few_frames(tmp_path, tracks, monkeypatch):
    track, age = np.divmod(np.arange(2000), 50)
    many = tracks.iloc[np.ones(len(track), int)].assign(track_id=track + 1, frame=5 * track + age)
    asked = []

    def read_frames(pixels, frames, indices):
        asked.append(indices)
        return ((index, np.zeros((360, 640, 3), np.uint8)) for index in indices)

    monkeypatch.setattr("tracklace.analysis.report.pictures.SNAPSHOTS.read", read_frames)
    strips = plots_of(section_of(many, settings={"doubtful_links": 0}, pixels=tmp_path))["strips"]
    assert len(strips) == 40 and all(shown["url"] for strip in strips.values() for shown in strip)
    assert len(asked) == 1 and len(asked[0]) <= 9


def test_in_a_browser_a_track_shows_its_crops(tmp_path, tracks, page_of, page):
    for frame in range(17):
        cv2.imwrite(tmp_path / f"{frame}.png", np.full((360, 640, 3), 10 * frame, np.uint8))
    page_of(section_of(tracks[:0], "empty"), section_of(tracks, AWKWARD, pixels=tmp_path))
    page.goto((tmp_path / "index.html").as_uri())
    page.get_by_role("button", name=AWKWARD).click()
    shown = page.locator("section:not([hidden])")
    shown.locator(".gallery button").last.click()
    assert AWKWARD in shown.locator(".facts").inner_text()
    assert shown.locator(".strip image").count() == 4 and shown.locator(".doubt image").count() == 22
    is_drawn = (
        "(plot) => plot.getContext('2d').getImageData(0, 0, plot.width, plot.height).data.some(Boolean)"
    )
    assert [plot.evaluate(is_drawn) for plot in shown.locator("canvas").all()] == [True] * 4


def test_speeds_under_a_microscope_keep_their_digits(tracks):
    square = [{"pixel": [300 * x, 300 * y], "metres": [3e-4 * x, 3e-4 * y]} for x in (0, 1) for y in (0, 1)]
    settings = {"lines": {"a": [[122, 0], [122, 300]]}, "reference_points": square, "speed_unit": "m/s"}
    section = section_of(tracks, settings=settings)
    assert section.html.count('<td class="n">0.000050') == 4
    assert plots_of(section)["tracks"]["metres_per_second"] == pytest.approx([5e-5] * 2)


def test_a_high_speed_clip_is_plotted_frame_by_frame(tracks):
    _, section = report_sequence("s", tracks, Frames.regular(17, 1000), Camera.still(17), ReportSettings())
    points = plots_of(section)["points"]
    assert points["x"][:11] == list(range(100, 151, 5))
    assert points["time"][:11] == pytest.approx(np.arange(11) / 1000)


def test_unix_times_are_plotted_from_the_first_frame(tracks):
    frames = Frames(1_746_086_000 + np.arange(17) / 10, np.ones(17, bool))
    tables, section = report_sequence(
        "s", tracks, frames, Camera.still(17), ReportSettings(), epoch=UNIX_EPOCH
    )
    assert plots_of(section)["tracks"]["end_time"] == [1, 1.6]
    assert tables["summary"]["start_time"][0] == 1_746_086_000


def test_a_certain_link_is_not_doubtful(tracks):
    tracks.loc[tracks["link_probability"] > 0.9, "link_probability"] = 0.996
    assert re.findall(r"p = ([\d.]+)", section_of(tracks).html) == ["0.50"]


def test_a_picture_of_unknown_size_holds_the_shapes(tracks):
    shapes = {"lines": {"a": [[120, -30], [120, 700]]}, "zones": {"b": [[0, 0], [900, 0], [900, 50]]}}
    _, section = report_sequence(
        "s", tracks, Frames.regular(17, 10), Camera.still(17), ReportSettings.parse(shapes)
    )
    assert plots_of(section)["picture"] == pytest.approx([-27, -57, 954, 784])


def test_one_frame_shows_no_rate_and_so_has_no_length(tracks):
    settings = ReportSettings.parse({"lines": {"a": [[120, 0], [120, 300]]}})
    tables, section = report_sequence("s", tracks[:1], Frames.regular(1, 5), Camera.still(1), settings)
    assert "seconds" not in section.totals
    assert {*tables["period"]["observed_seconds"], *tables["line_bins"]["observed_seconds"]} == {0}


def test_the_page_says_when_it_follows_the_bottom_edge(tracks):
    assert "bottom edge" in section_of(tracks).html
    assert "bottom edge" not in section_of(tracks, settings={"anchor": "centre"}).html
