import pytest

from tracklace import InputError


def document(*keyframes):
    boxes = "".join(
        f'<box frame="{frame}" outside="{outside}" xtl="{left}" ytl="0" xbr="{left + 5}" ybr="9"/>'
        for frame, left, outside in keyframes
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
