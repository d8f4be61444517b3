import pytest
import torch

from tracklace.training.loop import WEIGHT_DECAY, _muon_step


@pytest.mark.parametrize("shape", [(16, 48), (48, 16)])
def test_the_muon_step_is_torchs_but_for_rounding(shape):
    torch.manual_seed(0)
    ours, theirs, momentum = torch.zeros(shape), torch.zeros(shape), torch.zeros(shape)
    muon = torch.optim.Muon([theirs], 0.1, WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw")
    for _ in range(3):
        ours.grad = theirs.grad = torch.randn(shape)
        _muon_step(ours, momentum, 0.1)
        muon.step()
    assert (ours - theirs).norm() < 0.05 * theirs.norm()
