"""The methods that score a graph. Each is a module that follows `Matcher`."""

from importlib import import_module
from typing import Protocol, cast

from tracklace.graph.structure import Graph
from tracklace.matchers.windows import in_windows
from tracklace.scene import Scene
from tracklace.settings import Settings


class Matcher(Protocol):
    """What a matcher's module provides. A learned one has a `train` function too."""

    def build(self, scene: Scene, settings: Settings) -> Graph:
        """The graph that the method starts from."""

    def classify(self, scene: Scene, graph: Graph, settings: Settings) -> Graph:
        """A graph with a probability on every node and edge."""


def matcher_named(name: str) -> Matcher:
    """Import a matcher on demand, since some need libraries that are slow to load."""
    return cast(Matcher, import_module(f"{__name__}.{name.replace('-', '_')}"))


def build_graph(scene: Scene, settings: Settings) -> Graph:
    """The graph stage."""
    matcher = matcher_named(settings.classify.matcher)
    return in_windows(scene, None, lambda part, _: matcher.build(part, settings), settings.graph)


def classify(scene: Scene, graph: Graph, settings: Settings) -> Graph:
    """The classify stage."""
    matcher = matcher_named(settings.classify.matcher)
    return in_windows(
        scene, graph, lambda part, piece: matcher.classify(part, cast(Graph, piece), settings), settings.graph
    )
