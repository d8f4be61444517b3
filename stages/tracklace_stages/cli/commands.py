"""What each subcommand does with its parsed arguments. A stage's module is imported only when it runs."""

import json
import logging
import os
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from functools import cache, partial
from importlib import import_module
from pathlib import Path

import pandas as pd

from tracklace.errors import InputError
from tracklace.formats.discovery import discover
from tracklace.geometry.polygons import Polygon
from tracklace.outputs import Outputs
from tracklace.settings import Settings
from tracklace.sources import Source
from tracklace.storage.locations import local_copy, reach
from tracklace.storage.tables import atomic_path, read_notes
from tracklace.vision.snapshots import SNAPSHOTS
from tracklace_stages.exports import export as exporting
from tracklace_stages.params import Changes, parse_assignment
from tracklace_stages.rerun.catch_up import catch_up
from tracklace_stages.rerun.corrections import take_in
from tracklace_stages.rerun.job import PAGE, STAGES, UNTRACKED, WORKBOOK, Job
from tracklace_stages.rerun.machines import Machines
from tracklace_stages.rerun.records import read_records
from tracklace_stages.rerun.remembered import dropped, remembered
from tracklace_stages.rerun.run import Run, open_run
from tracklace_stages.rerun.sequences import entering
from tracklace_stages.rerun.under_dvc import as_dvc_stage

logger = logging.getLogger(__name__)

_SHOWN_SCORES = ("HOTA", "MOTA", "MOTP", "IDF1", "IDSW", "FP", "FN")


def track(arguments: Namespace) -> None:
    """Every stage up to solve on the inputs; then scores and a report of all that the folder holds."""
    from tracklace_stages.stages import camera, classify, detect, embed, graph, solve

    changes, formats = _changes(arguments), exporting.parse_formats(arguments.export)
    sources = discover(_inputs(arguments))
    with _open(arguments, changes) as run, SNAPSHOTS.taking():
        with entering(run, sources, mirrored=[]):
            if lost := ", ".join(dropped(run.jobs.values(), changes)):
                logger.warning(
                    "`track` starts from the defaults, so it drops %s; give them again to keep them", lost
                )
            detect.run_stage(run, ahead=(camera.choose_step, embed.Embed))
        pixel_stages = (lambda job: camera.choose_step(job).followed_by(embed.Embed)), embed.Embed
        stages = (*pixel_stages, graph.BuildGraph, classify.Classify)
        take_in(run, is_project=False, after=stages)
        solve.run_stage(run, formats, after=stages)
        if run.jobs:
            _print_tracks(run)
            _score_and_report(run)


def detect(arguments: Namespace) -> None:
    """The first stage, which decides what sequences the folder holds."""
    from tracklace_stages.stages.detect import run_stage

    changes, inputs = _changes(arguments), _inputs(arguments)
    sources = discover(inputs)
    with _open(arguments, changes, inputs) as run, entering(run, sources, mirrored=inputs):
        run_stage(run)


def stage(arguments: Namespace) -> None:
    """A later stage."""
    with _reopen(arguments) as run:
        import_module(f"tracklace_stages.stages.{arguments.command}").run_stage(run)
        if arguments.command == "solve" and run.jobs:
            _print_tracks(run)


def evaluate(arguments: Namespace) -> None:
    """Score TRACKS against LABELS; without them, the evaluate stage."""
    from tracklace_stages.cli.compare import compare
    from tracklace_stages.stages.evaluate import run_stage

    if arguments.tracks is None:
        with _reopen(arguments) as run:
            _print_scores(run_stage(run), arguments.json)
    elif arguments.labels is None:
        raise InputError("evaluate: give both TRACKS and LABELS, or neither to score the folder of --out")
    else:
        scores = compare(reach(arguments.tracks), reach(arguments.labels), _changes(arguments))
        _print_scores(scores, arguments.json)


def report(arguments: Namespace) -> None:
    """The report stage. Outside DVC it scores the tracks first, so that the page is never behind them."""
    if arguments.under_dvc:
        stage(arguments)
    else:
        with _reopen(arguments) as run:
            _score_and_report(run)


def review(arguments: Namespace) -> None:
    """Serve the review app until Ctrl-C."""
    from tracklace_stages.review.server import serve

    serve(reach(arguments.out), arguments.port, opens_browser=not arguments.no_browser)


def export(arguments: Namespace) -> None:
    """Write the folder's tracks in other formats."""
    formats = exporting.parse_formats(arguments.export)
    with _reopen(arguments) as run:
        exporting.run_stage(run, formats)
        if run.jobs:
            print("Exports:", *(run.out / name for name in formats))


def render(arguments: Namespace) -> None:
    """Draw the folder's videos. New lines or zones renew the report first, so that the two agree."""
    from tracklace_stages.exports.render import outdates_report, run_stage

    with _reopen(arguments) as run:
        if outdates_report(run):
            _score_and_report(run)
        run_stage(run)


def train(arguments: Namespace) -> None:
    """Train a matcher or, with `--detector`, a detector."""
    (_tune_detector if arguments.detector else _train_matcher)(arguments)


def _train_matcher(arguments: Namespace) -> None:
    """Prints what a fine-tuned model scores on held-out labels."""
    if arguments.steps is not None or arguments.device:
        raise InputError("train: --steps and --device are for a detector; add --detector, or leave them out")
    settings, out = _changes(arguments).applied(), reach(arguments.out)
    if out.is_dir():
        raise InputError(f"{out}: is a folder; give --out a file such as model.safetensors")
    from tracklace.training import fit

    with ExitStack() as copies:
        sets = [copies.enter_context(local_copy(reach(text))) for text in arguments.sets]
        partial = copies.enter_context(atomic_path(out))
        partial.touch()  # so that a folder which cannot be written fails before training, not after
        options = {"start": arguments.start, "seed": arguments.seed, "simulated_only": arguments.simulated}
        scores = fit.train(sets, partial, settings=settings, teachers=arguments.distil, **options)
    _print_table(scores)
    print(f"Model: {out}")


def _tune_detector(arguments: Namespace) -> None:
    if arguments.start or arguments.distil or arguments.simulated or getattr(arguments, "classify.matcher"):
        raise InputError("train: --from, --distil, --simulated and --matcher are not for a detector")
    if not arguments.sets:
        raise InputError("train: give labelled videos, or an output folder of `track`")
    if arguments.steps is not None and arguments.steps < 1:
        raise InputError(f"--steps {arguments.steps}: give a whole number from 1")
    settings, out = _changes(arguments).applied(), reach(arguments.out)
    device = arguments.device or os.environ.get("TRACKLACE_DEVICE") or "auto"
    from tracklace.training.detector.footage import load_videos
    from tracklace.training.detector.tuning import tune_detector

    with ExitStack() as copies:
        sets = [copies.enter_context(local_copy(reach(text))) for text in arguments.sets]
        videos = load_videos(sets, settings, partial(_filmed, cache(read_records)))
        options = {"zoom": settings.detect.zoom, "steps": arguments.steps, "seed": arguments.seed}
        tune_detector(videos, arguments.detector, out, device=device, **options)
    print(f"Detector: {out}")


def _filmed(
    records: Callable[[Path], dict[str, Source]], outputs: Outputs
) -> tuple[Path | None, tuple[Polygon, ...]]:
    """The pixels of a tracked sequence, and the arenas that its tracks were kept to."""
    source = records(outputs.folder).get(outputs.name, Source(outputs.name))
    job = Job(source, outputs.folder, Settings.parse(remembered(outputs)))
    job.lineage(["tracks"], ["pixels"])
    return source.pixels, tuple(filter(None, [job.drawing().arena, job.settings.detect.arena]))


def init(arguments: Namespace) -> None:
    """Make a DVC project."""
    from tracklace_stages.project.scaffold import create

    create(folder := Path(arguments.folder).expanduser())
    print(f"Put videos or detections in {folder / 'data'}, then run `dvc repro` in {folder}")


def _inputs(arguments: Namespace) -> list[Path]:
    inputs = [reach(text) for text in arguments.inputs]
    if (out := reach(arguments.out)) in inputs:
        raise InputError(f"{out}: is an input too; give --out a folder of its own")
    return inputs


def _is_project(arguments: Namespace) -> bool:
    """Whether a stage command works on the outputs of the DVC project that it is run in."""
    is_outputs = arguments.reads_params and reach(arguments.out) == reach("outputs")
    return bool(arguments.under_dvc or (is_outputs and Path("dvc.yaml").exists()))


def _changes(arguments: Namespace) -> Changes:
    """Each overrides the last: the params file, `--set`, and options such as `--fps`."""
    params = Path(arguments.params) if arguments.params else None
    is_project = _is_project(arguments)
    # A DVC project's params.yaml describes its own outputs, and no other folder.
    is_meant = is_project or (arguments.reads_params and not Path("dvc.yaml").exists())
    if params is None and is_meant and Path("params.yaml").exists():
        params = Path("params.yaml")
    flags = [(key, value) for key, value in vars(arguments).items() if "." in key and value is not None]
    overrides = [*map(parse_assignment, arguments.set), *flags]
    return Changes.read(params, overrides, is_afresh=is_project or not arguments.reads_params)


@contextmanager
def _open(arguments: Namespace, changes: Changes, inputs: Sequence[Path] = ()) -> Iterator[Run]:
    with (
        open_run(reach(arguments.out), changes, Machines.from_arguments(arguments)) as run,
        as_dvc_stage(run, arguments.command, inputs) if arguments.under_dvc else nullcontext(),
    ):
        yield run


@contextmanager
def _reopen(arguments: Namespace) -> Iterator[Run]:
    """A run on the folder's sequences, whose earlier stages agree with its settings."""
    changes = _changes(arguments)
    if not read_records(reach(arguments.out)):
        raise InputError(f"{arguments.out}: holds no sequences; check --out, or run `tracklace detect` first")
    stage = arguments.command if arguments.command in STAGES else STAGES[-1]
    with _open(arguments, changes) as run:
        run.add_recorded_jobs()
        catch_up(run, stage, partial(take_in, is_project=_is_project(arguments)))
        yield run


def _score_and_report(run: Run) -> None:
    """Covers the whole folder. Bad labels, and faults in an earlier run's sequences, are only noted."""
    from tracklace_stages.stages import evaluate, report

    own = {*run.jobs, *run.failures}
    others = replace(run, changes=Changes(), failures={})
    others.add_recorded_jobs(but=own)
    catch_up(others, "report")
    run.jobs, run.failures = dict(sorted((run.jobs | others.jobs).items())), run.failures | others.failures
    scoring = replace(run, failures={})
    scores = evaluate.run_stage(scoring)
    report.run_stage(run)
    earlier = {name: run.failures.pop(name) for name in run.failures.keys() - own}
    for name, error in (scoring.failures | earlier).items():
        logger.warning("%s is left out of the %s: %s", name, "report" if name in earlier else "scores", error)
    print(f"Report: {run.out / PAGE}")
    if (run.out / WORKBOOK).exists():
        print(f"Workbook: {run.out / WORKBOOK}")
    _print_scores(scores, as_json=False)


def _print_tracks(run: Run) -> None:
    untracked = sum(read_notes(job.outputs.path("tracks"))[UNTRACKED] for job in run.jobs.values())
    print(f"Tracks: {run.out / 'tracks'}\nSure detections in no track: {untracked:,}")


def _print_scores(table: dict[str, dict[str, float]], as_json: bool) -> None:
    from tracklace_stages.stages.evaluate import POOLED

    if as_json:
        print(json.dumps(table.get(POOLED, {})))
    elif table:
        _print_table(table)
    else:
        print("No labels, so there is nothing to score.")


def _print_table(table: dict[str, dict[str, float]]) -> None:
    if table:
        scores = pd.DataFrame.from_dict(table, orient="index").filter(_SHOWN_SCORES)
        print(scores.to_string(float_format="{:.2f}".format))
