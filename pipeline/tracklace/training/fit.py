"""`tracklace train`: from folders of footage to a model file."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from tracklace.analysis import metrics
from tracklace.errors import InputError
from tracklace.models import checkpoints
from tracklace.models.shipped import weights_path
from tracklace.settings import Settings
from tracklace.tracking import track_scene
from tracklace.training.augment import as_points, excerpt
from tracklace.training.dataset import mix_scenes
from tracklace.training.labelled import LabelledScene, label_scene, labelled_span
from tracklace.training.recipes import distillation
from tracklace.training.recipes.contract import recipe_named
from tracklace.training.recipes.mpn import train_model
from tracklace.training.sets import load_footage, load_sets
from tracklace.training.shards import Shard
from tracklace.training.simulated_appearance import with_appearance
from tracklace.training.simulator.detection import detect_perfectly

log = logging.getLogger(__name__)

HELD_OUT_SHARE = 0.2  # the end of each sequence, when fine-tuning
FINE_TUNING_BOXES = 1_000_000
FINE_TUNING_SIMULATED_SHARE = 0.4  # with less, the model fits one sequence at the cost of the next
FINE_TUNING_REDETECTED_SHARE = 0.1
SELF_TRAINING_BOXES = 300_000
SELF_TRAINING_REDETECTED_SHARE = 0.8  # a simulated detector makes hard cases out of tracks that were easy
SHARD_BOXES = 500_000  # in fewer, one crowded clip would upset the shares of the mix


def train(
    set_dirs: Sequence[Path],
    out: Path,
    *,
    settings: Settings,
    start: str | None = None,
    teachers: Sequence[str] = (),
    seed: int = 0,
    simulated_only: bool = False,
) -> dict[str, dict[str, float]]:
    """Train the matcher that `settings` names, from nothing or from the model `start`, and write it to `out`.

    With `teachers`, those models of `mpn` are distilled into one instead.
    Fine-tuning `mpn` also learns from unlabelled footage and output folders, which are model-labelled.
    When fine-tuning, returns the scores "before" and "after" on labelled frames that training did not see.
    """
    recipe = recipe_named(name := settings.classify.matcher)
    if simulated_only == bool(set_dirs):
        raise InputError("give either footage or --simulated")
    if teachers and (start or name != "mpn"):
        raise InputError("--distil is for mpn, and starts from its first model; drop --from and --matcher")
    weights = weights_path(name, start) if start else None
    to_distil = [weights_path(name, each) for each in teachers]
    if start:
        settings = _with_model(settings, start)
    sequences = (load_footage if start and name == "mpn" else load_sets)(set_dirs, settings)
    if name == "mpn" and not start:  # its mix is too large to hold
        make = partial(distillation.distil, to_distil) if teachers else train_model
        shards = mix_in_shards(sequences, seed, distillation.BOXES if teachers else recipe.boxes)
        checkpoints.save(make(shards, seed=seed), out, name)
        return {}
    held_out: list[LabelledScene] = []
    if start and sequences:
        labelled, held_out = _split([each for each in sequences if not each.is_model_labelled])
        model_labelled = [each for each in sequences if each.is_model_labelled]
        clips = _fine_tuning_clips(labelled, model_labelled, seed)
    else:
        clips = mix_scenes(
            sequences, seed, boxes=min(recipe.boxes, FINE_TUNING_BOXES) if start else recipe.boxes
        )
    if not clips:
        raise InputError("the footage has too few frames to learn from; give more of it")
    # Scored first, since `out` may be the very file that training starts from.
    scores = {"before": _score(held_out, settings)} if held_out else {}
    model = recipe.train(with_appearance(clips, seed), seed=seed, start=weights)
    checkpoints.save(model, out, name)
    return scores | {"after": _score(held_out, _with_model(settings, str(out.absolute())))} if scores else {}


def mix_in_shards(sequences: list[LabelledScene], seed: int, boxes: int) -> list[Shard]:
    """A training mix of about so many boxes."""
    count = max(round(boxes / SHARD_BOXES), 1)
    seeds = np.random.SeedSequence(seed).generate_state(count)
    return [partial(_shard, sequences, int(each), boxes // count) for each in seeds]


def _shard(sequences: list[LabelledScene], seed: int, boxes: int) -> list[LabelledScene]:
    return with_appearance(mix_scenes(sequences, seed, boxes=boxes), seed)


def _fine_tuning_clips(
    labelled: list[LabelledScene], model_labelled: list[LabelledScene], seed: int
) -> list[LabelledScene]:
    clips = []
    if labelled:
        clips += mix_scenes(
            labelled,
            seed,
            boxes=FINE_TUNING_BOXES,
            simulated_share=FINE_TUNING_SIMULATED_SHARE,
            redetected_share=FINE_TUNING_REDETECTED_SHARE,
        )
    if model_labelled:
        log.info("%d sequences are model-labelled, and so are not scored", len(model_labelled))
        clips += mix_scenes(
            model_labelled,
            seed,
            boxes=SELF_TRAINING_BOXES,
            simulated_share=0,
            redetected_share=SELF_TRAINING_REDETECTED_SHARE,
        )
    return clips


def _split(sequences: list[LabelledScene]) -> tuple[list[LabelledScene], list[LabelledScene]]:
    """The start and the end of each sequence. Labels stand in for detections where there are none."""
    starts, ends = [], []
    for sequence in sequences:
        span = labelled_span(sequence.labels, sequence.scene.frames.first)
        split = len(span) - int(HELD_OUT_SHARE * len(span))
        starts.append(excerpt(sequence, span[:split]))
        if span[split:]:
            end = excerpt(sequence, span[split:])
            if not len(sequence.scene):
                frames, camera = end.scene.frames, end.scene.camera
                end = label_scene(detect_perfectly(end.labels, frames, camera), end.labels)
                end = as_points(np.random.default_rng(0), end) if sequence.scene.is_points else end
            ends.append(end)
    return starts, ends


def _with_model(settings: Settings, model: str) -> Settings:
    return settings.model_copy(update={"classify": settings.classify.model_copy(update={"model": model})})


def _score(sequences: list[LabelledScene], settings: Settings) -> dict[str, float]:
    evaluations = [metrics.evaluate(track_scene(each.scene, settings), each.labels) for each in sequences]
    return metrics.pool(evaluations).scores()
