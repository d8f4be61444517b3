"""The optimisation loop that every learned part shares."""

import logging
from collections import defaultdict
from collections.abc import Callable

import torch
from torch import Tensor, nn
from tqdm import tqdm

WARM_UP_SHARE = 0.03
WEIGHT_DECAY = 0.02
MOMENTUM = 0.95
NEWTON_SCHULZ = ((3.4445, -4.775, 2.0315),) * 5  # the coefficients of Jordan et al. 2024, for each iteration


def optimise(
    module: nn.Module,
    next_loss: Callable[[], Tensor],
    *,
    steps: int,
    learning_rate: float = 5e-3,
    weight_decay: float = WEIGHT_DECAY,
    title: str,
) -> float:
    """Take `steps` steps on the losses of fresh batches, and return the mean loss of the last tenth.

    Weight matrices follow Muon, which on networks this small needs far fewer steps than Adam.
    """
    by_shape: dict[torch.Size, list[Tensor]] = defaultdict(list)  # stepped together, in fewer calls
    others: list[Tensor] = []
    for weights in module.parameters():
        (by_shape[weights.shape] if weights.ndim == 2 and min(weights.shape) > 4 else others).append(weights)
    adam = torch.optim.AdamW(others, learning_rate, weight_decay=0, fused=True)
    momenta = [torch.zeros_like(torch.stack(matrices)) for matrices in by_shape.values()]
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
            for matrices, momentum in zip(by_shape.values(), momenta, strict=True):
                _muon_step(matrices, momentum, rate, weight_decay)
        losses.append(loss.detach())
    torch.set_flush_denormal(False)
    module.eval()
    final = float(torch.stack(losses[-max(steps // 10, 1) :]).mean())
    logging.getLogger(__name__).info("trained the %s for %d steps, to a loss of %.4f", title, steps, final)
    return final


def _muon_step(matrices: list[Tensor], momentum: Tensor, rate: float, weight_decay: float) -> None:
    """Step along the orthogonalised Nesterov momentum, by as much as AdamW would.

    `torch.optim.Muon` does this in bfloat16, which doubles the time of training on a processor without it.
    """
    gradient = torch.stack([torch.zeros_like(each) if each.grad is None else each.grad for each in matrices])
    update = gradient.lerp(momentum.lerp_(gradient, 1 - MOMENTUM), MOMENTUM)
    rows, columns = matrices[0].shape
    update = (update.mT if rows > columns else update) / update.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    for a, b, c in NEWTON_SCHULZ:
        gram = update @ update.mT
        update = torch.baddbmm(update, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), update, beta=a)
    for matrix, step in zip(matrices, update.mT if rows > columns else update, strict=True):
        if matrix.grad is not None:
            matrix.mul_(1 - rate * weight_decay).sub_(step, alpha=0.2 * rate * max(rows, columns) ** 0.5)
