import numpy as np
import pytest

from tracklace.errors import InputError
from tracklace.formats.corrections import MAX_BYTES, check_sequences, corrections_text, history, read_rows
from tracklace.solver.corrections import Corrections, listed_detections, track_corrections

HEADER = "sequence,source_id,target_id,action\n"
BOXED = "source_id,target_id,action,Source Box,target_box\n"


@pytest.fixture
def read(sketch, tmp_path):
    """Reads a file for a scene whose ids 0-9 and 10-19 are two tracks over frames 0-9."""
    sketch.track("a", range(10), 0)
    sketch.track("b", range(10), 100)
    scene = sketch.scene()

    def read(text, encoding="utf-8"):
        (tmp_path / "fix.csv").write_bytes(text.encode(encoding))
        found = Corrections.read(tmp_path / "fix.csv", scene)
        return [scene.detection_id[group].tolist() for group in found.groups], scene.detection_id[
            found.forbidden
        ].tolist()

    return read


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (HEADER + "walk,1,12,link\nother,99,98,link\nwalk,3,4,forbid\n", "utf-8"),
        ("source_id,target_id,action\n12,1,link\n1,12,link\n3,4,forbid", "utf-8"),
        (
            "sequence, source_id, target_id, action\n walk , 1, 12, link \n , , , \nwalk, 3, 4, forbid\n",
            "utf-8",
        ),
        (
            "Fixes\r\nSequence;Source ID;Target ID;Action\r\nwalk;1,0;12;LINK\r\n;;;\r\n\r\n;3;4;Forbid\r\n",
            "utf-8-sig",
        ),
        ("action\ttarget_id\tsource_id\tnote\nlink\t12.0\t1\tcafé\n# sure\nforbid\t4\t3\t\n", "utf-16"),
        (
            'sequence,"source_id",target_id,action,note\r"\'walk",1,12,"link","é, no"\rwalk,3,4,forbid,\r',
            "cp1252",
        ),
        (HEADER + "walk,1,12,link\n" + HEADER + "walk,3,4,forbid\n", "utf-8"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(read, text, encoding):
    assert read(text, encoding) == ([[1, 12]], [[3, 4]])


@pytest.mark.parametrize("text", ["", HEADER, HEADER.strip(), HEADER + "other,1,2,link"])
def test_a_file_may_have_nothing_to_say(read, text):
    assert read(text) == ([], [])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (",1,77,link", "line 2: walk has no detection 77"),
        (",1,11,link", "line 2: detections 1 and 11 are both in frame 1"),
        (",1,11,delete", "line 2: detections 1 and 11 are both in frame 1"),
        (",1,5,link\n\n,5,11,link", "line 4: detections 1 and 11 are both in frame 1, yet"),
        (",1,3,forbid\n,1,2,link\n,2,3,link", "line 2: detections 1 and 3 are forbidden here but linked"),
        (",1,2,merge", "line 2: action is 'merge'"),
        (",1,,label", "line 2: names no class"),
        (",1.5,2,link", "line 2: source_id is '1.5'"),
        (",1,,link", "line 2: target_id is ''"),
        (",1,2", "line 2: 3 fields in place of 4"),
    ],
)
def test_a_bad_row_is_refused_in_one_line(read, rows, message):
    with pytest.raises(InputError, match=rf"^.*fix\.csv.*{message}.*; .*$"):
        read(HEADER + rows)


@pytest.mark.parametrize("box", ["1 0 50 20 40", "1 0.9 50 20.5 40"])
def test_a_row_with_boxes_means_them_whatever_its_ids(read, box):
    assert read(f"{BOXED}77,3,link,{box},2 100 50 20 40") == ([[1, 12]], [])


@pytest.mark.parametrize(
    ("box", "message"),
    [
        ("1 2 50 20 40", r"no longer has the box at \(2, 50\) in frame 1"),
        ("1 0 50", "source_box is '1 0 50'"),
    ],
)
def test_a_box_that_is_not_there_is_refused(read, box, message):
    with pytest.raises(InputError, match=f"line 2: .*{message}"):
        read(f"{BOXED}1,12,link,{box},2 100 50 20 40")


def test_a_huge_file_is_refused(tmp_path):
    with (tmp_path / "fix.csv").open("w") as file:
        file.write(HEADER * 2000)
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(InputError, match="over the limit"):
        read_rows(tmp_path / "fix.csv")


def test_a_long_tracks_boxes_outlast_a_file_and_new_ids(sketch, tmp_path):
    sketch.track("a", range(900), -0.00001, speed=0.1)
    scene = sketch.scene()
    (file := tmp_path / "fix.csv").write_text(
        corrections_text(track_corrections(scene, "delete", np.arange(900)))
    )
    del sketch.boxes["a5"]
    scene = sketch.scene()
    assert {box for row in read_rows(file) for box in listed_detections(row, scene)} == set(range(899))
    file.write_text(file.read_text().replace(" / ", " /", 1))
    with pytest.raises(InputError, match="line 2: track_boxes"):
        read_rows(file)


def test_a_file_needs_a_header(read):
    with pytest.raises(InputError, match="no header"):
        read("1,2,link")


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(InputError, match="cannot be read"):
        check_sequences(tmp_path / "absent.csv", ["walk"])


@pytest.mark.parametrize(("sequence", "message"), [("wlak", "no sequence 'wlak'"), ("", "there are several")])
def test_each_row_must_reach_one_sequence(tmp_path, sequence, message):
    (tmp_path / "fix.csv").write_text(f"{HEADER}walk,1,2,link\n{sequence},1,2,link")
    with pytest.raises(InputError, match=f"line 3: .*{message}"):
        check_sequences(tmp_path / "fix.csv", ["walk", "run"])


def test_the_history_tells_a_stretch_from_a_track(tmp_path):
    (path := tmp_path / "fix.csv").write_text(HEADER + ",3,3,delete\n,4,7,keep")
    assert [entry.text for entry in history(read_rows(path))] == [
        "Deleted the track of detection 3",
        "Kept the boxes from detection 4 to 7",
    ]
