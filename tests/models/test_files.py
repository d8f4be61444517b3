import numpy as np
import pytest
import torch

from tracklace.errors import InputError
from tracklace.matchers.mpn.network import Linkers
from tracklace.models import checkpoints
from tracklace.models.compiled import CompiledAlgebra
from tracklace.models.files import read_model
from tracklace.models.layers import MLP
from tracklace.models.trainable import Trainable


def test_features_that_are_newer_than_a_model_weigh_nothing(tmp_path):
    checkpoints.save(old := Trainable(MLP, ["a", "b"], 16, 1), tmp_path / "old", "mpn")
    checkpoints.load(trainable := Trainable(MLP, ["b", "new", "a"], 16, 1), tmp_path / "old", "mpn")
    compiled = MLP(CompiledAlgebra(read_model(tmp_path / "old", "mpn")), ["b", "new", "a"], 16, 1)
    expected = old(torch.tensor([[1.0, 2.0]])).item()
    assert trainable(torch.tensor([[2.0, 99.0, 1.0]])).item() == pytest.approx(expected, abs=1e-6)
    assert compiled(np.float32([[2, 99, 1]])).item() == pytest.approx(expected, abs=1e-6)


def test_a_model_with_an_unknown_feature_is_refused(tmp_path):
    checkpoints.save(Trainable(MLP, ["a", "b"], 16, 1), tmp_path / "other", "mpn")
    with pytest.raises(InputError, match="do not fit"):
        checkpoints.load(Trainable(MLP, ["a", "c"], 16, 1), tmp_path / "other", "mpn")


def test_a_model_keeps_its_own_shape(tmp_path):
    checkpoints.save(Trainable(Linkers, shape={"far.hidden": 32, "far.steps": 3}), tmp_path / "deep", "mpn")
    stored = read_model(tmp_path / "deep", "mpn")
    assert stored.shape == {"near.hidden": 16, "near.steps": 1, "far.hidden": 32, "far.steps": 3}
    assert len(Linkers(CompiledAlgebra(stored)).far.update_edges) == 3
