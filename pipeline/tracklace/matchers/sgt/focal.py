"""The focal loss, and the way back from its scores to probabilities."""

import numpy as np
from scipy.special import expit
from torch import Tensor
from torch.nn.functional import logsigmoid

from tracklace.arrays import Floats

ALPHA, GAMMA = 0.25, 2


def focal_loss(logits: Tensor, truth: Tensor) -> Tensor:
    """Cross-entropy in which easy examples fade, for each element."""
    log_right = logsigmoid(logits * (2 * truth - 1))
    return -(ALPHA * truth + (1 - ALPHA) * (1 - truth)) * (1 - log_right.exp()).pow(GAMMA) * log_right


def calibrated(logits: Floats) -> Floats:
    """The share of positives for which these logits minimise the loss. `solve` needs true probabilities."""

    def pull(logit: Floats) -> Floats:
        """How fast a positive's loss falls as its logit rises."""
        wrong = expit(-logit)
        return np.asarray(wrong**GAMMA * (wrong + GAMMA * (1 - wrong) * np.logaddexp(0, -logit)))

    down, up = (1 - ALPHA) * pull(-logits), ALPHA * pull(logits)
    return np.asarray(down / (down + up))
