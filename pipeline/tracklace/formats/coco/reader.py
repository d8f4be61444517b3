"""One video's boxes from a COCO file. An image's id is not its frame number."""

from functools import lru_cache
from pathlib import Path, PureWindowsPath

import numpy as np
import pandas as pd

from tracklace.arrays import Floats, Ints
from tracklace.errors import InputError
from tracklace.formats.coco import document
from tracklace.formats.coco.document import Annotations, Ids, Image, Listing, Video
from tracklace.formats.file_names import frames_of_names, free_name
from tracklace.formats.files import system_errors
from tracklace.formats.records import IGNORE_REGION, Place, Records, Request, as_pixels, categorical
from tracklace.formats.scope import Scope, as_runs
from tracklace.schema import DEFAULT_LABEL

FEDERATED = "tao"  # the benchmark of labels that cover only some classes in each video


def video_names(path: Path) -> list[str]:
    """The names of the file's videos."""
    return list(_videos(document.read_listing(path)))


def read(path: Path, request: Request) -> Records:
    """Read one video's annotations. A crowd is a region to ignore."""
    with system_errors(path):
        state = path.stat()
    listing, annotations = _read_once(path, (state.st_ino, state.st_ctime_ns, state.st_size))
    video, images, rows = _of_video(listing, annotations, path, request)
    if len(images) == len(listing.images):  # no other video will need the file
        forget_document()
    count, box = len(annotations.box), annotations.box[rows]
    place = Place(str(path), lambda row: document.locate_annotation(path, np.arange(count)[rows][row]))

    def column(*keys: str) -> Floats | None:
        return next((annotations.numbers[key][rows] for key in keys if key in annotations.numbers), None)

    frame, listed = _frames(
        annotations.image.select(rows), images, video, "occluded" in annotations.extras, request, place
    )
    if (no_box := np.isnan(box).all(axis=1)).any():
        raise place.error(int(no_box.argmax()), "bbox is not four numbers; write [left, top, width, height]")
    crowd, ignore = (
        np.zeros(len(box), bool) if flag is None else flag > 0
        for flag in (column("iscrowd"), column("ignore"))
    )
    track_id = column("instance_id", "track_id") if len(box) else np.zeros(0)
    score = column("score", "confidence", "conf")
    is_results = request.role == "any" and score is not None
    [fps] = document.as_numbers([video.fps]).tolist()
    sides, size = as_pixels(tuple(box.T), images[0].size if images else None, request.size)
    return Records(
        place,
        frame,
        sides,
        score=score,
        label=_label(np.where(crowd, -1, annotations.category.codes[rows]), annotations, listing),
        track_id=None if track_id is None else np.where(crowd, -1, track_id),
        counts=None if is_results else ~(crowd | ignore),
        distractor=crowd | ignore,
        visibility=column("visibility"),
        fps=fps if 0 < fps < np.inf else None,
        size=size,
        scope=_scope(listed, video, listing),
        extras={name: values.iloc[rows] for name, values in annotations.extras.items()},
    )


def forget_document() -> None:
    """Free the file that was kept for its other videos."""
    _read_once.cache_clear()


@lru_cache(maxsize=1)
def _read_once(path: Path, state: tuple[int, ...]) -> tuple[Listing, Annotations]:
    """The file's content, kept for its other videos for as long as its `state` stays the same."""
    return document.read_document(path)


def _videos(listing: Listing) -> dict[str, Video]:
    """Each video, under a name that is unique and safe for a file."""
    listed = {video.id: video for video in listing.videos}
    ids = dict.fromkeys(image.video_id for image in listing.images if image.video_id is not None)
    videos: dict[str, Video] = {}
    for video in (listed.get(each) or Video(each) for each in ids):
        videos[free_name(str(video.name or video.file_name or f"video-{video.id}"), videos)] = video
    return videos


def _of_video(
    listing: Listing, annotations: Annotations, path: Path, request: Request
) -> tuple[Video, list[Image], Ints | slice]:
    """The sequence's video, its images and the rows of its annotations."""
    videos, sequence = _videos(listing), request.sequence
    if videos and sequence not in videos and (len(videos) > 1 or request.is_part):
        raise InputError(
            f"{path}: has no video named {sequence}, only {', '.join(videos)}; rename the sequence"
        )
    if len(videos) <= 1:
        return next(iter(videos.values()), Video(None)), listing.images, slice(None)
    if stray := next((image for image in listing.images if image.video_id is None), None):
        raise InputError(f"{path}, image {stray.id!r}: has no video_id, as the others do; add it")
    video = videos[sequence]
    images = [image for image in listing.images if image.video_id == video.id]
    return video, images, np.flatnonzero(_image_rows(annotations.image, images) >= 0)


def _image_rows(ids: Ids, images: list[Image]) -> Ints:
    """Where each id is among the images, or -1."""
    row_of = {image.id: row for row, image in enumerate(images)}
    return np.array([row_of.get(each, -1) for each in ids.distinct], np.int64)[ids.codes]


def _frames(
    image_ids: Ids, images: list[Image], video: Video, is_cvat: bool, request: Request, place: Place
) -> tuple[Ints, Ints | None]:
    """Each annotation's frame, counted from 0, and the frames of all the listed images."""
    if not len(image_ids.codes) or not request.numbers_frames:
        return np.zeros(len(image_ids.codes), np.int64), None
    if request.settings.image_ids_are_frames:
        numbers = document.as_numbers(image_ids.distinct)[image_ids.codes]
        return place.whole(numbers, "image_id") - request.settings.first_frame, None
    if not images:
        raise InputError(
            f"{place.name}: lists no images, and an image id need not be a frame number; "
            "add the images, or pass --set detect.image_ids_are_frames=true"
        )
    row = _image_rows(image_ids, images)
    if row.min() < 0:
        raise place.error(int(row.argmin()), "its image_id is not among the images; add that image")
    listed = _frames_of_images(images, video, is_cvat, request.pixels, place.name)
    return listed[row], listed


def _frames_of_images(
    images: list[Image], video: Video, is_cvat: bool, pixels: Path | None, name: str
) -> Ints:
    place = Place(name, lambda row: f"image {images[row].id!r}")
    if images[0].frame_index is not None:  # TAO's, from 0; its frame_id counts only the listed images
        return place.whole(document.as_numbers([image.frame_index for image in images]), "frame_index")
    if images[0].frame_id is not None:
        frame = place.whole(document.as_numbers([image.frame_id for image in images]), "frame_id")
        # mmtracking counts from 0, and ByteTrack from 1.
        return frame - (min(frame.min(), 1) if video.first_frame_id is None else video.first_frame_id)
    stems = [
        PureWindowsPath(str("" if image.file_name is None else image.file_name)).stem for image in images
    ]
    if "" in stems:
        raise place.error(stems.index(""), "has no file_name; give every image a frame_id or a file_name")
    # CVAT names a video's frames from frame_000000, even in a task that starts later.
    return frames_of_names(stems, pixels, name, 0 if is_cvat and stems[0].startswith("frame_") else 1)


def _scope(listed: Ints | None, video: Video, listing: Listing) -> Scope:
    """Only the listed images were labelled. TAO also says which classes were, in each video."""
    runs = None if listed is None else as_runs(listed)
    if video.neg_category_ids is None and video.not_exhaustive_category_ids is None:
        return Scope(runs=runs)
    absent, incomplete = (
        tuple(str(each.name or each.id) for each in listing.categories if each.id in (ids or ()))
        for ids in (video.neg_category_ids, video.not_exhaustive_category_ids)
    )
    return Scope(FEDERATED, runs, absent_classes=absent, incomplete_classes=incomplete)


def _label(codes: Ints, annotations: Annotations, listing: Listing) -> pd.Categorical:
    """The names of these of the annotations' categories, where -1 is a crowd."""
    name_of = {None: DEFAULT_LABEL} | {each.id: str(each.name or each.id) for each in listing.categories}
    names = [*(name_of.get(each, str(each)) for each in annotations.category.distinct), IGNORE_REGION]
    codes, present = pd.factorize(codes)
    return categorical(codes, (names[code] for code in present))
