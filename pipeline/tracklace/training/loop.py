"""The optimisation loop that every learned part shares."""

import logging
from collections.abc import Callable

import torch
from torch import Tensor, nn
from tqdm import tqdm

WARM_UP_SHARE = 0.03
WEIGHT_DECAY = 0.02
MOMENTUM = 0.95
NEWTON_SCHULZ = ((3.4445, -4.775, 2.0315),) * 5  # the coefficients of Jordan et al. 2024, for each iteration


def optimise(
    module: nn.Module, next_loss: Callable[[], Tensor], *, steps: int, learning_rate: float = 5e-3, title: str
) -> float:
    """Take `steps` steps on the losses of fresh batches, and return the mean loss of the last tenth.

    Weight matrices follow Muon, which on networks this small needs far fewer steps than Adam.
    """
    matrices = [p for p in module.parameters() if p.ndim == 2 and min(p.shape) > 4]
    others = [p for p in module.parameters() if p.ndim != 2 or min(p.shape) <= 4]
    adam = torch.optim.AdamW(others, learning_rate, weight_decay=0, fused=True)
    momenta = [torch.zeros_like(matrix) for matrix in matrices]
    losses = []
    module.train()
    torch.set_flush_denormal(True)  # gradients of settled examples underflow, and are then many times slower
    for step in tqdm(range(steps), title, disable=None, leave=False):
        progress = (step + 0.5) / steps
        loss = next_loss()
        module.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(module.parameters(), 1.0)
        adam.param_groups[0]["lr"] = rate = learning_rate * min(progress / WARM_UP_SHARE, 1 - progress)
        adam.step()
        with torch.no_grad():
            for matrix, momentum in zip(matrices, momenta, strict=True):
                _muon_step(matrix, momentum, rate)
        losses.append(loss.item())
    torch.set_flush_denormal(False)
    module.eval()
    final = float(torch.tensor(losses[-max(steps // 10, 1) :]).mean())
    logging.getLogger(__name__).info("trained the %s for %d steps, to a loss of %.4f", title, steps, final)
    return final


def _muon_step(matrix: Tensor, momentum: Tensor, rate: float) -> None:
    """Step along the orthogonalised Nesterov momentum, by as much as AdamW would.

    `torch.optim.Muon` does this in bfloat16, which doubles the time of training on a processor without it.
    """
    if matrix.grad is None:
        return
    update = matrix.grad.lerp(momentum.lerp_(matrix.grad, 1 - MOMENTUM), MOMENTUM)
    is_tall = len(update) > len(update.T)
    update = (update.T if is_tall else update) / update.norm().clamp(min=1e-7)
    for a, b, c in NEWTON_SCHULZ:
        gram = update @ update.T
        update = torch.addmm(update, torch.addmm(gram, gram, gram, beta=b, alpha=c), update, beta=a)
    matrix.mul_(1 - rate * WEIGHT_DECAY)
    matrix.sub_(update.T if is_tall else update, alpha=0.2 * rate * max(matrix.shape) ** 0.5)
