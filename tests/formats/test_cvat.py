import pytest

from tracklace import InputError, formats
from tracklace.formats.discovery import discover_labels
from tracklace.formats.scope import labelled_frames
from tracklace.schema import BOX
from tracklace.settings.reading import ReadSettings


def document(*listed):
    boxes = "".join(
        f'<box frame="{frame}" outside="{outside}" xtl="{left}" ytl="0" xbr="{left + 5}" ybr="9"/>'
        for frame, left, outside in listed
    )
    meta = "<meta><task><stop_frame>9</stop_frame></task></meta>"
    return f'<annotations>{meta}<track id="4" label="bee">{boxes}</track></annotations>'


def test_keyframes_are_interpolated_and_outside_runs_skipped(write, labels_in):
    labels = labels_in(write("a.xml", document((0, 0, 0), (2, 20, 0), (4, 60, 1), (8, 80, 0))))
    assert dict(zip(labels["frame"], labels["left"], strict=True)) == {
        0: 0,
        1: 10,
        2: 20,
        3: 40,
        8: 80,
        9: 80,
    }
    assert labels[["track_id", "label", "width"]].drop_duplicates().to_numpy().tolist() == [[4, "bee", 5]]


def test_boxes_on_single_images_are_detections(write, detections_in):
    box = '<box label="bee" xtl="1" ytl="2" xbr="4" ybr="6"/>'
    path = write(
        "a.xml", f'<annotations><image id="0">{box}</image><image id="3">{box}</image></annotations>'
    )
    assert detections_in(path)[1]["frame"].tolist() == [0, 3]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (document((0, 0, 0))[:-20], "line 1: the XML is broken or cut off"),
        (document((0, 0, 0)).replace('ytl="0"', ""), "track 4, frame 0: a box needs numbers"),
        (document((0, 0, 0), (10**12, 0, 0)), "interpolation would make"),
        ("<annotation><object/></annotation>", "export it as CVAT for video"),
    ],
)
def test_a_bad_file_is_refused(write, labels_in, text, problem):
    with pytest.raises(InputError, match=problem):
        labels_in(write("a.xml", text))


def as_cvat_writes(frame, left, ending=">\n</box>"):
    return (
        f'<box frame="{frame}" keyframe="1" outside="0" occluded="0" '
        f'xtl="{left}" ytl="0.50" xbr="90.00" ybr="9.00" z_order="0"{ending}\n'
    )


def track_of(*boxes):
    return f'<annotations>\n<track id="4" label="bee">\n{"".join(boxes)}</track>\n</annotations>'


def test_boxes_are_read_however_they_are_spelled(write, labels_in):
    text = track_of(
        as_cvat_writes(0, "-1.25"),
        as_cvat_writes(1, "2", "/>"),
        f"<!-- {as_cvat_writes(2, '80')} -->",
        as_cvat_writes(3, "4e0"),
        as_cvat_writes(4, "05"),
        as_cvat_writes(5, "6", '><attribute name="age">7</attribute></box>'),
        as_cvat_writes(6, "7.00"),
    )
    labels = labels_in(write("a.xml", text))
    assert labels["frame"].tolist() == list(range(7))
    assert labels["left"].tolist() == [-1.25, 2, 3, 4, 5, 6, 7]
    assert labels[["top", "height"]].drop_duplicates().to_numpy().tolist() == [[0.5, 8.5]]


def test_a_fault_is_named_by_its_line(write, labels_in):
    with pytest.raises(InputError, match="line 7: the XML is broken"):
        labels_in(write("a.xml", track_of(as_cvat_writes(0, 1), as_cvat_writes(1, 1), "<<\n")))


def test_two_boxes_of_a_track_on_one_frame_are_not_taken_for_one(write, labels_in, detections_in):
    path = write("a.xml", track_of(as_cvat_writes(0, 1), as_cvat_writes(0, 50)))
    assert detections_in(path)[1]["left"].tolist() == [1, 50]
    with pytest.raises(InputError, match="track 4, frame 0: id 4 has a second box"):
        labels_in(path)


@pytest.mark.parametrize("encoding", ["shift_jis", "no-such"])
def test_an_encoding_that_xml_parsers_lack_is_refused(write, labels_in, encoding):
    with pytest.raises(InputError, match="declare it as UTF-8"):
        labels_in(write("a.xml", f'<?xml version="1.0" encoding="{encoding}"?><annotations/>'))


def task(number, start, stop, step=1):
    frames = f"<start_frame>{start}</start_frame><stop_frame>{stop}</stop_frame>"
    frames += f"<frame_filter>step={step}</frame_filter>"
    return f"<task><id>{number}</id><name>t{number}</name>{frames}</task>"


def test_each_task_of_a_project_is_a_sequence_with_its_own_frames(write):
    tracks = "".join(
        f'<track id="{number}" label="bee" task_id="{number}">{as_cvat_writes(frame, number)}</track>'
        for number, frame in ((1, 8), (2, 10))
    )
    meta = f"<meta><project><tasks>{task(1, 0, 8, 2)}{task(2, 0, 1)}</tasks></project></meta>"
    sources = discover_labels([write("a.xml", f"<annotations>{meta}{tracks}</annotations>")])
    labels = {source.name: formats.load_labels(source, ReadSettings()) for source in sources}
    assert {name: each[["frame", "left"]].to_numpy().tolist() for name, each in labels.items()} == {
        "t1": [[8, 1]],
        "t2": [[0, 2], [1, 2]],
    }
    assert labelled_frames(labels["t1"]).tolist() == [0, 2, 4, 6, 8]


@pytest.mark.parametrize(
    "shape",
    [
        '<box frame="0" xtl="0" ytl="10" xbr="40" ybr="30" rotation="90"/>',
        '<polygon frame="0" points="10,0;30,5;20,40"/>',
    ],
)
def test_a_turned_box_or_a_polygon_gives_the_box_around_it(write, labels_in, shape):
    labels = labels_in(write("a.xml", track_of(shape)))
    assert labels.loc[0, BOX].tolist() == pytest.approx([10, 0, 20, 40], abs=1e-6)
