"""What a matcher provides, and the two stages that call it."""

from functools import partial
from typing import Protocol, runtime_checkable

from tracklace.detections.scale import scaled
from tracklace.errors import InputError
from tracklace.graph import Graph
from tracklace.matchers.copies import of_all_boxes, of_originals, through_copies
from tracklace.matchers.input_ids import with_input_ids
from tracklace.matchers.rests import with_rests
from tracklace.matchers.windows import in_windows
from tracklace.scene import ScaledScene, Scene
from tracklace.settings import Settings
from tracklace.storage.user_code import FunctionName


@runtime_checkable
class Matcher(Protocol):
    """The functions of a matcher's module or object. A learned one also has a `training.Recipe`."""

    def build(self, scene: ScaledScene, settings: Settings) -> Graph:
        """The graph that the method starts from."""

    def classify(self, scene: ScaledScene, graph: Graph, settings: Settings) -> Graph:
        """A graph with a probability on every node and edge."""


def matcher_named(name: str) -> Matcher:
    """Import a matcher on demand, since some need libraries that are slow to load."""
    match name:
        case "mpn":
            from tracklace.matchers.mpn import matcher as mpn

            return mpn
        case "mpn-dense":
            from tracklace.matchers.mpn_dense import matcher as mpn_dense

            return mpn_dense
        case "hypergraph":
            from tracklace.matchers.hypergraph import matcher as hypergraph

            return hypergraph
        case "sgt":
            from tracklace.matchers.sgt import matcher as sgt

            return sgt
        case "flow":
            from tracklace.matchers import flow

            return flow
        case "kalman":
            from tracklace.matchers import kalman

            return kalman
        case _:
            own = (named := FunctionName.parse(name)) and named.load()
            if not isinstance(own, Matcher):
                raise InputError(f"{name}: is not a matcher; name an object with `build` and `classify`")
            return own


def build_graph(scene: Scene, settings: Settings) -> Graph:
    """The graph stage."""
    matcher, scene = matcher_named(settings.classify.matcher), scaled(scene)
    if held := scene.held:
        return of_all_boxes(build_graph(held.scene, settings), held.original)
    blank = Graph.of_nodes(scene.confidence)
    return in_windows(scene, blank, lambda part, _: matcher.build(part, settings), settings.graph)


def classify(scene: Scene, graph: Graph, settings: Settings) -> Graph:
    """The classify stage."""
    scene = scaled(scene)
    return with_input_ids(scene, _scored(scene, graph, settings), settings)


def _scored(scene: ScaledScene, graph: Graph, settings: Settings) -> Graph:
    matcher = matcher_named(settings.classify.matcher)
    if held := scene.held:
        graph = _scored(held.scene, of_originals(graph, held.original), settings)
        return through_copies(of_all_boxes(graph, held.original), held.original)
    graph = in_windows(scene, graph, partial(matcher.classify, settings=settings), settings.graph)
    graph = with_rests(scene, graph, settings.graph)
    if beside := scene.bystanders:
        as_seen = _scored(beside.scene, build_graph(beside.scene, settings), settings)
        return graph.overruled(as_seen, beside.stands)
    return graph
