"""Stable-Baselines3's PPO with a user's objective in the place of the clipped surrogate."""

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3 import PPO
from stable_baselines3.common.type_aliases import RolloutBufferSamples
from stable_baselines3.common.utils import explained_variance

from rlrepro.training.engines.objective import Minibatch, Objective


class ObjectivePPO(PPO):
    """Its saved model holds no trace of the objective, and loads as a plain PPO."""

    objective: Objective

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "objective"]

    def train(self) -> None:
        """The steps and the diagnostics of `PPO.train`."""
        self.policy.set_training_mode(True)
        self._update_learning_rate(self.policy.optimizer)
        schedules = {name: getattr(self, name) for name in ("clip_range", "clip_range_vf")}
        clips = {name: s(self._current_progress_remaining) for name, s in schedules.items() if s}
        max_kl = np.inf if self.target_kl is None else 1.5 * self.target_kl

        history: list[dict[str, float]] = []
        for _ in range(self.n_epochs):
            self._n_updates += 1
            epoch_start = len(history)
            for batch in self.rollout_buffer.get(self.batch_size):
                terms = self._terms(batch, **clips)
                history.append({name: term.item() for name, term in terms.items()})
                if history[-1]["approx_kl"] > max_kl:
                    break
                self.policy.optimizer.zero_grad()
                terms["loss"].backward()
                torch.nn.utils.clip_grad_norm_(self.policy.parameters(), self.max_grad_norm)
                self.policy.optimizer.step()
            if history[-1]["approx_kl"] > max_kl:
                break

        buffer = self.rollout_buffer
        logged = {name: np.mean([row[name] for row in history]) for name in history[0]} | {
            "approx_kl": np.mean([row["approx_kl"] for row in history[epoch_start:]]),
            "loss": history[-1]["loss"],
            "explained_variance": explained_variance(buffer.values.ravel(), buffer.returns.ravel()),
            "n_updates": self._n_updates,
        }
        if hasattr(self.policy, "log_std"):
            logged["std"] = self.policy.log_std.exp().mean().item()
        for name, value in (logged | clips | self.objective.logged()).items():
            self.logger.record(f"train/{name}", value)

    def _terms(
        self, batch: RolloutBufferSamples, clip_range: float, clip_range_vf: float | None = None
    ) -> dict[str, torch.Tensor]:
        actions = batch.actions
        if isinstance(self.action_space, spaces.Discrete):
            actions = actions.long().flatten()
        values, log_probs, entropies = self.policy.evaluate_actions(batch.observations, actions)
        if entropies is None:  # it has no closed form, so one sample stands for it
            entropies = -log_probs
        advantages, values, old = batch.advantages, values.flatten(), batch.old_log_prob
        if self.normalize_advantage and len(advantages) > 1:
            advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        if clip_range_vf is not None:
            change = (values - batch.old_values).clamp(-clip_range_vf, clip_range_vf)
            values = batch.old_values + change

        log_ratios = log_probs - old
        ratios = log_ratios.exp()
        terms = {
            "entropy_loss": -entropies.mean(),
            "value_loss": torch.nn.functional.mse_loss(batch.returns, values),
            "approx_kl": (ratios - 1 - log_ratios).mean(),
            "clip_fraction": ((ratios - 1).abs() > clip_range).float().mean(),
        }
        own = self.objective(Minibatch(ratios, advantages, log_probs, old, entropies, clip_range))
        loss = own + self.ent_coef * terms["entropy_loss"] + self.vf_coef * terms["value_loss"]
        return terms | {"policy_gradient_loss": own, "loss": loss}
