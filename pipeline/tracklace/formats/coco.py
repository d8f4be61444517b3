"""COCO and COCO-video JSON. An image's id is not its frame number."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import pandas as pd

from tracklace.arrays import Ints
from tracklace.errors import InputError
from tracklace.formats.file_names import frames_of_names
from tracklace.formats.files import read_text, system_errors
from tracklace.formats.records import IGNORE_REGION, Place, Records, Request, named
from tracklace.formats.writing import filled_score, video_frame, write_lines
from tracklace.frames import Frames
from tracklace.schema import BOX, DEFAULT_LABEL

Entry = dict[str, Any]

MAX_BYTES = 500_000_000  # about 3 million boxes; parsed JSON takes several times its size in memory


def video_names(path: Path) -> list[str]:
    """The names of the file's videos. None for a broken file, which fails when it is read."""
    try:
        with _opened(path) as content:
            return list(_videos(content))
    except InputError:
        return []


def read(path: Path, request: Request) -> Records:
    """Read one video's annotations. A crowd is a region to ignore."""
    with _opened(path) as content:
        video, images, annotations = _of_video(content, path, request.sequence)
        place = Place(str(path), lambda row: f"annotation {annotations[row].get('id', f'number {row + 1}')}")
        rows = pd.DataFrame(annotations, columns=None if annotations else ["image_id", "bbox"])
        frame = _frames(rows, images, video, request, place)
        categories = {
            each["id"]: str(each.get("name") or each["id"]) for each in content.get("categories", [])
        }
        size = (
            (int(images[0]["width"]), int(images[0]["height"])) if images and images[0].get("width") else None
        )

        codes, ids = pd.factorize(
            rows.get("category_id", pd.Series(DEFAULT_LABEL, rows.index)), use_na_sentinel=False
        )
        crowd = _numbers(rows, "iscrowd", 0) > 0
        ignored = crowd | (_numbers(rows, "ignore", 0) > 0)
        names = [
            *(categories.get(each, str(each)) for each in ids.tolist()),
            *[IGNORE_REGION][: int(crowd.any())],
        ]
        id_key = next((key for key in ("instance_id", "track_id") if key in rows or not annotations), None)
        score_key = next((key for key in ("score", "confidence", "conf") if key in rows), None)
        return Records(
            place,
            frame,
            tuple(_boxes(rows["bbox"].tolist(), place).T),
            score=_numbers(rows, score_key) if score_key else None,
            label=named(np.where(crowd, -1, codes), names),
            track_id=np.where(crowd, -1, _numbers(rows, id_key)) if id_key else None,
            counts=~ignored,
            distractor=ignored,
            visibility=_numbers(rows, "visibility"),
            fps=fps if (fps := float(video.get("fps") or 0)) > 0 else None,
            size=size,
        )


def write(tracks: pd.DataFrame, frames: Frames, name: str, path: Path) -> None:
    """Write COCO-video, with frames from 0 and each id as both `instance_id` and `track_id`."""
    start = frames.first - frames.origin
    size = dict(zip(("width", "height"), frames.size or (), strict=False))
    codes, labels = pd.factorize(tracks["label"].astype(str), sort=True)
    head = {
        "videos": [{"id": 1, "name": name, "fps": round(frames.fps, 6), "first_frame_id": 0, **size}],
        "categories": [{"id": number, "name": label} for number, label in enumerate(labels, start=1)],
        "images": [
            {"id": frame + 1, "video_id": 1, "frame_id": frame, "file_name": f"{frame + 1:06d}.jpg", **size}
            for frame in range(start, start + len(frames))
        ],
    }
    columns: dict[str, Any] = {side: tracks[side].to_numpy() for side in BOX}
    columns |= {
        "id": np.arange(1, len(tracks) + 1),
        "image": video_frame(tracks, frames) + 1,
        "category": codes + 1,
        "track": tracks["track_id"].to_numpy(),
        "area": columns["width"] * columns["height"],
        "score": filled_score(tracks),
        "comma": named(np.arange(len(tracks)) > 0, ["", ","]),
    }
    line = (
        '$comma\n{"id":$id,"image_id":$image,"video_id":1,"category_id":$category,"instance_id":$track,'
        '"track_id":$track,"bbox":[$left,$top,$width,$height],"area":$area,"score":$score,"iscrowd":0}'
    )
    write_lines(path, json.dumps(head).removesuffix("}") + ', "annotations": [', line, columns, "\n]}\n")


@contextmanager
def _opened(path: Path) -> Iterator[Entry]:
    """The file's content. While it is open, a key or a type that is not COCO's is the file's fault."""
    with system_errors(path):
        if path.stat().st_size > MAX_BYTES:
            raise InputError(
                f"{path}: is over the {MAX_BYTES // 10**6} MB limit for JSON; convert it to CSV or Parquet"
            )
    try:
        content = json.loads(read_text(path))
        yield {"annotations": content} if isinstance(content, list) else content
    except InputError:
        raise
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}, line {error.lineno}: {error.msg}; the JSON is broken or cut off, so write it again"
        ) from None
    except KeyError as error:
        raise InputError(
            f"{path}: {error} is missing; COCO needs images, and annotations with an image_id and a bbox"
        ) from None
    except (TypeError, ValueError, AttributeError, RecursionError) as error:
        raise InputError(f"{path}: is not laid out as COCO ({error}); export it again as COCO JSON") from None


def _videos(content: Entry) -> dict[str, Entry]:
    """Each video, under a name that is unique and safe for a file."""
    listed = {video["id"]: video for video in content.get("videos", [])}
    ids = dict.fromkeys(image["video_id"] for image in content.get("images", []) if "video_id" in image)
    videos: dict[str, Entry] = {}
    for video in (listed.get(each, {"id": each}) for each in ids):
        stated = str(video.get("name") or video.get("file_name") or f"video-{video['id']}")
        name = re.sub(r'^\.|[\\/:*?"<>|\x00-\x1f]', "_", stated)[:120]
        videos[f"{name}-{len(videos)}" if name in videos else name] = video
    return videos


def _of_video(content: Entry, path: Path, sequence: str) -> tuple[Entry, list[Entry], list[Entry]]:
    videos, images, annotations = _videos(content), content.get("images", []), content["annotations"]
    if len(videos) <= 1:
        return next(iter(videos.values()), {}), images, annotations
    if sequence not in videos:
        raise InputError(
            f"{path}: has no video named {sequence}, only {', '.join(videos)}; rename the sequence"
        )
    images = [image for image in images if image["video_id"] == videos[sequence]["id"]]
    ids = {image["id"] for image in images}
    return videos[sequence], images, [each for each in annotations if each["image_id"] in ids]


def _frames(rows: pd.DataFrame, images: list[Entry], video: Entry, request: Request, place: Place) -> Ints:
    """Each annotation's frame, counted from 0."""
    if request.settings.image_ids_are_frames or rows.empty:
        return place.whole(_numbers(rows, "image_id"), "image_id") - request.settings.first_frame
    if not images:
        raise InputError(
            f"{place.name}: lists no images, and an image id need not be a frame number; "
            "add the images, or pass --set detect.image_ids_are_frames=true"
        )
    if "frame_id" in images[0]:
        frame: Ints = np.array([image["frame_id"] for image in images], np.int64)
        frame -= video.get(
            "first_frame_id", min(frame.min(), 1)
        )  # mmtracking counts from 0, ByteTrack from 1
    else:
        stems = [PureWindowsPath(image["file_name"]).stem for image in images]
        frame = frames_of_names(stems, request.pixels, place.name)
    image = pd.Index([image["id"] for image in images]).get_indexer(pd.Index(rows["image_id"]))
    if image.min() < 0:
        raise place.error(int(image.argmin()), "its image_id is not among the images; add that image")
    return np.asarray(frame[image])


def _numbers(rows: pd.DataFrame, key: str, default: float = np.nan) -> Any:
    if key not in rows:
        return np.full(len(rows), default)
    return pd.to_numeric(rows[key], errors="coerce").to_numpy(float, na_value=default)


def _boxes(boxes: list[Any], place: Place) -> Any:
    try:
        return np.array(boxes, float).reshape(len(boxes), len(BOX))
    except (ValueError, TypeError):
        row = next((row for row, box in enumerate(boxes) if not _is_box(box)), 0)
        raise place.error(row, "bbox is not four numbers; write [left, top, width, height]") from None


def _is_box(box: Any) -> bool:
    return (
        isinstance(box, list) and len(box) == len(BOX) and all(isinstance(side, int | float) for side in box)
    )
