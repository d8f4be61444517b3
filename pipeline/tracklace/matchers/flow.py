"""`flow`: the classical maximum a posteriori formulation. Costs are likelihoods; `solve` does the rest."""

from scipy.special import expit

from tracklace.graph import Graph
from tracklace.matchers.pairwise.evidence import Evidence
from tracklace.matchers.pairwise.graphs import gap_limit, triaged
from tracklace.matchers.pairwise.offline import candidate_graph, scored
from tracklace.matchers.pairwise.tracks import appearance_log_ratio
from tracklace.scene import ScaledScene
from tracklace.settings import Settings

MAX_GAP_SECONDS = 2.0
MISS_COST = 0.8  # nats for each e-fold of missed frames
END_COST = 1.0  # nats: loose ends crowd around occlusions, so a new track there is less of a surprise
TEMPERATURE = 2.0  # successive boxes err alike, so their likelihoods overstate the evidence


def build(scene: ScaledScene, settings: Settings) -> Graph:
    """Confident detections, with transition and skip edges."""
    evidence = Evidence.gather(scene, triaged(scene, settings).node_probability)
    return candidate_graph(scene, evidence, gap_limit(scene, settings, MAX_GAP_SECONDS))


def classify(scene: ScaledScene, graph: Graph, settings: Settings) -> Graph:
    """Each edge's likelihood under motion, forward and backward, and under appearance."""
    pairs = graph.edge_features
    motion = (pairs["motion_log_odds"] + pairs["backward_motion_log_odds"]) / 2
    return scored(
        graph,
        expit(
            (motion + appearance_log_ratio(pairs) - END_COST - MISS_COST * pairs["missed_frames"])
            / TEMPERATURE
        ),
    )
