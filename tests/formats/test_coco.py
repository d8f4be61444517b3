import json

import numpy as np
import pytest

from tracklace import InputError, formats
from tracklace.formats import coco
from tracklace.formats.discovery import discover
from tracklace.schema import BOX
from tracklace.settings.reading import ReadSettings


def document(images, **annotation):
    """One box on each image, whose left edge is the image's place in the list."""
    images = [{"id": 90 - 7 * n, "width": 64, "height": 48} | image for n, image in enumerate(images)]
    annotations = [
        {"id": n + 1, "image_id": image["id"], "category_id": 3, "bbox": [n, 2, 3, 4]} | annotation
        for n, image in enumerate(images)
    ]
    return {"images": images, "annotations": annotations, "categories": [{"id": 3, "name": "car"}]}


@pytest.mark.parametrize(("base", "id_key"), [(0, "instance_id"), (1, "track_id")])
def test_frames_come_from_frame_id_in_either_dialect(write, labels_in, base, id_key):
    content = document([{"frame_id": base + frame} for frame in (3, 0, 1)], **{id_key: 8})
    labels = labels_in(write("clip.json", json.dumps(content)))
    assert labels["frame"].tolist() == [3, 0, 1]
    assert labels.loc[0, ["track_id", "label", *BOX]].tolist() == [8, "car", 0, 2, 3, 4]


@pytest.mark.parametrize(
    ("names", "frame"),
    [
        (["img/10.jpg", "img/1.jpg", "img/2.jpg"], [9, 0, 1]),
        (["f_0003_jpg.rf.9a1.jpg", "f_0000_jpg.rf.77b.jpg"], [3, 0]),
        (["20240501120002.png", "20240501115959.png"], [1, 0]),
    ],
)
def test_plain_coco_goes_by_file_name(write, detections_in, names, frame):
    frames, found = detections_in(
        write("a.json", json.dumps(document([{"file_name": name} for name in names])))
    )
    assert found["frame"].tolist() == frame
    assert frames.size == (64, 48)


def test_bare_results_name_the_setting_that_settles_their_frames(write, detections_in):
    path = write(
        "results.json", json.dumps([{"image_id": 5, "category_id": 1, "bbox": [1, 2, 3, 4], "score": 0.5}])
    )
    with pytest.raises(InputError, match="image_ids_are_frames"):
        detections_in(path)
    _, found = detections_in(path, image_ids_are_frames=True, first_frame=1)
    assert found.to_numpy().tolist() == [[0, 4, 1, 2, 3, 4, 0.5, "1"]]


def test_a_crowd_is_a_region_to_ignore(write, labels_in, detections_in):
    content = document([{"frame_id": 0}, {"frame_id": 1}], track_id=1)
    content["annotations"][1]["iscrowd"] = 1
    path = write("clip.json", json.dumps(content))
    assert labels_in(path)[["label", "counts"]].to_numpy().tolist() == [["car", True], ["DontCare", False]]
    assert len(detections_in(path)[1]) == 1


def test_each_video_of_a_file_is_a_sequence(write):
    content = document([{"frame_id": 0, "video_id": video} for video in (1, 2)])
    content["videos"] = [{"id": 1, "name": "../north"}, {"id": 2, "file_name": "south"}]
    sources = discover([write("all.json", json.dumps(content))])
    found = {
        source.name: formats.load_detections(source, ReadSettings())[1]["left"].tolist() for source in sources
    }
    assert found == {"_._north": [0], "south": [1]}


def test_no_video_is_lost_to_another_of_its_name(write):
    content = document([{"frame_id": 0, "video_id": video} for video in range(3)])
    content["videos"] = [{"id": video, "name": name} for video, name in enumerate(["gate-2", "gate", "gate"])]
    sources = discover([write("all.json", json.dumps(content))])
    found = [formats.load_detections(source, ReadSettings())[1]["left"].tolist() for source in sources]
    assert sorted(found) == [[0], [1], [2]]


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"bbox": [1, 2, 3]}, "annotation 1: bbox is not four numbers"),
        ({"bbox": [1, None, 3, 4]}, "annotation 1: top is missing"),
        ({"image_id": 1234}, "annotation 1: its image_id is not among the images"),
    ],
)
def test_a_bad_annotation_is_named(write, detections_in, change, problem):
    with pytest.raises(InputError, match=problem):
        detections_in(write("clip.json", json.dumps(document([{"frame_id": 0}], **change))))


def test_a_file_over_the_limit_is_refused_unread(write, detections_in, monkeypatch):
    monkeypatch.setattr(coco.document, "MAX_BYTES", 10)
    with pytest.raises(InputError, match="convert it to CSV or Parquet"):
        detections_in(write("clip.json", "{" * 11))


def two_videos():
    content = document([{"frame_id": 0, "video_id": video} for video in (1, 2)])
    return content | {"videos": [{"id": 1, "name": "north"}, {"id": 2, "name": "south"}]}


def lefts(path):
    return [formats.load_detections(each, ReadSettings())[1]["left"].tolist() for each in discover([path])]


def test_a_file_of_several_videos_is_read_again_once_it_changes(write):
    content = two_videos()
    assert lefts(write("all.json", json.dumps(content))) == [[0], [1]]
    content["annotations"][1]["bbox"][0] = 77
    assert lefts(write("all.json", json.dumps(content))) == [[0], [77]]


def test_videos_whose_images_share_ids_are_not_mixed(write):
    content = two_videos()
    content["images"][1]["id"] = content["annotations"][1]["image_id"] = 90
    with pytest.raises(InputError, match="2 images have the id 90"):
        lefts(write("all.json", json.dumps(content)))


def test_an_image_of_no_video_is_not_dropped(write):
    content = two_videos()
    content["images"].append({"id": 5, "frame_id": 1})
    with pytest.raises(InputError, match="image 5: has no video_id"):
        lefts(write("all.json", json.dumps(content)))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "change",
    [
        {"area": float("nan"), "visibility": float("nan"), "depth": float("-inf")},
        {"bbox": ["0", "2", "3", "4"], "score": "0.5"},
        {"bbox": [[0, 2, 3, 4]]},
        {"iscrowd": False, "ignore": None, "track_id": "car-1"},
        {"segmentation": [[1, 2, 3]], "attributes": {"bbox": "}, {"}},
    ],
)
def test_what_other_programs_write_reads_as_the_plain_file(write, detections_in, change, encoding):
    content = document([{"frame_id": 0}], **{"score": 0.5} | change)
    _, found = detections_in(write("clip.json", json.dumps(content, indent=1).encode(encoding)))
    assert found.iloc[:, :8].to_numpy().tolist() == [[0, 0, 0, 2, 3, 4, 0.5, "car"]]


@pytest.mark.parametrize(
    "image",
    [
        {"frame_id": "000001"},
        {"frame_id": 0, "file_name": 7},
        {"frame_id": 0, "width": "", "height": ""},
        {"frame_id": 0, "file_name": "caf\udce9 \U0001f41d.jpg"},
    ],
)
def test_loosely_typed_listings_are_read(write, detections_in, image):
    content = document([image | {"video_id": 1}]) | {"videos": [{"id": 1, "fps": ""}]}
    assert detections_in(write("clip.json", json.dumps(content)))[1]["frame"].tolist() == [0]


@pytest.mark.parametrize("bbox", [["?", 2, 3, 4], "wide", [[1, 2], 2, 3, 4]])
def test_a_bad_box_fails_only_its_own_video(write, bbox):
    content = two_videos()
    content["annotations"][1]["bbox"] = bbox
    north, south = discover([write("all.json", json.dumps(content))])
    assert len(formats.load_detections(north, ReadSettings())[1]) == 1
    with pytest.raises(InputError, match="annotation 2"):
        formats.load_detections(south, ReadSettings())


def test_ids_may_be_text_also_where_embeddings_are_counted(write, detections_in, tmp_path):
    content = document([{"id": name, "frame_id": frame} for frame, name in enumerate("ab")])
    content["annotations"][0]["bbox"][2] = 0
    path = write("clip.json", json.dumps(content))
    np.save(tmp_path / "clip.npy", [[1.0], [2.0]])
    embeddings = formats.load_embeddings(discover([path])[0], detections_in(path)[1])
    assert (embeddings.detection_id.tolist(), embeddings.vector.tolist()) == ([1], [[2]])


def test_batches_keep_their_rows(write, labels_in, monkeypatch):
    monkeypatch.setattr(coco.document, "_BATCH", 2)
    content = document([{"frame_id": frame} for frame in range(5)], track_id=1)
    content["annotations"][3]["ignore"] = 1
    labels = labels_in(write("clip.json", json.dumps(content)))
    assert labels["left"].tolist() == labels["frame"].tolist() == [0, 1, 2, 3, 4]
    assert labels["counts"].tolist() == [True, True, True, False, True]
    content["annotations"][3]["bbox"] = "wide"
    with pytest.raises(InputError, match="annotation 4: bbox is not four numbers"):
        labels_in(write("clip.json", json.dumps(content)))


@pytest.mark.parametrize("text", ['{"images": [],\n\n"annotations": [', '{"images": [],\n\n"a": x,\n"b": 1}'])
def test_broken_json_is_refused_by_line(write, detections_in, text):
    with pytest.raises(InputError, match="line 3: the JSON is broken or cut off"):
        detections_in(write("clip.json", text))


def test_cvats_export_has_its_ids_among_the_attributes_and_counts_from_zero(write, labels_in):
    images = [{"file_name": f"frame_{frame:06}.png"} for frame in (10, 11)]
    labels = labels_in(
        write("a.json", json.dumps(document(images, attributes={"occluded": False, "track_id": 0})))
    )
    assert labels[["frame", "track_id"]].to_numpy().tolist() == [[10, 0], [11, 0]]


@pytest.mark.parametrize("key", ["track_id", "instance_id"])
def test_track_ids_may_be_names(write, key):
    names = ["person_1", "person_2", None, "person_1"]
    document = {
        "images": [{"id": n, "frame_id": n} for n in range(4)],
        "annotations": [{"image_id": n, "bbox": [1, 2, 3, 4], key: name} for n, name in enumerate(names)],
    }
    tracks = formats.read_results(write("a.json", json.dumps(document)))
    assert tracks[["frame", "track_id"]].to_numpy().tolist() == [[0, 1], [1, 2], [3, 1]]


def test_boxes_in_fractions_are_scaled_to_their_images(write, detections_in):
    images = [{"id": 1, "frame_id": 0, "width": 200, "height": 100}]
    content = {"images": images, "annotations": [{"image_id": 1, "bbox": [0.5, 0.25, 0.25, 0.5]}]}
    assert detections_in(write("a.json", json.dumps(content)))[1][BOX].to_numpy().tolist() == [
        [100, 25, 50, 50]
    ]
