from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

from tracklace.frames import Camera, Embeddings, Frames
from tracklace.outputs import Outputs, camera_table, embeddings_table, frames_table
from tracklace.storage import tables
from tracklace.storage.locations import locate


def test_a_failed_write_leaves_the_earlier_file_and_nothing_else(tmp_path):
    tables.write_text("whole", path := tmp_path / "a.txt")
    with pytest.raises(KeyError), tables.atomic_path(path) as partial:
        partial.write_text("half")
        raise KeyError
    assert [file.read_text() for file in tmp_path.iterdir()] == ["whole"]


@pytest.mark.parametrize("rows", [0, 5])
def test_a_table_comes_back_with_its_notes_and_sorted_categories(tmp_path, monkeypatch, rows):
    monkeypatch.setattr(tables, "_ROWS_PER_GROUP", 2)
    table = pd.DataFrame(
        {
            "id": pd.array([1, None, 3, 4, 5], "Int64"),
            "score": np.float32([1, np.nan, 3, 4, 5]),
            "label": list("zzbba"),
        }
    )[:rows]
    tables.write_table(table, path := tmp_path / "a.parquet", notes={"why": [1]})

    read = tables.read_table(path)
    pd.testing.assert_frame_equal(read.astype({"label": "str"}), table)
    assert list(read["label"].cat.categories) == sorted(set(table["label"]))
    assert tables.read_notes(path) == {"format": 2, "why": [1]}


@pytest.mark.parametrize(("size", "embedded"), [(None, 0), ((64, 48), 3)])
def test_frames_camera_and_embeddings_come_back_exactly(tmp_path, size, embedded):
    rng, outputs = np.random.default_rng(0), Outputs(tmp_path, "a")
    frames = Frames(np.sort(rng.random(4)), np.array([True, False, True, True]), 2**60 + 7, size, 2**60)
    camera = Camera(rng.random((4, 2, 3)), np.array([False, False, True, False]))
    vectors = Embeddings(np.arange(3) * 2, rng.random((3, 5), np.float32)) if embedded else Embeddings.none()
    tables.write_table(frames_table(frames), outputs.path("frames"))
    tables.write_table(camera_table(camera, frames.number), outputs.path("camera"))
    tables.write_table(embeddings_table(vectors), outputs.path("embeddings"))

    for read, written in (
        (outputs.frames(), frames),
        (outputs.camera(), camera),
        (outputs.embeddings(), vectors),
    ):
        np.testing.assert_equal(asdict(read), asdict(written))


def test_a_footer_of_any_length_is_read_at_a_url(tmp_path):
    path = locate(f"memory://{tmp_path.name}/a.parquet")
    assert tables.stored_lineage(path) == {}
    for lineage in ({"detect": "key"}, {"detect": "key" * 30_000}):
        tables.write_table(pd.DataFrame({"frame": [0]}), path, notes={"lineage": lineage})
        assert tables.stored_lineage(path) == lineage
    path.write_bytes(b"")
    assert tables.stored_lineage(path) == {}
