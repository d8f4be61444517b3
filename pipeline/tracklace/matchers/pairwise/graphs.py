"""The first and last steps that these matchers' graphs have in common."""

import numpy as np

from tracklace.arrays import Flags, Floats
from tracklace.graph.structure import Graph
from tracklace.graph.triage import real_probability
from tracklace.scene import Scene

# `solve` takes an unrivalled edge from 0.38 at its default costs, so it repeats what a method has decided.
ACCEPTED = 0.4
REJECTED = 0.3


def triaged(scene: Scene) -> Graph:
    """Every box with triage's probability, and no edges."""
    no_rows = np.zeros(0, np.int32)
    return Graph(real_probability(scene), no_rows, no_rows, np.zeros(0, np.float32))


def committed(probability: Floats, chosen: Flags) -> Floats:
    """The probabilities, moved where needed to the side of `solve`'s threshold that the method chose."""
    bounded = np.where(chosen, np.maximum(probability, ACCEPTED), np.minimum(probability, REJECTED))
    return bounded.astype(np.float32)
