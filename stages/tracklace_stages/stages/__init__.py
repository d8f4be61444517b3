"""The eight stages: detect, camera, embed, graph, classify, solve, evaluate and report."""
