from tracklace import formats
from tracklace.schema import BOX

ROWS = [(-1, "DontCare", -1, -1), (1, "Car", 0, 2), (2, "Car", 1, 0), (3, "Car", 0, 3), (4, "Van", 0, 0)]
TEXT = "".join(
    f"0 {track} {kind} {truncated} {occluded} -10 {10 * n} 20 {10 * n + 30} 60 1 1 1 0 0 0 0\n"
    for n, (track, kind, truncated, occluded) in enumerate(ROWS)
)


def test_labels_follow_the_benchmarks_rules(write, labels_in):
    labels = labels_in(write("0001.txt", TEXT))
    assert labels.loc[1, ["frame", "track_id", "label", *BOX]].tolist() == [0, 1, "Car", 10, 20, 30, 40]
    assert labels["counts"].tolist() == [False, True, False, False, False]
    assert labels["distractor"].tolist() == [True, False, True, True, True]


def test_regions_are_neither_detections_nor_results(write, detections_in):
    path = write("0001.txt", TEXT.replace("\n", " 0.5 \n"))
    _, found = detections_in(path)
    assert found["detection_id"].tolist() == [1, 2, 3, 4]
    assert (found["score"] == 0.5).all()
    assert formats.read_results(path)["track_id"].tolist() == [1, 2, 3, 4]


def test_a_published_label_file(benchmark_data, labels_in):
    path = benchmark_data / "formats" / "kitti-label-0012.txt"
    lines = [line.split() for line in path.read_text().splitlines()]
    labels = labels_in(path)
    assert labels["label"].tolist() == [line[2] for line in lines]
    assert labels["frame"].tolist() == [int(line[0]) for line in lines]
