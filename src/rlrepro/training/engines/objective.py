"""`agent.objective`: a user's policy loss for PPO, as both engines call it."""

import copy
import inspect
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor

from rlrepro.errors import InputError, suggestion
from rlrepro.experiments.agent_settings import PPOSettings
from rlrepro.experiments.imports import imported
from rlrepro.training.environments.randomness import globals_preserved
from rlrepro.training.schedules import OBJECTIVE, Clock, value_at


class Minibatch(NamedTuple):
    """What an objective is given. Each tensor has one float32 for each step."""

    ratios: Tensor  # pi(a | s) / pi_old(a | s)
    advantages: Tensor  # standardised, if `normalize_advantage` is set
    log_probs: Tensor
    old_log_probs: Tensor
    entropies: Tensor
    clip_range: float


class Objective:
    def __init__(self, agent: PPOSettings) -> None:
        assert agent.objective
        self._path, self._function = agent.objective, imported(agent.objective)
        self._kwargs = {key: value_at(v, Clock()) for key, v in agent.objective_kwargs.items()}
        self._measured: dict[str, list[float]] = defaultdict(list)
        self._check(agent.batch_size)

    def _refusal(self, problem: str) -> InputError:
        return InputError(f"agent.objective: {self._path} {problem}")

    def _check(self, size: int) -> None:
        """Try it on a made-up minibatch, so that a mistake shows before anything trains."""
        try:
            signature = inspect.signature(self._function)
            names = list(signature.parameters)[1:]
            if all(p.kind is not p.VAR_KEYWORD for p in signature.parameters.values()):
                for key in sorted(self._kwargs.keys() - names):
                    raise self._refusal(f"has no argument {key!r}; {suggestion(key, names)}")
            signature.bind(None, **self._kwargs)
        except TypeError as error:
            raise self._refusal(f"must take a minibatch and objective_kwargs: {error}") from None
        old = torch.full((size,), -1.0)
        log_probs = (old + torch.linspace(-0.5, 0.5, size)).requires_grad_()
        advantages = torch.linspace(1, -1, size)
        batch = Minibatch((log_probs - old).exp(), advantages, log_probs, old, -log_probs, 0.2)
        try:
            with globals_preserved():
                loss = self(batch)
        except (AttributeError, NameError, RuntimeError, TypeError) as error:
            fields = ", ".join(Minibatch._fields)
            raise self._refusal(f"fails on a minibatch of torch's {fields}: {error}") from error
        if not loss.requires_grad:
            raise self._refusal("has no gradient; use the ratios, log_probs or entropies")
        self._measured.clear()

    def set(self, values: Mapping[str, float]) -> dict[str, float]:
        """Take the scheduled arguments among `values`, and give back the rest."""
        own = {name: value for name, value in values.items() if name.startswith(OBJECTIVE)}
        self._kwargs |= {name.removeprefix(OBJECTIVE): value for name, value in own.items()}
        return {name: value for name, value in values.items() if name not in own}

    def __call__(self, batch: Minibatch) -> Tensor:
        returned = self._function(batch, **copy.deepcopy(self._kwargs))
        loss, beside = (
            returned if isinstance(returned, tuple) and len(returned) == 2 else (returned, {})
        )
        if not (isinstance(loss, Tensor) and loss.numel() == 1 and isinstance(beside, Mapping)):
            raise self._refusal(
                "must return a tensor of one number, such as losses.mean(), and may return a "
                "dictionary of numbers to log beside it"
            )
        for name, value in beside.items():
            self._measured[name].append(_mean(value))
        return loss

    def logged(self) -> dict[str, float]:
        """The mean of each thing that it has returned beside the loss, since the last asking."""
        means = {f"{OBJECTIVE}{name}": sum(v) / len(v) for name, v in self._measured.items()}
        self._measured.clear()
        return means


def _mean(value: Any) -> float:
    if isinstance(value, Tensor):
        # In NumPy, whose sums have the same order on every CPU.
        return float(value.detach().cpu().double().numpy().mean())
    return float(value)
