"""`tracklace evaluate TRACKS LABELS`: score any tracker's results, and write nothing."""

import logging
from collections.abc import Collection
from pathlib import Path

from tracklace.analysis.metrics import Evaluation, evaluate
from tracklace.errors import InputError
from tracklace.formats import load_labels, read_results
from tracklace.formats.discovery import discover_labels
from tracklace.outputs import Outputs, sequence_of
from tracklace.settings import Settings
from tracklace.sources import Source
from tracklace.storage.cache import files_in
from tracklace_stages.stages.evaluate import SCORED_COLUMNS, Scores, labels_for, score_table

logger = logging.getLogger(__name__)

_RESULT_SUFFIXES = (".txt", ".csv", ".json", ".xml", ".parquet")


def compare(tracks: Path, labels: Path, settings: Settings) -> dict[str, Scores]:
    """The `score_table` of the sequences that have both results and labels, which are paired by name."""
    results, sources = _result_files(tracks), _labelled_sources(labels)
    if len(results) == len(sources) == 1:
        results = dict(zip(sources, results.values(), strict=True))
    if not (shared := [name for name in sources if name in results]):
        raise InputError(
            f"{tracks} has tracks for {_some(results)}, but {labels} has labels for {_some(sources)}; "
            "give each result file its sequence's name"
        )
    for missing, lacking in ((sources.keys() - results, "tracks"), (results.keys() - sources, "labels")):
        if missing:
            logger.warning(
                "Left out of the scores, as they have no %s: %s", lacking, ", ".join(sorted(missing))
            )
    return score_table({name: _evaluate(results[name], sources[name], settings) for name in shared})


def _result_files(tracks: Path) -> dict[str, Path]:
    if not tracks.exists():
        raise InputError(
            f"{tracks}: no such file or folder; give an output folder or a folder of result files"
        )
    files = files_in(tracks / "tracks" if (tracks / "tracks").is_dir() else tracks)
    results = {sequence_of(file): file for file in files if file.suffix.lower() in _RESULT_SUFFIXES}
    if not results:
        raise InputError(f"{tracks}: holds no tracks; give an output folder or a folder of result files")
    return results


def _labelled_sources(labels: Path) -> dict[str, Source]:
    sources = {source.name: source for source in discover_labels([labels])}
    if not sources:
        raise InputError(
            f"{labels}: holds no labels; give a sequence folder with gt/gt.txt, or a folder of them"
        )
    return sources


def _evaluate(result: Path, source: Source, settings: Settings) -> Evaluation:
    outputs = Outputs(result.parent.parent, sequence_of(result))
    if outputs.path("tracks") == result and outputs.path("frames").exists():
        return evaluate(
            outputs.table("tracks", SCORED_COLUMNS), labels_for(outputs, source), settings.evaluate
        )
    return evaluate(
        read_results(result, settings.detect), load_labels(source, settings.detect), settings.evaluate
    )


def _some(names: Collection[str]) -> str:
    return ", ".join(list(names)[:3]) + (", ..." if len(names) > 3 else "")
