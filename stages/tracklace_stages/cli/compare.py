"""`tracklace evaluate TRACKS LABELS`: score any tracker's results, and write nothing."""

import logging
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from tracklace.analysis.metrics import Evaluation, evaluate
from tracklace.errors import InputError
from tracklace.formats.discovery import discover, discover_labels
from tracklace.formats.dispatch import parts_of
from tracklace.formats.kinds import BOX_SUFFIXES, entries, holds_yolo_labels, with_suffix
from tracklace.formats.loading import load_results_and_labels
from tracklace.frames import Frames
from tracklace.outputs import Outputs, sequence_of
from tracklace.settings import Settings
from tracklace.sources import Source
from tracklace.storage.locations import local_copy
from tracklace_stages.params import Changes
from tracklace_stages.rerun.records import read_records
from tracklace_stages.stages.evaluate import Scores, evaluate_outputs, score_table

logger = logging.getLogger(__name__)


def compare(tracks: Path, labels: Path, changes: Changes) -> dict[str, Scores]:
    """The `score_table` of every labelled sequence. Raises `InputError` if one has no results of its name."""
    results, sources = _results(tracks), discover_labels([labels])
    if not sources:
        raise InputError(
            f"{labels}: holds no labels; give a sequence folder with gt/gt.txt, or a folder of them"
        )
    pairs = _pairs(sources, results)
    if missing := [source.name for source in sources if source not in pairs]:
        raise InputError(
            f"{labels} has labels for {_some(missing)}, but {tracks} has tracks only for "
            f"{_some([result.name for result in results])}; give each sequence a result file of its name, "
            "even an empty one, or give only the labels to score"
        )
    if unlabelled := [result.name for result in results if result not in pairs.values()]:
        logger.warning("Left out of the scores, as they have no labels: %s", ", ".join(unlabelled))
    settings, changed = changes.applied(), _changed_reading(changes)
    evaluations = {}
    for source, result in pairs.items():
        try:
            evaluations[source.name] = _evaluate(result, source, settings, changed)
        except InputError as error:
            error.add_note(source.name)  # which the message gets, unless it has it
            raise
    return score_table(evaluations)


def _pairs(sources: list[Source], results: list[Source]) -> dict[Source, Source]:
    """Each labelled sequence's results: those of its name, or else of its video or camera."""
    if len(sources) == len(results) == 1:
        return {sources[0]: results[0]}
    spare = {result.name: result for result in results}
    pairs = {source: spare.pop(source.name) for source in sources if source.name in spare}
    waiting = {source: _keys(source, source.labels) for source in sources if source not in pairs}
    offered = {result: _keys(result, result.detections) for result in spare.values() if waiting}
    for source, keys in waiting.items():
        found = [result for result in offered if result.part in keys or source.part in offered[result]]
        rivals = [other.name for other, result in pairs.items() if result in found]
        if len(found) > 1 or rivals:
            raise InputError(
                f"labels for {_some([*rivals, source.name])} fit the tracks of "
                f"{_some([result.name for result in found])} alike; name each file as its tracks are"
            )
        if found:
            pairs[source] = found[0]
    return {source: pairs[source] for source in sources if source in pairs}


def _keys(source: Source, file: Path | None) -> set[str]:
    """What a file of several videos or cameras may call this sequence."""
    if source.part:
        return {source.name, source.part}
    parts = (parts_of(file) if file else None) or []
    return {source.name, *(parts[0][1].keys if len(parts) == 1 else ())}


def _results(tracks: Path) -> list[Source]:
    """Each sequence's results as a source's `detections`. Files at the top hide any in folders below."""
    if not tracks.exists():
        raise InputError(
            f"{tracks}: no such file or folder; give an output folder or a folder of result files"
        )
    folder = tracks / "tracks" if (tracks / "tracks").is_dir() else tracks
    paths = entries(folder) if folder.is_dir() else [folder]
    files = [] if folder.is_dir() and holds_yolo_labels(paths) else with_suffix(paths, BOX_SUFFIXES)
    if files and all(map(_outputs, files)):
        parts = {name: source.part for name, source in read_records(files[0].parent.parent).items()}
        return [Source(name := sequence_of(file), detections=file, part=parts.get(name)) for file in files]
    sources = discover(files or [folder])
    return [replace(source, detections=source.detections or source.labels) for source in sources]


def _outputs(file: Path) -> Outputs | None:
    """The output folder's tables, if the file is one of its tables of tracks."""
    outputs = Outputs(file.parent.parent, sequence_of(file))
    return outputs if outputs.path("tracks") == file and outputs.path("frames").exists() else None


def _changed_reading(changes: Changes) -> dict[str, Any]:
    """The `detect` settings that overrule an output folder's own. A params.yaml lists defaults too."""
    typed = replace(changes, in_file=()).applied().detect
    return changes.applied().detect.model_dump(exclude_defaults=True) | typed.model_dump(exclude_unset=True)


def _evaluate(result: Source, source: Source, settings: Settings, changed: dict[str, Any]) -> Evaluation:
    result.check()
    if result.detections and (outputs := _outputs(result.detections)):
        return evaluate_outputs(outputs, source, settings.evaluate, changed)
    video = _video(source.pixels or result.pixels) if not source.length else None
    tracks, labels = load_results_and_labels(result, source, settings.detect, video)
    return evaluate(tracks, labels, settings.evaluate, source.name)


def _video(pixels: Path | None) -> Frames | None:
    if pixels is None:
        return None
    from tracklace.vision.video import probe

    with local_copy(pixels) as path:
        return probe(path)


def _some(names: Collection[str]) -> str:
    return ", ".join(list(names)[:3]) + (", ..." if len(names) > 3 else "")
