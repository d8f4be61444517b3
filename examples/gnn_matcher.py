"""A matcher of your own, with a PyTorch Geometric network. See "Adding a matcher" in docs/matchers.md."""

import random

import torch
from torch_geometric.nn import MLP, TransformerConv

from tracklace.detections.scale import scaled
from tracklace.graph import Graph
from tracklace.matchers import flow
from tracklace.matchers.pairwise.networks import with_weights
from tracklace.matchers.pairwise.offline import EDGE_FEATURES
from tracklace.models import checkpoints
from tracklace.settings import Settings
from tracklace.training.loop import optimise


class Network(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.encode = MLP([1 + len(EDGE_FEATURES), 32, 32], norm=None)
        self.past, self.future = (TransformerConv(1, 16, edge_dim=32) for _ in range(2))
        self.head = MLP([64, 32, 1], norm=None)

    def forward(self, data):
        edges, (source, target) = self.encode(data.edge_attr.asinh()), data.edge_index
        arriving = self.past(data.x, data.edge_index, edges)[target]
        leaving = self.future(data.x, data.edge_index.flip(0), edges)[source]
        return self.head(torch.cat([edges, arriving, leaving], dim=1))[:, 0]


class Matcher:
    boxes = 100_000  # in the training mix
    build = staticmethod(flow.build)  # candidate edges, with the features of a Kalman filter

    def classify(self, scene, graph, settings):
        network = with_weights(Network(), settings.classify.matcher, settings)
        probability = network(graph.to_torch_geometric()).sigmoid().detach().numpy()
        return Graph.scored(graph.node_probability, graph.source, graph.target, probability)

    def train(self, scenes, *, seed, start):
        torch.manual_seed(seed)
        network, samples, rng = Network(), [], random.Random(seed)
        if start:
            checkpoints.load(network, start, "gnn_matcher:MATCHER")
        for labelled in scenes:
            if len((graph := self.build(scaled(labelled.scene), Settings())).source):
                samples.append((graph.to_torch_geometric(), labelled.links(graph.source, graph.target)))

        def loss():
            data, links = rng.choice(samples)
            return torch.nn.BCEWithLogitsLoss()(network(data), torch.tensor(links).float())

        optimise(network, loss, steps=150, learning_rate=0.02, title="network")
        return network


MATCHER = Matcher()
