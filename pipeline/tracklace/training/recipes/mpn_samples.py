"""What the default model learns from one shard: it tracks the clips, and notes each network's inputs."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from tracklace.arrays import Floats
from tracklace.detections.classes import class_groups
from tracklace.detections.scale import scaled
from tracklace.detections.triage import box_features, rate_boxes, triage_network
from tracklace.kernels.records import as_matrix
from tracklace.matchers.mpn import matcher as mpn
from tracklace.matchers.mpn.network import Linkers
from tracklace.matchers.mpn.rounds import link_in_rounds
from tracklace.matchers.mpn.tracklet_graph import TrackletGraph
from tracklace.models.compiled import CompiledAlgebra
from tracklace.models.files import Model
from tracklace.refinement.refiner import Refiner
from tracklace.settings import Settings
from tracklace.solver.flow import cheapest_paths
from tracklace.training.augment import littered
from tracklace.training.labelled import UNJUDGED, LabelledScene
from tracklace.training.recipes.linker_samples import Piece, batched, model_labelled_targets, pieces, targets
from tracklace.training.recipes.refiner_samples import refiner_samples

TRIAGE_BOXES_PER_SCENE = 2000
LITTERED_SHARE = 0.12  # of the clips; the linker is spared, since triage sets litter aside
BATCH_PIECES = 20

Rows = tuple[Floats, ...]  # columns of equal length


class Samples(NamedTuple):
    """Batches for the two linkers, and rows for the refiner."""

    near: list[Piece]
    far: list[Piece]
    refiner: list[Rows]


def triage_samples(clips: list[LabelledScene], rng: Generator) -> list[Rows]:
    """The features of some boxes of each clip, and whether they are real."""
    samples: list[Rows] = []
    for labelled in clips:
        if not labelled.is_model_labelled:  # from those, it would learn only to repeat itself
            if labelled.scene.is_scored and rng.random() < LITTERED_SHARE:
                labelled = littered(rng, labelled)
            rows = rng.permutation(np.flatnonzero(labelled.identity != UNJUDGED))[:TRIAGE_BOXES_PER_SCENE]
            features = as_matrix(box_features(scene := scaled(labelled.scene), class_groups(scene))[rows])
            samples.append((features, (labelled.identity[rows] >= 0).astype(np.float32)))
    return samples


def tracking_samples(
    model: Model,
    clips: list[LabelledScene],
    rng: Generator,
    *,
    follows_targets: bool,
    refiner_stride: int | None,
    is_self_taught: Callable[[LabelledScene], bool] | None = None,
) -> Samples:
    """The graphs of all rounds, whose links `model` chooses unless it `follows_targets`.

    The finished tracks of one clip in `refiner_stride` give rows for the refiner.
    In a clip that `is_self_taught`, the targets are the model's own opinion, so that it keeps that.
    """
    algebra, settings, samples = CompiledAlgebra(model), Settings(), Samples([], [], [])
    triage, linker = triage_network(algebra / "triage"), Linkers(algebra / "linker")
    reach_seconds = Refiner(algebra / "refiner").reach_seconds

    def predict(tracklet_graph: TrackletGraph) -> tuple[Floats, Floats]:
        opinion = mpn.predict(linker, tracklet_graph)
        if labelled.is_model_labelled:
            wanted = model_labelled_targets(tracklet_graph, identity, labelled.open_spans, *opinion)
        else:
            wanted = targets(tracklet_graph, identity)
        if keeps_opinion:
            wanted = wanted._replace(real=opinion[0], link=opinion[1])
        kept = samples.near if tracklet_graph.plan.near else samples.far
        kept.extend(pieces(tracklet_graph, wanted, rng))
        if follows_targets:
            return wanted.real, wanted.link * rng.uniform(0.7, 1, len(wanted.link)).astype(np.float32)
        return opinion

    for index, labelled in enumerate(clips):
        class_group = class_groups(scene := scaled(labelled.scene))
        graph = mpn.first_graph(scene, class_group, rate_boxes(triage, scene, class_group), settings.graph)
        if not graph.node_probability.any():
            continue
        identity = labelled.identity[graph.node_probability > 0]
        keeps_opinion = is_self_taught is not None and is_self_taught(labelled)
        scored = link_in_rounds(scene, graph, settings.graph, predict)
        if refiner_stride and not (index % refiner_stride or scene.is_points or labelled.is_model_labelled):
            paths = cheapest_paths(scene, scored, settings.solve)
            samples.refiner.extend(refiner_samples(labelled, scene, paths, reach_seconds, rng))
    near, far = (batched(kind, BATCH_PIECES, rng) for kind in samples[:2])
    return Samples(near, far, samples.refiner)
