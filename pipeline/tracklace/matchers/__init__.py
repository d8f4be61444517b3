"""The methods that score a graph. Each is a module that follows `Matcher`."""

from importlib import import_module
from typing import Protocol, cast

from tracklace.graph.structure import Graph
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
    return matcher_named(settings.classify.matcher).build(scene, settings)


def classify(scene: Scene, graph: Graph, settings: Settings) -> Graph:
    """The classify stage."""
    return matcher_named(settings.classify.matcher).classify(scene, graph, settings)
