"""A user's objective on the fused engine. torch differentiates the few lines of the objective, and
the kernels carry its slopes through the distribution and the network.
"""

from typing import Any

import numpy as np
import torch

from rlrepro.training.engines.fused.distributions import Categorical, Gaussian
from rlrepro.training.engines.fused.rollout import Rollout
from rlrepro.training.engines.objective import Minibatch, Objective
from rlrepro.training.kernels.compilation import kernel
from rlrepro.training.kernels.elementary import Floats, exp


@kernel
def probability_ratios(log_probs: Floats, old_log_probs: Floats) -> Floats:
    """r = p / p_old. The last bit of torch's own exp depends on the CPU."""
    ratios = np.empty(len(log_probs), np.float32)
    for i in range(len(ratios)):
        ratios[i] = exp(np.float64(log_probs[i]) - old_log_probs[i])
    return ratios


def differentiate(
    objective: Objective,
    distribution: Categorical | Gaussian,
    evaluated: tuple[Floats, Floats, Any],
    batch: Rollout,
    clip_range: float,
    ent_coef: float,
) -> tuple[float, Floats]:
    """The objective L, and the slope of L - ent_coef * mean H by the policy network's outputs.

    `evaluated` holds those outputs, the log-probabilities, and what the distribution kept.
    """
    outputs, log_probs, kept = evaluated
    ratios = probability_ratios(log_probs, batch.log_probs)
    leaves = [
        torch.from_numpy(array).requires_grad_()
        for array in (ratios, log_probs, distribution.entropies(outputs))
    ]
    advantages, old = torch.from_numpy(batch.advantages), torch.from_numpy(batch.log_probs)
    loss = objective(Minibatch(leaves[0], advantages, leaves[1], old, leaves[2], clip_range))
    d_ratios, d_log_probs, d_entropies = torch.autograd.grad(loss, leaves, allow_unused=True)

    slopes = np.zeros_like(log_probs) if d_log_probs is None else d_log_probs.numpy().copy()
    with np.errstate(all="ignore"):  # the caller judges non-finite numbers
        if d_ratios is not None:
            slopes += d_ratios.numpy() * ratios  # dr / d ln p = r
        delta = distribution.delta(kept, slopes, ent_coef)
        if d_entropies is not None:
            distribution.add_entropy_slopes(kept, d_entropies.numpy(), delta)
    return loss.item(), delta
