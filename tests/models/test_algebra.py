import subprocess
import sys
from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import torch

import tracklace
from tracklace.kernels.records import width
from tracklace.matchers.mpn.edge_features import EDGE
from tracklace.matchers.mpn.network import Linkers
from tracklace.matchers.mpn.node_features import NODE
from tracklace.models.compiled import CompiledAlgebra
from tracklace.models.files import Model, read_model, write_model
from tracklace.models.layers import MLP
from tracklace.models.shipped import weights_path
from tracklace.models.trainable import Trainable, as_model
from tracklace.tracking import track_scene
from tracklace.training.simulator import simulate


def normal(rng, *shape):
    return rng.normal(size=shape).astype(np.float32)


@pytest.mark.parametrize("rows", [0, 1, 5, 6, 7, 100])
def test_a_compiled_mlp_gives_what_torch_does(rows):
    network, inputs = Trainable(MLP, 11, 32, 16, 25), normal(np.random.default_rng(rows), rows, 11)
    expected = network(torch.from_numpy(inputs)).detach()
    np.testing.assert_allclose(
        MLP(CompiledAlgebra(as_model(network)), 11, 32, 16, 25)(inputs), expected, atol=1e-5
    )


@pytest.mark.parametrize("near", [True, False])
@pytest.mark.parametrize("edges", [0, 1, 200])
def test_a_compiled_linker_gives_what_torch_does(near, edges):
    rng, linkers = np.random.default_rng(edges), Trainable(Linkers)
    graph = normal(rng, 50, width(NODE)), normal(rng, edges, width(EDGE)), *rng.integers(50, size=(2, edges))
    real, steps = Linkers(CompiledAlgebra(as_model(linkers)))(near, *graph)
    expected_real, expected_steps = linkers(near, *map(torch.from_numpy, graph))
    np.testing.assert_allclose(real, expected_real.detach(), atol=1e-5)
    np.testing.assert_allclose(steps, torch.stack(expected_steps).detach(), atol=1e-5)


def test_a_copy_learns_apart_from_its_original():
    original = Trainable(MLP, 3, 16, 1)
    (copied := deepcopy(original))(torch.ones(2, 3)).sum().backward()
    assert all(weights.grad is None for weights in original.parameters())
    assert all(weights.grad is not None for weights in copied.parameters())


def test_states_that_would_spill_into_the_next_row_are_refused():
    with pytest.raises(AssertionError, match="whole lanes"):
        CompiledAlgebra(Model({})).relu(np.ones((2, 24), np.float32))


def test_weights_of_another_shape_are_refused(tmp_path):
    model = read_model(weights_path("mpn", "default"), "mpn")
    write_model(
        replace(model, weights=model.weights | {"triage.0.bias": np.zeros(1, np.float32)}),
        tmp_path / "model",
        "mpn",
    )
    scene = simulate(np.random.default_rng(0), "walkers", seconds=1).scene
    settings = tracklace.Settings.parse({"classify": {"model": str(tmp_path / "model")}})
    with pytest.raises(tracklace.InputError, match="do not fit"):
        track_scene(scene, settings)


def test_tracking_from_boxes_does_not_import_torch():
    program = """
import sys, pandas, tracklace
boxes = pandas.DataFrame({"frame": range(30), "left": 10, "top": 10, "width": 40, "height": 90})
print(len(tracklace.track(boxes, fps=30)), "torch" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["30", "False"]
