from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from upath import UPath

import tracklace
from tracklace import InputError, formats
from tracklace.formats.discovery import discover, discover_labels
from tracklace.formats.kinds import image_files
from tracklace.settings.reading import ReadSettings

MOT = "1,1,10,20,30,40,1,1,1\n"
YOLO = "0 0.5 0.5 0.2 0.2\n"
WARPS = "0 1 0 0 0 1 0\n"
ROLES = ("pixels", "detections", "labels", "warps", "embeddings")


@pytest.fixture
def found(tmp_path):
    """Each sequence's files, relative to `tmp_path`."""

    def found(*inputs):
        sources = discover([tmp_path / each for each in inputs])
        files = {source.name: [getattr(source, role) for role in ROLES] for source in sources}
        assert len(files) == len(sources)
        return {
            name: [path.relative_to(tmp_path).as_posix() for path in paths if path]
            for name, paths in files.items()
        }

    return found


def test_a_project_folder_with_every_kind_of_input_and_strays(write, found):
    for name in ("a.MP4", "frames/2.jpg", "frames/10.jpg", "mot/img1/1.jpg", "plain/video.mp4", "cover.jpg"):
        write(f"data/{name}")
    for name in ("b.v2.csv", "mot/det/det.txt", "mot/gt/gt.txt", ".hidden.csv", "~$b.csv", "out/mot/a.txt"):
        write(f"data/{name}", MOT)
    write("data/out/.tracklace/lock")
    write("data/yolo/clip_1.txt", YOLO)
    write("data/README.txt", "Filmed in May.\n")
    write("data/frames/notes.txt", "Filmed in May.\n")
    write("data/meta.json", '{"camera": 3}')
    write("data/a.MP4.dvc", "outs:\n")
    assert found("data") == {
        "a": ["data/a.MP4"],
        "b.v2": ["data/b.v2.csv"],
        "frames": ["data/frames"],
        "mot": ["data/mot/img1", "data/mot/det/det.txt", "data/mot/gt/gt.txt"],
        "plain": ["data/plain/video.mp4"],
        "yolo": ["data/yolo"],
    }


@pytest.mark.parametrize("inputs", [["."], ["cam1.mp4"], ["cam1.det.csv"], ["cam1.mp4", "cam1.det.csv", "."]])
def test_files_named_after_a_video_belong_to_it(write, found, inputs):
    files = {"cam1.mp4": "", "cam1.det.csv": MOT, "cam1.gt.txt": MOT, "cam1.gmc.txt": WARPS, "cam1.npy": ""}
    for name, content in files.items():
        write(name, content)
    assert found(*inputs) == {"cam1": list(files)}


def test_a_plain_namesake_is_paired_only_when_it_is_an_input_too(write, found):
    write("clip.mp4")
    write("clip.csv", MOT)
    assert found(".") == found("clip.csv", "clip.mp4") == {"clip": ["clip.mp4", "clip.csv"]}
    assert found("clip.mp4") == {"clip": ["clip.mp4"]}


def test_yolo_labels_find_their_pixels(write, found):
    for name in ("run/v.avi", "set/images/1.png", "side/1.png", "clip.mp4"):
        write(name)
    for name in ("run/labels/v_1.txt", "set/labels/1.txt", "side/1.txt", "clip.det/1.txt"):
        write(name, YOLO)
    assert found(".") == {
        "clip": ["clip.mp4", "clip.det"],
        "run": ["run/v.avi", "run/labels"],
        "set": ["set/images", "set/labels"],
        "side": ["side", "side"],
    }


def test_a_lone_file_in_a_sequence_folder_is_its_detections(write, found):
    for name, content in {"seqinfo.ini": "", "points.csv": "frame,x,y\n0,1,2\n", "gmc.txt": WARPS}.items():
        write(f"dish/{name}", content)
    assert found(".") == {"dish": ["dish/points.csv", "dish/gmc.txt"]}


def test_thumbnails_do_not_hide_a_video(write, found):
    for name in ("clip.mp4", "shot1.png", "shot2.png"):
        write(name)
    assert found(".") == {"clip": ["clip.mp4"]}


def test_images_come_in_natural_order_without_strays(write, tmp_path):
    for name in ("10.jpg", "2.jpg", "._2.jpg", "cover.jpg", "Thumbs.db"):
        write(name)
    assert [path.name for path in image_files(tmp_path)] == ["2.jpg", "10.jpg"]


@pytest.mark.parametrize(
    "stems",
    [
        "0 0.05 0.25 0.5 0.75",
        "t0.5s t1.0s t1.25s t1.5s t10.0s",
        "0.50 0.75 1.00 10.25",
        "img.1 img.2 img.10 img.11",
        "cam-1 cam-2 cam-10",
        "1.2.9 1.2.11 1.11.1",
        "cam1.1 cam1.9 cam1.10 cam1.11",
    ],
)
def test_decimals_in_names_are_told_from_counters(write, tmp_path, stems):
    files = [write(f"{stem}.png") for stem in stems.split()]
    assert image_files(tmp_path) == files


def test_namesakes_get_the_same_distinct_names_in_any_order(write, found):
    inputs = ["north/clip.csv", "south/Clip.csv", "west/clip.csv", "west/clip.txt"]
    for name in inputs:
        write(name, MOT)
    names = ["north-clip", "south-Clip", "clip-csv", "clip-txt"]
    for order in permutations(inputs):
        assert found(*order) == {name: [path] for name, path in zip(names, inputs, strict=True)}


def test_a_new_name_never_takes_another_inputs_own(write, found):
    for name in ("a/x.csv", "b/x.csv", "a-x.csv"):
        write(name, MOT)
    assert found(".")["a-x"] == ["a-x.csv"]
    assert len(found(".")) == 3


def test_an_unreadable_sequence_fails_alone(write, tmp_path):
    write("bad/seqinfo.ini", "[Sequence]\nframeRate=fast\n")
    write("good/det/det.txt", MOT)
    bad, good = discover([tmp_path])
    assert len(formats.load_detections(good, ReadSettings())[1]) == 1
    with pytest.raises(InputError, match=r"seqinfo\.ini: frameRate is 'fast'"):
        formats.load_detections(bad, ReadSettings())


@pytest.mark.parametrize(("name", "problem"), [("absent.mp4", "no such file"), (".", "holds no video")])
def test_an_input_with_nothing_in_it_is_refused(found, name, problem):
    with pytest.raises(InputError, match=problem):
        found(name)


def test_the_current_folder_goes_by_its_real_name(write, monkeypatch):
    monkeypatch.chdir(write("street/det/det.txt", MOT).parents[1])
    assert [source.name for source in discover([Path()])] == ["street"]


def test_lone_files_serve_as_labels_but_a_folders_detections_do_not(write, tmp_path):
    path = write("labels/0001.txt", MOT)
    write("street/det/det.txt", MOT)
    assert [(source.labels, source.detections) for source in discover_labels([tmp_path])] == [(path, None)]


def test_a_remote_folder(tmp_path):
    root = UPath(f"memory://{tmp_path.name}")
    for name in ("street/det/det.txt", "clip.csv"):
        (root / name).write_text(MOT)
    assert [source.detections for source in discover([root])] == [
        root / "clip.csv",
        root / "street/det/det.txt",
    ]


def test_an_output_folder_gives_its_inputs_and_never_its_results(write, found):
    for name in (".tracklace/exports/clip.json", "mot/clip.txt", "tracks/clip.parquet", "videos/clip.mp4"):
        write(f"data/work/{name}", MOT)
    with pytest.raises(InputError, match="work: is an output folder"):
        found("data/work")
    for name in ("clip.txt", "videos/street.mp4", "frames/1.jpg"):
        write(f"data/work/{name}", MOT)
    assert list(found("data")) == list(found("data/work")) == ["clip", "frames", "street"]


@pytest.mark.parametrize("link", ["drive", "clip.csv", "street/det", "street/det/det.txt", "street.gt.txt"])
def test_a_dangling_link_is_a_fault(write, tmp_path, link):
    write("street/gt/gt.txt" if link != "street.gt.txt" else "street.txt", MOT)
    (tmp_path / link).parent.mkdir(exist_ok=True)
    (tmp_path / link).symlink_to(tmp_path / "unmounted")
    with pytest.raises(InputError, match=f"{link}: (is a link to|cannot be read)"):
        for source in discover([tmp_path]):
            source.check()
            formats.load_labels(source, ReadSettings())
            formats.load_detections(source, ReadSettings())


def test_folders_are_searched_to_any_depth_but_not_in_circles(write, found, tmp_path):
    write("a/b/c/d/e/f/g/h/clip.csv", MOT)
    (tmp_path / "a/b/back").symlink_to(tmp_path / "a")
    assert list(found("a")) == ["clip"]


def test_a_file_that_could_be_an_input_is_not_skipped_in_silence(write, found, caplog):
    for name, content in {
        "a.csv": MOT,
        "b.dav": "",
        "c.csv": "wann,wo\nheute,hier\n",
        "README.md": "",
    }.items():
        write(name, content)
    assert list(found(".")) == ["a"]
    assert "skipped b.dav, c.csv, as" in caplog.text


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_each_camera_of_a_table_is_a_sequence(write, tmp_path, suffix):
    table = pd.DataFrame({"frame": 0, "camera_id": [2, 1, 2], "x": [10, 20, 30], "y": 0})
    path = write(f"hall.{suffix}", getattr(table, f"to_{suffix}")())
    np.save(tmp_path / "hall.npy", [[10], [20], [30]])
    seen = {}
    for source in discover([path]):
        points = formats.load_detections(source, ReadSettings())[1]
        seen[source.name] = points["x"].tolist()
        assert formats.load_embeddings(source, points).vector.ravel().tolist() == seen[source.name]
    assert seen == {"hall-1": [20], "hall-2": [10, 30]}


@pytest.mark.parametrize(("sequences", "names"), [("aaaa", ["all"]), ("aabb", ["all-a", "all-b"])])
def test_a_camera_that_filled_rows_lack_splits_nothing(write, found, sequences, names):
    cameras = [sequences[0], None, sequences[2], None]
    write(
        "all.csv",
        pd.DataFrame({"sequence": list(sequences), "camera": cameras, "frame": 0, "x": 1, "y": 2}).to_csv(),
    )
    assert list(found("all.csv")) == names


def test_a_lone_numbered_image_with_another_kind_of_name_is_no_frame(write, tmp_path):
    frames = [f"cam2_{number}.jpg" for number in (1, 2, 10, 11)]
    for name in (*frames, "cam2_2 (copy).jpg", "Screenshot 2024-05-01.png"):
        write(f"run/{name}")
    assert [image.name for image in image_files(tmp_path / "run")] == frames
    hashed = ["a1f3.jpg", "b22c.jpg", "c9.jpg"]
    files = [write(f"hashed/{name}") for name in hashed]
    assert image_files(tmp_path / "hashed") == files


def views(*pairs):
    """A table with one point for each video and camera, whose x is their two digits."""
    return "video,camera,frame,id,x,y\n" + "".join(f"{v},{c},0,1,{v}{c},0\n" for v, c in pairs)


@pytest.mark.parametrize(
    ("detected", "labelled", "expected"),
    [
        (["11", "21"], ["21"], {"hall-2": 21}),
        (["11", "12"], ["12"], {"hall-2": 12}),
        (["11", "21"], ["21", "31"], {"hall-2": 21}),
        (["11", "12", "21"], ["11", "12"], {"hall-1-1": 11, "hall-1-2": 12}),
    ],
)
def test_a_part_that_the_labels_lack_is_unlabelled(write, detected, labelled, expected):
    write("hall.gt.csv", views(*labelled))
    sources = [each for each in discover([write("hall.csv", views(*detected))]) if each.labels]
    assert {each.name: formats.load_labels(each, ReadSettings())["x"].item() for each in sources} == expected


def test_labels_that_name_no_part_are_not_used_for_each(write, caplog):
    write("hall.gt.txt", "1,1,10,20,30,40,1,1,1\n")
    assert [each.labels for each in discover([write("hall.csv", views("11", "21"))])] == [None, None]
    assert "hall.gt.txt: is not used, as it names none of 1, 2" in caplog.text


@pytest.mark.parametrize(("suffix", "name"), [("csv", "clip"), ("json", "clip"), ("xml", "task-0")])
def test_a_files_only_video_does_not_pass_for_another(tmp_path, random_tracks, suffix, name):
    tracklace.write(random_tracks(0), path := tmp_path / f"clip.{suffix}")
    assert len(tracklace.read(path, sequence=name))
    with pytest.raises(InputError, match=f"has no .* yard, only {name}"):
        tracklace.read(path, sequence="yard")


def test_a_class_that_one_camera_lacks_is_said_of_that_camera(write, caplog):
    path = write("hall.csv", "camera,frame,x,y,label\nnorth,0,1,2,car\nsouth,0,1,2,person\n")
    for source in discover([path]):
        formats.load_detections(source, ReadSettings(fps=25, classes=("car",)))
    assert caplog.messages == [f"{path} (south): has no car, only person"]
