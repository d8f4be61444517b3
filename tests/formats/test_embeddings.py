import numpy as np
import pandas as pd
import pytest

from tracklace import InputError, formats
from tracklace.formats import embeddings
from tracklace.formats.discovery import discover
from tracklace.settings.reading import ReadSettings

TABLE = pd.DataFrame({"frame": [2, 1, 0], "left": 1, "top": 1, "width": [5, 0, 5], "height": 5})
VECTORS = np.arange(6.0).reshape(3, 2)


def embeddings_of(path):
    (source,) = discover([path])
    return formats.load_embeddings(source, formats.load_detections(source, ReadSettings())[1])


def test_vectors_follow_their_rows_when_others_are_dropped(write, tmp_path):
    np.save(tmp_path / "clip.npy", VECTORS)
    beside = embeddings_of(write("clip.csv", TABLE.to_csv()))
    within = embeddings_of(write("other.parquet", TABLE.assign(embedding=VECTORS.tolist()).to_parquet()))
    for found in (beside, within):
        assert found.detection_id.tolist() == [0, 2]
        assert found.vector.tolist() == [[0, 1], [4, 5]]


def test_rows_may_lack_a_vector(write):
    path = write("clip.parquet", TABLE.assign(embedding=[None, None, [1.0, 2.0]]).to_parquet())
    assert embeddings_of(path).detection_id.tolist() == [2]
    assert len(embeddings_of(write("plain.parquet", TABLE.to_parquet())).vector) == 0


@pytest.mark.parametrize(
    ("array", "problem"),
    [
        (VECTORS[:2], "has 2 vectors, but clip.csv has 3 boxes"),
        (VECTORS.astype(object), "array of numbers"),
        (VECTORS[:, 0], "array of numbers"),
        (np.where(VECTORS == 5, np.nan, VECTORS), "row 2: the embedding is not finite"),
    ],
)
def test_an_unusable_array_is_refused(write, tmp_path, array, problem):
    np.save(tmp_path / "clip.npy", array)
    with pytest.raises(InputError, match=problem):
        embeddings_of(write("clip.csv", TABLE.to_csv()))


def test_vectors_of_different_lengths_are_refused(write):
    with pytest.raises(InputError, match="row 1: the embedding has 1 numbers"):
        embeddings_of(write("clip.parquet", TABLE.assign(embedding=[[1, 2], [1], [1, 2]]).to_parquet()))


def test_a_column_is_read_in_batches_of_which_some_may_be_empty(write, monkeypatch):
    monkeypatch.setattr(embeddings, "_ROWS_AT_ONCE", 1)
    found = embeddings_of(write("clip.parquet", TABLE.assign(embedding=[[1, 2], None, [3, 4]]).to_parquet()))
    assert found.vector.tolist() == [[1, 2], [3, 4]]


def test_a_column_of_text_is_refused(write):
    with pytest.raises(InputError, match="must hold lists of numbers"):
        embeddings_of(write("clip.parquet", TABLE.assign(embedding="[1, 2]").to_parquet()))
