"""The user's own appearance vectors, one for each row of their detections."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute

from tracklace.errors import InputError
from tracklace.formats.dispatch import read_records
from tracklace.formats.files import PARQUET_SUFFIXES, open_parquet, system_errors
from tracklace.formats.records import Numbers, Request
from tracklace.formats.table_files import EMBEDDING_COLUMNS
from tracklace.frames import Embeddings
from tracklace.settings.reading import ReadSettings
from tracklace.sources import Source

_ROWS_AT_ONCE = 4096


def load_embeddings(source: Source, detections: pd.DataFrame) -> Embeddings:
    """The vectors of these detections, from a `.npy` file or a Parquet list column, if there is one."""
    if source.detections is None:
        return Embeddings.none()
    ids = detections["detection_id"].to_numpy(np.int64)
    if source.embeddings is not None:
        path, vectors = source.embeddings, _read_array(source.embeddings)
        count = len(ids) if _is_every_row(ids, vectors) else _box_count(source.detections, source)
        if len(vectors) != count:
            raise InputError(
                f"{path}: has {len(vectors):,} vectors, but {source.detections.name} has {count:,} boxes; "
                "give one for each, in the same order"
            )
        rows = ids
    elif source.detections.suffix.lower() in PARQUET_SUFFIXES:
        path, (embedded, vectors) = source.detections, _read_column(source.detections)
        rows = np.flatnonzero(np.isin(embedded, ids))
        ids = embedded[rows]
    else:
        return Embeddings.none()
    if not _is_every_row(rows, vectors):  # a copy would double the largest array of a run
        vectors = vectors[rows]
    vectors = vectors.astype(np.float32, copy=False)
    if not (usable := np.isfinite(vectors.sum(axis=1))).all():
        raise InputError(f"{path}, row {ids[usable.argmin()]}: the embedding is not finite; compute it again")
    return Embeddings(ids, vectors) if vectors.size else Embeddings.none()


def _is_every_row(rows: Numbers, vectors: Numbers) -> bool:
    return np.array_equal(rows, np.arange(len(vectors)))


def _box_count(path: Path, source: Source) -> int:
    """How many boxes the file has, with those that were dropped from the detections."""
    sequence = source.part or source.name
    return len(
        read_records(path, Request("detections", ReadSettings(), sequence, (1, 1), numbers_frames=False))
    )


def _read_array(path: Path) -> Numbers:
    wrong = InputError(f"{path}: is not a (boxes, dimensions) array of numbers; write one with numpy.save")
    with system_errors(path), path.open("rb") as file:
        try:
            vectors = np.lib.format.read_array(file, allow_pickle=False)
        except (ValueError, EOFError):
            raise wrong from None
    if vectors.ndim != 2 or vectors.dtype.kind not in "fiu":
        raise wrong
    return vectors


def _read_column(path: Path) -> tuple[Numbers, Numbers]:
    """The rows that have a vector, and their vectors."""
    lengths, values = [np.zeros(0, np.int32)], bytearray()
    for lists in _lists(path):
        lengths.append(pyarrow.compute.list_value_length(lists).fill_null(0).to_numpy())
        values.extend(pyarrow.compute.list_flatten(lists).to_numpy(zero_copy_only=False))
    length = np.concatenate(lengths)
    rows, longest = np.flatnonzero(length), length.max(initial=0)
    if len(short := rows[length[rows] != longest]):
        raise InputError(
            f"{path}, row {short[0]}: the embedding has {length[short[0]]} numbers and others "
            f"have {longest}; compute them all with one model"
        )
    return rows, np.frombuffer(values, np.float32).reshape(len(rows), longest)


def _lists(path: Path) -> Iterator[pa.Array]:
    """The column of embeddings, if there is one, as lists of float32, some rows at a time."""
    with open_parquet(path) as file:
        for name in [name for name in file.schema_arrow.names if name.lower() in EMBEDDING_COLUMNS][:1]:
            for batch in file.iter_batches(_ROWS_AT_ONCE, columns=[name]):
                lists = batch[name] if batch[name].null_count < len(batch) else pa.nulls(len(batch))
                try:
                    yield lists.cast(pa.list_(pa.float32()))
                except pa.ArrowException:
                    raise InputError(
                        f"{path}: the {name} column must hold lists of numbers; convert or remove it"
                    ) from None
