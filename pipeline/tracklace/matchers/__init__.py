"""The methods that build a graph and score it."""

from tracklace.matchers.contract import Matcher, build_graph, classify

__all__ = ["Matcher", "build_graph", "classify"]
