"""Policy losses as a researcher writes them, and some that are wrong."""

import torch


def own(batch):
    """PPO's own."""
    clipped = batch.ratios.clamp(1 - batch.clip_range, 1 + batch.clip_range)
    return -torch.minimum(batch.ratios * batch.advantages, clipped * batch.advantages).mean()


def clip_higher(batch, low=0.2, high=0.28):
    clipped = batch.ratios.clamp(1 - low, 1 + high)
    gains = torch.minimum(batch.ratios * batch.advantages, clipped * batch.advantages)
    return -gains.mean(), {"above": batch.ratios > 1 + high, "high": high}


def everything(batch, power=2):
    """Gives each row its own slope by its ratio, its log-probability and its entropy."""
    penalty = (batch.log_probs - batch.old_log_probs - 0.1) ** power
    gains = (batch.ratios + 0.3 * batch.entropies) * batch.advantages + batch.entropies
    return (penalty - gains).mean(), {"penalty": penalty.mean()}


def without_ratios(batch):
    return -(batch.log_probs * batch.advantages).mean()


def not_reduced(batch):
    return batch.ratios * batch.advantages


def constant(batch):
    return batch.advantages.mean()


def misspelt(batch):
    return batch.ratio.mean()


def by_parts(ratios, advantages):
    return (ratios * advantages).mean()


def not_a_number(batch):
    return (-batch.ratios).log().mean()


def falling(progress, start=0.5):
    """A schedule."""
    return start + (0 - start) * progress
