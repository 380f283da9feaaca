"""Stable-Baselines3's PPO, with its update done by the kernels."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

import numpy as np
import torch
from stable_baselines3 import PPO

from rlrepro.training.engines.fused.adam import EPSILON, adam_step, clip_norm
from rlrepro.training.engines.fused.distributions import Doubles, Gaussian, Integers
from rlrepro.training.engines.fused.epoch import (
    Arrays,
    Knobs,
    Losses,
    minibatch,
    policy_gradient,
    train_epoch,
    value_gradient,
)
from rlrepro.training.engines.fused.networks import ActorCritic, aligned_zeros
from rlrepro.training.engines.fused.objective import clipped_surrogate, squared_error, standardize
from rlrepro.training.engines.fused.own_objective import differentiate
from rlrepro.training.engines.fused.rollout import Rollout
from rlrepro.training.engines.objective import Objective
from rlrepro.training.kernels.elementary import Floats
from rlrepro.training.kernels.lanes import padded

# A minibatch's entropy, policy loss, KL divergence, clipped share and value loss.
Terms = tuple[float, float, float, float, float]
_WORTH_A_THREAD = 2**24  # rows times parameters: half a millisecond, far more than a hand-over


@cache
def _second_core() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1)


def _packed(rollout: Rollout) -> Floats:
    """Its parts side by side, so that a step drawn at random costs few lines of the cache."""
    parts = [part.reshape(len(part), -1) for part in rollout]
    size, width = len(rollout.returns), sum(part.shape[1] for part in parts)
    steps = aligned_zeros(size * padded(width)).reshape(size, -1)
    np.concatenate(parts, axis=1, out=steps[:, :width])
    return steps


class FusedPPO(PPO):
    """The torch policy and optimiser are views of the kernels' arrays, so they are always current,
    and `predict` and `save` work as inherited. The engine calls `update`, and never `train`.
    """

    objective: Objective | None = None  # in the place of the clipped surrogate
    has_second_core = False

    def _setup_model(self) -> None:
        super()._setup_model()
        self.generator = np.random.default_rng(self.seed)
        self.networks = networks = ActorCritic(self.policy)
        networks.initialize(self.generator)
        self.moments = aligned_zeros(networks.size), aligned_zeros(networks.size)
        self.adam_steps = 0
        means, squares = (networks.views(moment) for moment in self.moments)
        for parameter, view in networks.views(networks.parameters).items():
            parameter.data = torch.from_numpy(view)
            self.policy.optimizer.state[parameter] = {
                "step": torch.tensor(0.0),
                "exp_avg": torch.from_numpy(means[parameter]),
                "exp_avg_sq": torch.from_numpy(squares[parameter]),
            }

    def _excluded_save_params(self) -> list[str]:
        own = ["generator", "networks", "moments", "adam_steps", "objective", "has_second_core"]
        return super()._excluded_save_params() + own

    def get_parameters(self) -> dict[str, dict]:
        for state in self.policy.optimizer.state.values():
            state["step"].fill_(self.adam_steps)
        self.policy.optimizer.param_groups[0]["lr"] = self._now("lr_schedule")
        return super().get_parameters()

    def _now(self, schedule: str) -> float:
        return float(getattr(self, schedule)(self._current_progress_remaining))

    def update(self, rollout: Rollout) -> dict[str, float]:
        """`PPO.train`, step for step. Returns what that logs."""
        networks, clips_values = self.networks, self.clip_range_vf is not None
        knobs = Knobs(
            batch_size=self.batch_size,
            normalize_advantage=self.normalize_advantage,
            clip_range=self._now("clip_range"),
            clip_range_vf=self._now("clip_range_vf") if clips_values else math.inf,
            ent_coef=float(self.ent_coef),
            vf_coef=float(self.vf_coef),
            max_kl=math.inf if self.target_kl is None else 1.5 * self.target_kl,
            max_grad_norm=float(self.max_grad_norm),
            learning_rate=self._now("lr_schedule"),
        )
        size, epochs = len(rollout.returns), []
        epoch = self._epoch_for(rollout)
        for _ in range(self.n_epochs):
            self._n_updates += 1
            history = np.empty((-(-size // self.batch_size), len(Losses._fields)))
            steps = epoch(self.generator.permutation(size), knobs, history)
            self.adam_steps += steps
            epochs.append(history[: steps + 1])
            if steps < len(history):
                break

        last = Losses._make(np.ascontiguousarray(epochs[-1].T))
        with np.errstate(all="ignore"):  # the caller judges non-finite numbers
            averages = np.concatenate(epochs).mean(axis=0).tolist()
            logged = dict(zip(Losses._fields, averages, strict=True))
            logged["approx_kl"] = float(np.mean(last.approx_kl))
            logged["explained_variance"] = explained_variance(rollout)
        logged |= {
            "loss": epochs[-1].item(-1, Losses._fields.index("loss")),
            "learning_rate": knobs.learning_rate,
            "n_updates": self._n_updates,
            "clip_range": knobs.clip_range,
        }
        if clips_values:
            logged["clip_range_vf"] = knobs.clip_range_vf
        if isinstance(networks.distribution, Gaussian):
            logged["std"] = networks.distribution.mean_std()
        return logged | (self.objective.logged() if self.objective else {})

    def _epoch_for(self, rollout: Rollout) -> Callable[[Integers, Knobs, Doubles], int]:
        if self.objective:
            return partial(self._stepwise_epoch, partial(self._under_objective, rollout))
        steps = _packed(rollout), rollout.observations.shape[1] + rollout.actions.shape[1]
        if self.has_second_core and self.batch_size * self.networks.size >= _WORTH_A_THREAD:
            return partial(self._stepwise_epoch, partial(self._on_two_cores, *steps))
        return partial(self._epoch, *steps)

    @property
    def _arrays(self) -> Arrays:
        return self.networks.parameters, self.networks.gradient, *self.moments

    def _epoch(
        self, steps: Floats, numbers: int, order: Integers, knobs: Knobs, history: Doubles
    ) -> int:
        shape = *self.networks.layouts, self.networks.distribution.head
        arrays, done = self._arrays, self.adam_steps
        return train_epoch(steps, numbers, order, knobs, arrays, *shape, done, history)

    def _stepwise_epoch(
        self,
        gradient_of: Callable[[Integers, Knobs], Terms],
        order: Integers,
        knobs: Knobs,
        history: Doubles,
    ) -> int:
        """`train_epoch` in Python. `gradient_of` fills in `networks.gradient`."""
        for number in range(len(history)):
            rows = order[number * self.batch_size : (number + 1) * self.batch_size]
            entropy, policy_loss, approx_kl, clipped, value_loss = gradient_of(rows, knobs)
            loss = policy_loss - knobs.ent_coef * entropy + knobs.vf_coef * value_loss
            history[number] = Losses(-entropy, policy_loss, value_loss, approx_kl, clipped, loss)
            if approx_kl > knobs.max_kl:
                return number
            clip_norm(self.networks.gradient, knobs.max_grad_norm)
            adam_step(*self._arrays, self.adam_steps + number + 1, knobs.learning_rate, EPSILON)
        return len(history)

    def _on_two_cores(self, steps: Floats, numbers: int, rows: Integers, knobs: Knobs) -> Terms:
        (policy, value), head = self.networks.layouts, self.networks.distribution.head
        shared = minibatch(steps, rows), numbers, knobs, self._arrays
        value_loss = _second_core().submit(value_gradient, *shared, value)
        return *policy_gradient(*shared, policy, head), value_loss.result()

    def _under_objective(self, rollout: Rollout, rows: Integers, knobs: Knobs) -> Terms:
        networks, distribution = self.networks, self.networks.distribution
        batch = Rollout._make([column.take(rows, axis=0) for column in rollout])
        advantages = batch.advantages
        if self.normalize_advantage and len(advantages) > 1:
            advantages = standardize(advantages)

        outputs, hidden = networks.policy.forward(batch.observations)
        log_probs, entropy, kept = distribution.evaluate(outputs, batch.actions)
        _, _, clip_fraction, approx_kl = clipped_surrogate(
            log_probs, batch.log_probs, advantages, knobs.clip_range
        )
        assert self.objective
        evaluated, given = (outputs, log_probs, kept), batch._replace(advantages=advantages)
        policy_loss, delta = differentiate(
            self.objective, distribution, evaluated, given, knobs.clip_range, knobs.ent_coef
        )
        networks.policy.backward(batch.observations, hidden, delta)

        outputs, hidden = networks.value.forward(batch.observations)
        value_loss, delta = squared_error(
            outputs, batch.values, batch.returns, knobs.clip_range_vf, knobs.vf_coef
        )
        networks.value.backward(batch.observations, hidden, delta)
        return entropy, policy_loss, approx_kl, clip_fraction, value_loss


def explained_variance(rollout: Rollout) -> float:
    """1 - Var(R - V) / Var(R), or nan if the returns are all equal."""
    returns = rollout.returns.astype(np.float64)
    variance = returns.var()
    return math.nan if variance == 0 else float(1 - (returns - rollout.values).var() / variance)
