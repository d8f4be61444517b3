"""One sequence's tables in an output folder, and the objects that they stand for."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from tracklace.arrays import Ints
from tracklace.errors import InputError
from tracklace.frames import DEFAULT_FPS, Camera, Embeddings, Frames
from tracklace.graph import Graph
from tracklace.scene import Scene
from tracklace.schema import DETECTIONS, TRACKS, extra_names, for_points, has_points
from tracklace.storage.locations import locate
from tracklace.storage.tables import Table, read_arrow, read_notes, read_table

WRITTEN_BY = {
    "frames": "detect",
    "detections": "detect",
    "camera": "camera",
    "embeddings": "embed",
    "graph/nodes": "graph",
    "graph/edges": "graph",
    "scored/nodes": "classify",
    "scored/edges": "classify",
    "tracks": "solve",
    "switches": "evaluate",
}
_SCHEMAS = {"detections": DETECTIONS, "tracks": TRACKS}
CORRECTIONS_FOLDER = "corrections"
SCENE_TABLES = ("frames", "detections", "camera", "embeddings")
GRAPH_TABLES = (*SCENE_TABLES, "scored/nodes", "scored/edges")  # all that solving reads

_Read = TypeVar("_Read")
_ESCAPE = "+"
_HIDDEN = re.compile(r"\+*[_.]")  # Arrow skips such files in a folder, so their names take `_ESCAPE`
_SIZE = ["width", "height"]
_WARP = ["xx", "xy", "shift_x", "yx", "yy", "shift_y"]  # the 2x3 matrix, row by row


@dataclass(frozen=True)
class Outputs:
    """The tables of the sequence `name` in `folder`. Reading one that is not there raises `InputError`."""

    folder: Path
    name: str

    def __post_init__(self) -> None:
        if isinstance(self.folder, str):
            object.__setattr__(self, "folder", locate(self.folder))

    def path(self, table: str) -> Path:
        """Where a table belongs."""
        path = self.folder / table / f"{self.name}.parquet"
        if not _HIDDEN.match(self.name) or (self.name[0] != _ESCAPE and path.exists()):  # as 0.1 named it
            return path
        return path.with_name(_ESCAPE + path.name)

    @property
    def corrections(self) -> Path:
        """Where the folder keeps the sequence's corrections."""
        return self.folder / CORRECTIONS_FOLDER / f"{self.name}.csv"

    def rename_hidden_tables(self) -> None:
        """Give the tables that version 0.1 wrote under a hidden name their present one."""
        for table in WRITTEN_BY if _HIDDEN.match(self.name) else ():
            if (path := self.path(table)).stem == self.name:
                path.rename(path.with_name(_ESCAPE + path.name))

    def read(self, table: str, reader: Callable[..., _Read], *arguments: object) -> _Read:
        """`reader(path, *arguments)`, for a table that has been written."""
        try:
            return reader(path := self.path(table), *arguments)
        except FileNotFoundError:
            raise InputError(f"{path}: not there yet; run `tracklace {WRITTEN_BY[table]}` first") from None

    def lineage(self, tables: Iterable[str]) -> dict[str, str]:
        """Where these tables come from. Raises `InputError` if they disagree."""
        return dict(self.origins(tables)["lineage"])

    def origins(self, tables: Iterable[str], files: Mapping[str, tuple[Path, str]] = {}) -> dict[str, Any]:
        """That `lineage` and their `settings`. They must also agree with `files`: paths and digests."""
        digests, settings = dict(files), dict[str, Any]()
        for table in tables:
            path, notes = self.path(table), self.read(table, read_notes)
            settings |= notes.get("settings", {})
            for origin, key in notes["lineage"].items():
                other, known = digests.setdefault(origin, (path, key))
                if known != key:
                    raise InputError(
                        f"{path} and {other} come from different runs; "
                        "run the stages again in order, or `tracklace track`"
                    )
        return {"settings": settings, "lineage": {name: key for name, (_, key) in sorted(digests.items())}}

    def table(self, table: str, columns: list[str] | None = None) -> pd.DataFrame:
        """A table as it is stored."""
        return self.read(table, read_table, columns)

    def columns(self, table: str) -> list[str]:
        """The names of a table's columns."""
        with self.read(table, lambda path: path.open("rb")) as file:
            return list(pyarrow.parquet.read_schema(file).names)

    def frames(self) -> Frames:
        """The inverse of `frames_table`."""
        table = self.read("frames", read_arrow)
        [top] = table.slice(0, 1).to_pylist()
        size = (top["width"], top["height"]) if top["width"] else None
        first, origin, is_timed = top["frame"], top["frame"] - top["video_frame"], top["time"] is not None
        offsets = table["frame"].to_numpy() - first
        time = table["time"].to_numpy().copy() if is_timed else (first - origin + offsets) / DEFAULT_FPS
        aspect = top.get("pixel_aspect", 1.0)  # absent in 0.1
        sampled, is_whole = table["sampled"].to_numpy().copy(), offsets[-1] < len(table)
        return Frames(time, sampled, first, size, origin, is_timed, aspect, None if is_whole else offsets)

    def epoch(self) -> datetime | None:
        """The date and time at time 0, where the input records it."""
        stored = self.read("frames", read_arrow, ["epoch"])  # absent in 0.1
        text = stored["epoch"][0].as_py() if stored.num_columns else None
        return datetime.fromisoformat(text) if text else None

    def camera(self) -> Camera:
        """The inverse of `camera_table`."""
        table = self.read("camera", read_arrow)
        warp = np.stack([table[entry].to_numpy() for entry in _WARP], axis=1).reshape(-1, 2, 3)
        return Camera(warp, table["cut"].to_numpy().copy())

    def embeddings(self) -> Embeddings:
        """The inverse of `embeddings_table`."""
        table = self.read("embeddings", read_arrow)
        if not len(table):
            return Embeddings.none()
        vector = np.concatenate([part.flatten().to_numpy() for part in table["vector"].chunks])
        return Embeddings(table["detection_id"].to_numpy().copy(), vector.reshape(len(table), -1))

    def scene(self) -> Scene:
        """All that the detect, camera and embed stages found."""
        return Scene.assemble(
            self.name, self.frames(), self.table("detections"), self.camera(), self.embeddings()
        )

    def graph(self, scene: Scene, kind: str = "scored") -> Graph:
        """The `scored` graph, or the unscored `graph`."""
        return Graph.from_tables(scene, self.table(f"{kind}/nodes"), self.table(f"{kind}/edges"))


def sequence_of(path: Path) -> str:
    """The sequence that a table's file belongs to."""
    return path.stem.removeprefix(_ESCAPE) if _HIDDEN.match(path.stem) else path.stem


def schema_of(name: str, table: Table) -> pa.Schema | None:
    """The columns that a table is stored with, the user's extras last; None where it keeps its own."""
    if (schema := _SCHEMAS.get(name)) is None:
        return None
    assert isinstance(table, pd.DataFrame)
    extras = pa.Schema.from_pandas(table[extra_names(table)], preserve_index=False)
    plain = (
        each.with_type(each.type.value_type) if pa.types.is_dictionary(each.type) else each for each in extras
    )
    return pa.schema([*(for_points(schema) if has_points(table) else schema), *plain])


def frames_table(frames: Frames, epoch: datetime | None = None) -> pa.Table:
    """A row for each frame. `video_frame` counts from the video's start; an unknown time or size is null."""
    time = frames.time if frames.is_timed else pa.nulls(len(frames), pa.float64())
    columns = {"frame": frames.number, "video_frame": frames.number - frames.origin, "time": time}
    size = [pa.repeat(pa.scalar(side, pa.int32()), len(frames)) for side in frames.size or (None, None)]
    shape = dict(zip(_SIZE, size, strict=True), pixel_aspect=pa.repeat(frames.pixel_aspect, len(frames)))
    dated = pa.repeat(
        pa.scalar(epoch and epoch.isoformat(), pa.string()), len(frames)
    )  # text keeps the offset
    return pa.table(columns | {"sampled": frames.sampled} | shape | {"epoch": dated})


def camera_table(camera: Camera, number: Ints) -> pa.Table:
    """A row for each of the frames with these numbers, with the warp from the frame before."""
    warp = dict(zip(_WARP, camera.warp.reshape(-1, 6).T, strict=True))
    return pa.table({"frame": number, **warp, "cut": camera.cut})


def embeddings_table(embeddings: Embeddings) -> pa.Table:
    """A row for each embedded detection."""
    count, dimensions = embeddings.vector.shape
    values = pa.array(embeddings.vector.ravel(), pa.float32())
    vector = pa.LargeListArray.from_arrays(np.arange(count + 1) * dimensions, values)
    return pa.table({"detection_id": pa.array(embeddings.detection_id, pa.int64()), "vector": vector})
