import pytest
import torch

from tracklace.training.loop import WEIGHT_DECAY, _muon_step


@pytest.mark.parametrize("shape", [(16, 48), (48, 16)])
def test_the_muon_step_is_torchs_but_for_rounding(shape):
    torch.manual_seed(0)
    ours, theirs = ([torch.zeros(shape), torch.zeros(shape)] for _ in range(2))
    muon = torch.optim.Muon(theirs, 0.1, WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw")
    momentum = torch.zeros(2, *shape)
    for _ in range(3):
        for own, other, size in zip(ours, theirs, (1, 100), strict=True):  # each is normalised by itself
            own.grad = other.grad = size * torch.randn(shape)
        _muon_step(ours, momentum, 0.1, WEIGHT_DECAY)
        muon.step()
    assert all((own - other).norm() < 0.05 * other.norm() for own, other in zip(ours, theirs, strict=True))
