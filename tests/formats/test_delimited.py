"""A file as people really save it reads as the clean one does."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tracklace import InputError
from tracklace.formats.corrections import read_rows

TABLE = (
    "frame,left,top,width,height,score,label\n1,1210.5,20,30,40.25,0.5,vélo\n2,1212,20,30,40.25,0.75,car\n"
)
MOT = "1,-1,1210.5,20,30,40.25,0.5,-1,-1,-1\n2,-1,1212,20,30,40.25,0.75,-1,-1,-1\n"


def each_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


WAYS = {
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs and decimal commas": lambda text: text.replace(",", "\t").replace(".", ","),
    "aligned with spaces": each_line(lambda line: "  " + line.replace(",", "   ") + " "),
    "spaces after commas": lambda text: text.replace(",", ", "),
    "quoted": each_line(lambda line: ",".join(f'"{field}"' for field in line.split(","))),
    "quoted decimal commas": lambda text: re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', text),
    "thousands commas": lambda text: re.sub(r"1(21[\d.]+)", r'"1,\1"', text),
    "thousands points": lambda text: text.replace(",", ";").replace(".", ",").replace("121", "1.21"),
    "typographic minus": lambda text: text.replace("-", "\N{MINUS SIGN}"),
    "full-width digits": lambda text: text.replace("0", "\N{FULLWIDTH DIGIT ZERO}"),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "no last newline": str.rstrip,
    "header case": lambda text: text.replace("frame,left", "FRAME,Left"),
    "blank rows": lambda text: "\n" + text.replace("\n", "\n\n,,,,,,\n \n"),
    "title rows": lambda text: "Frame times, run 3 of 2024-05-01,,,,,\n\n" + text,
    "separator hint": lambda text: "sep=;\n" + text.replace(",", ";"),
    "units row": lambda text: text.replace("label\n", "label\n-,px,px,px,px,-,-\n"),
    "comments": lambda text: "# from the detector\n" + text + "# done\n",
    "trailing commas": each_line(lambda line: line + ","),
}


@pytest.mark.parametrize("clean", [TABLE, MOT], ids=["table", "mot"])
@pytest.mark.parametrize("way", WAYS)
def test_saved_file_reads_as_the_clean_one(write, detections_in, clean, way):
    _, found = detections_in(write("saved.csv", WAYS[way](clean)))
    assert found[["left", "height", "score"]].to_numpy().tolist() == [
        [1210.5, 40.25, 0.5],
        [1212, 40.25, 0.75],
    ]
    assert found.astype(object).equals(detections_in(write("clean.csv", clean))[1].astype(object))


def test_decimal_commas_may_first_appear_far_down(write, detections_in):
    rows = "".join(f"{frame};10;20;30;40\n" for frame in range(6000))
    _, found = detections_in(write("late.csv", f"frame;x;y;w;h\n{rows}6000;10,5;20;30;40\n"))
    assert found["left"].iloc[-2:].tolist() == [10, 10.5]


def test_a_comma_that_may_be_either_mark_is_refused(write, detections_in):
    with pytest.raises(InputError, match="line 2: left is '1,210'; write a plain number"):
        detections_in(write("boxes.csv", "frame;x;y;w;h\n1;1,210;20;30;40\n"))


def test_a_label_in_a_legacy_encoding_is_refused(write, detections_in):
    with pytest.raises(InputError, match=r"line 2: .*save the file as UTF-8"):
        detections_in(write("boxes.csv", TABLE.encode("cp1252")))


SAMPLES = {
    "table.csv": TABLE,
    "mot.txt": MOT,
    "kitti.txt": "0 1 Car 0 0 -10 10 20 40 60 -1 -1 -1 -1 -1 -1 -10 0.5\n" * 2,
    "coco.json": '{"images":[{"id":4,"frame_id":0,"width":64,"height":48}],'
    '"categories":[{"id":1,"name":"a"}],'
    '"annotations":[{"id":1,"image_id":4,"category_id":1,"track_id":3,"score":0.5,"bbox":[1,2,3,4]}]}',
    "cvat.xml": '<annotations><track id="0" label="a">'
    '<box frame="0" outside="0" xtl="1" ytl="2" xbr="8" ybr="9"/>'
    '<box frame="3" outside="1" xtl="1" ytl="2" xbr="8" ybr="9"/></track></annotations>',
    "yolo/clip_1.txt": "0 0.5 0.5 0.25 0.25 0.5 1\n1 0.25 0.5 0.25 0.25 0.5 2\n",
}
DAMAGE = st.sampled_from(
    ["", "-", "9", "e9", "nan", "null", "[]", '"x"', ".", ",", ";", " ", '"', "\n", "\0", "é"]
)


@pytest.mark.parametrize("name", SAMPLES)
@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(at=st.floats(0, 1), length=st.sampled_from([0, 1, 2, 5, 1000]), damage=DAMAGE)
def test_damage_gives_a_valid_table_or_one_line(
    tmp_path_factory, detections_in, labels_in, name, at, length, damage
):
    text, path = SAMPLES[name], tmp_path_factory.getbasetemp() / "damaged" / name
    start = int(at * len(text))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text[:start] + damage + text[start + length :], encoding="utf-8")
    path = path.parent if "/" in name else path
    try:
        frames, found = detections_in(path, image_size=(64, 48))
        assert found["frame"].between(frames.first, frames.first + len(frames) - 1).all()
        assert found[["left", "top", "width", "height"]].abs().lt(1e9).all(axis=None)
        assert found[["width", "height"]].gt(0).all(axis=None)
        assert labels_in(path, image_size=(64, 48))["label"].notna().all()
    except InputError as error:
        assert str(error).startswith(str(path))
        assert "\n" not in str(error)


def test_a_corrected_class_is_spelt_as_a_detected_one_would_be(write):
    [row] = read_rows(write("fix.csv", "source_id,target_id,action,label\n0,,label,ve\u0301lo\xa0 cargo\n"))
    assert row.label == "vélo cargo"
