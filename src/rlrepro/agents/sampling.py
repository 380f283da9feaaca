"""Sampled actions: DQN's, and a torch policy's, which end in `DivergedError` if it has diverged."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch.distributions import Distribution

from rlrepro.environments.spaces import Space
from rlrepro.errors import DivergedError


class EpsilonGreedy:
    """What `DQN.predict` adds to its policy, but from a generator that training does not use."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self.start(0)

    def start(self, seed: int) -> None:
        self._generator = np.random.default_rng(seed)

    def __call__(self, greedy: Any) -> Any:
        if self._generator.random() < self._model.exploration_rate:
            return int(self._generator.integers(self._model.action_space.n))
        return greedy


def check_logits(space: Space, logits: torch.Tensor) -> None:
    """An infinite logit passes if its probabilities are numbers, as those of a mask are."""
    if isinstance(space, spaces.MultiBinary):
        probabilities = [logits.sigmoid()]
    else:
        sizes = space.nvec.tolist() if isinstance(space, spaces.MultiDiscrete) else logits.shape[-1]
        probabilities = [part.softmax(-1) for part in logits.split(sizes, -1)]
    if any(part.isnan().any() for part in probabilities):
        raise DivergedError("action probability")


def _needs_check(policy: Any) -> bool:
    """torch's own check will do for a choice on the CPU. On a GPU it is a fatal assertion."""
    if not hasattr(policy, "action_net") or isinstance(policy.action_space, spaces.Box):
        return False
    return isinstance(policy.action_space, spaces.MultiBinary) or policy.device.type != "cpu"


@contextmanager
def sampling_guarded(policy: Any) -> Iterator[None]:
    """`policy` is the one that will draw actions, or None."""
    with ExitStack() as stack:
        # Otherwise divergence surfaces as a complaint about logits, before the guards see it.
        stack.callback(Distribution.set_default_validate_args, Distribution._validate_args)
        Distribution.set_default_validate_args(False)
        if _needs_check(policy):
            space, head = policy.action_space, policy.action_net
            stack.enter_context(head.register_forward_hook(lambda *io: check_logits(space, io[2])))
        try:
            yield
        except RuntimeError as error:
            if "probability tensor contains" in str(error):
                raise DivergedError("action probability") from error
            raise
