"""Steps that these matchers share: triage, the longest edge, and passing decisions on to the solver."""

import numpy as np

from tracklace.arrays import Flags, Floats
from tracklace.detections.triage import real_probability
from tracklace.graph import Graph
from tracklace.models.inference import shared_model
from tracklace.scene import ScaledScene
from tracklace.settings import Settings

# `solve` takes an unrivalled edge from 0.38 at its default costs, so it repeats what a method has decided.
ACCEPTED = 0.4
REJECTED = 0.3
LEAST_GAP_FRAMES = 2.5


def triaged(scene: ScaledScene, settings: Settings) -> Graph:
    """Every box with triage's probability, and no edges."""
    return Graph.of_nodes(real_probability(scene, shared_model(settings)))


def gap_limit(scene: ScaledScene, settings: Settings, own_seconds: float) -> float:
    """The longest edge: the method's own limit, stretched for slow frame rates, within the user's."""
    return min(
        max(own_seconds, LEAST_GAP_FRAMES * scene.frames.sample_seconds), settings.graph.gap(scene.pace)
    )


def committed(probability: Floats, chosen: Flags) -> Floats:
    """The probabilities, moved where needed to the side of `solve`'s threshold that the method chose."""
    bounded = np.where(chosen, np.maximum(probability, ACCEPTED), np.minimum(probability, REJECTED))
    return bounded.astype(np.float32)
