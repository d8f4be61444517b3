"""The optimisation loop that every learned part shares."""

import logging
from collections.abc import Callable

import torch
from torch import Tensor, nn
from tqdm import tqdm

WARM_UP_SHARE = 0.03
WEIGHT_DECAY = 0.02


def optimise(
    module: nn.Module, next_loss: Callable[[], Tensor], *, steps: int, learning_rate: float = 5e-3, title: str
) -> float:
    """Take `steps` steps on the losses of fresh batches, and return the mean loss of the last tenth.

    Weight matrices follow Muon, which on networks this small needs far fewer steps than Adam.
    """
    matrices = [p for p in module.parameters() if p.ndim == 2 and min(p.shape) > 4]
    others = [p for p in module.parameters() if p.ndim != 2 or min(p.shape) <= 4]
    optimisers: list[torch.optim.Optimizer] = [
        torch.optim.AdamW(others, learning_rate, weight_decay=0, fused=True)
    ]
    if matrices:
        optimisers.append(
            torch.optim.Muon(matrices, learning_rate, WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw")
        )
    losses = []
    module.train()
    torch.set_flush_denormal(True)  # gradients of settled examples underflow, and are then many times slower
    for step in tqdm(range(steps), title, disable=None, leave=False):
        progress = (step + 0.5) / steps
        loss = next_loss()
        module.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(module.parameters(), 1.0)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = learning_rate * min(progress / WARM_UP_SHARE, 1 - progress)
            optimiser.step()
        losses.append(loss.item())
    torch.set_flush_denormal(False)
    module.eval()
    final = float(torch.tensor(losses[-max(steps // 10, 1) :]).mean())
    logging.getLogger(__name__).info("trained the %s for %d steps, to a loss of %.4f", title, steps, final)
    return final
