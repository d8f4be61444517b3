"""Sinkhorn's normalisation on a sparse matrix, with slack for births and deaths."""

import torch
from torch import Tensor

ITERATIONS = 3


def log_sinkhorn(
    scores: Tensor,
    row: Tensor,
    column: Tensor,
    row_slack: Tensor,
    column_slack: Tensor,
    iterations: int = ITERATIONS,
) -> Tensor:
    """The log of each entry, after rows and then columns have been normalised `iterations` times.

    A slack is the score of staying unmatched. It counts in its own row's or column's sum, but the slacks
    are not normalised together, so any number of tracks may be missed and any number of boxes be new.
    """
    for _ in range(iterations):
        scores, row_slack = _normalised(scores, row, row_slack)
        scores, column_slack = _normalised(scores, column, column_slack)
    return scores


def _normalised(scores: Tensor, line: Tensor, slack: Tensor) -> tuple[Tensor, Tensor]:
    peak = slack.detach().scatter_reduce(0, line, scores.detach(), "amax")
    shifted = torch.exp(scores - peak.index_select(0, line))
    total = torch.exp(slack - peak).index_add(0, line, shifted).log() + peak
    return scores - total.index_select(0, line), slack - total
