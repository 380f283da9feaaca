"""A2C: the synchronous form of algorithm S3 of Mnih et al. 2016, "Asynchronous Methods for Deep
Reinforcement Learning" (arXiv:1602.01783).
"""

import math
from collections.abc import Mapping

import numpy as np

from rlrepro.experiments.settings import Settings
from rlrepro.training.engines.fused.adam import clip_norm
from rlrepro.training.engines.fused.distributions import Gaussian
from rlrepro.training.engines.fused.engine import FusedActor
from rlrepro.training.engines.fused.model_engine import ModelEngine
from rlrepro.training.engines.fused.networks import ActorCritic
from rlrepro.training.engines.fused.objective import squared_error, standardize
from rlrepro.training.engines.fused.ppo import explained_variance
from rlrepro.training.engines.fused.rollout import Rollout, collect_rollout
from rlrepro.training.engines.protocol import Actor
from rlrepro.training.environments.training import TrainingEnvs
from rlrepro.training.kernels.compilation import kernel
from rlrepro.training.kernels.elementary import Floats


@kernel
def policy_gradient(log_probs: Floats, advantages: Floats) -> tuple[float, Floats]:
    """L = -mean A ln p(a), and each dL/d ln p."""
    slopes, loss = np.empty(len(log_probs), np.float32), 0.0
    for i in range(len(slopes)):
        slopes[i] = -advantages[i] / len(slopes)
        loss -= np.float64(advantages[i]) * log_probs[i]
    return loss / len(slopes), slopes


class A2CEngine(ModelEngine):
    def __init__(self, settings: Settings, envs: TrainingEnvs, seed: int) -> None:
        super().__init__(settings, envs, seed)
        self.networks = ActorCritic(self._model.policy)
        self.networks.initialize(self.generator)
        self._optimizer = self._optimize(self.networks, self._model.policy.optimizer)
        self.rollout: Rollout

    def actor(self) -> Actor:
        return FusedActor(self.networks)

    def collect(self, values: Mapping[str, float], progress: float) -> None:
        model = self._model
        self._set(values, progress)
        discounts = float(model.gamma), float(model.gae_lambda)
        self.rollout = collect_rollout(
            self.networks, self._envs, self.generator, model.n_steps, *discounts
        )
        model.num_timesteps += model.n_steps * model.n_envs

    def update(self) -> dict[str, float]:
        """`A2C.train`: one step on the whole rollout. Returns what that logs."""
        model, networks, rollout = self._model, self.networks, self.rollout
        distribution, advantages = networks.distribution, rollout.advantages
        if model.normalize_advantage:
            advantages = standardize(advantages)

        outputs, hidden = networks.policy.forward(rollout.observations)
        log_probs, entropy, kept = distribution.evaluate(outputs, rollout.actions)
        policy_loss, slopes = policy_gradient(log_probs, advantages)
        networks.policy.backward(
            rollout.observations, hidden, distribution.delta(kept, slopes, float(model.ent_coef))
        )

        outputs, hidden = networks.value.forward(rollout.observations)
        value_loss, delta = squared_error(
            outputs, rollout.values, rollout.returns, math.inf, float(model.vf_coef)
        )
        networks.value.backward(rollout.observations, hidden, delta)

        clip_norm(networks.gradient, float(model.max_grad_norm))
        self._optimizer.step(model.learning_rate)
        model._n_updates += 1
        logged = {"entropy_loss": -entropy, "policy_loss": policy_loss, "value_loss": value_loss}
        logged |= {"learning_rate": model.learning_rate, "n_updates": model._n_updates}
        with np.errstate(all="ignore"):  # the caller judges non-finite numbers
            logged["explained_variance"] = explained_variance(rollout)
        if isinstance(distribution, Gaussian):
            logged["std"] = distribution.mean_std()
        return logged
