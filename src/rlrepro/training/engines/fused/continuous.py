"""The engines of SAC and TD3, which hand their models' arrays to the kernels."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from rlrepro.errors import DivergedError
from rlrepro.experiments.agent_settings import ContinuousSettings
from rlrepro.experiments.settings import Settings
from rlrepro.training.engines.fused.actions import Noise, add_noise, squash, stretch
from rlrepro.training.engines.fused.critics import Measured
from rlrepro.training.engines.fused.features import Features
from rlrepro.training.engines.fused.networks import Ensemble, aligned_zeros, ensemble_of, layers_of
from rlrepro.training.engines.fused.off_policy import OffPolicyEngine, new_draws
from rlrepro.training.engines.fused.optimizers import Adam, in_training
from rlrepro.training.engines.fused.replay import Buffer
from rlrepro.training.engines.fused.rounds import Acting, Rounds, explore, play_rounds
from rlrepro.training.engines.fused.sac import SAC, sampled_actions, train_sac
from rlrepro.training.engines.fused.td3 import TD3, train_td3
from rlrepro.training.environments.training import TrainingEnvs
from rlrepro.training.kernels.compilation import bound
from rlrepro.training.kernels.elementary import Floats, log
from rlrepro.training.kernels.lanes import LANES
from rlrepro.training.simulators.generators import Words

THETA, DT = 0.15, 0.01  # Stable-Baselines3's for the Ornstein-Uhlenbeck process


class SquashingActor:
    """Acts with tanh of its network's first outputs, stretched over the action space."""

    def __init__(self, model: Any, network: Ensemble) -> None:
        self.network, self.features = network, Features(model.observation_space)
        space = model.action_space
        self.bounds = space.low.astype(np.float64).ravel(), space.high.astype(np.float64).ravel()
        self.dimensions, self._shape, self._dtype = space.low.size, (-1, *space.shape), space.dtype
        self.start(0)

    def start(self, seed: int) -> None:
        self._draws = new_draws(seed)

    def sample(self, outputs: Floats, draws: Words) -> Floats:
        return squash(outputs, self.dimensions)

    def outputs(self, observations: Any) -> Floats:
        return self.network.members[0](self.features(observations))

    def in_space(self, actions: Floats) -> NDArray[Any]:
        stretched = np.empty(actions.shape)
        if not stretch(actions, *self.bounds, stretched):
            raise DivergedError("action")
        return stretched.astype(self._dtype).reshape(self._shape)

    def act_together(self, observations: Any) -> NDArray[Any]:
        return self.in_space(squash(self.outputs(observations), self.dimensions))

    def act(self, observation: Any, deterministic: bool) -> Any:
        if deterministic:
            return self.act_together(observation)[0]
        return self.in_space(self.sample(self.outputs(observation), self._draws))[0]


class SamplingActor(SquashingActor):
    def sample(self, outputs: Floats, draws: Words) -> Floats:
        return sampled_actions(outputs, self.dimensions, draws)


class ContinuousEngine(OffPolicyEngine, ABC):
    _learners: tuple[SAC | None, TD3 | None]  # one of the two

    def __init__(self, settings: Settings, envs: TrainingEnvs, seed: int) -> None:
        super().__init__(settings, envs, seed)
        assert isinstance(settings.agent, ContinuousSettings)
        model, self._actor = self._model, self.actor_of(self._model)
        self.policy = self._actor.network
        self.critics, targets = (
            Ensemble(list(map(layers_of, critic.q_networks)), model.policy.activation_fn)
            for critic in (model.critic, model.critic_target)
        )
        self.policy.initialize(self.generator)
        self.critics.initialize(self.generator)
        self._policy_optimizer = self._optimize(self.policy, model.actor.optimizer)
        optimizer = self._optimize(self.critics, model.critic.optimizer)
        self._critics = in_training(self.critics, optimizer, targets)
        self._hold(targets)

        memory = sigma = 0.0
        if noise := settings.agent.action_noise:
            sigma = float(noise.sigma)
            if noise.kind == "ornstein-uhlenbeck":  # dx = -theta x dt + sigma dW
                memory, sigma = 1 - THETA * DT, sigma * math.sqrt(DT)
        state = np.zeros((envs.n_envs, self._actor.dimensions), np.float32)
        self._noise = Noise(state, memory, sigma)
        self._arrays.append(state)
        network = self.policy.parameters, self.policy.members[0].layout
        samples = isinstance(self._actor, SamplingActor)
        self._acting = Acting(*network, samples, self._noise, *self._actor.bounds)
        self._act, self._stretched = bound(explore, self._acting, self.draws), np.empty(state.shape)
        self._in_space = self._stretched.reshape(envs.n_envs, *model.action_space.shape)
        self._dtype = model.action_space.dtype

    @staticmethod
    @abstractmethod
    def actor_of(model: Any) -> SquashingActor: ...

    def actor(self) -> SquashingActor:
        return self._actor  # training uses the engine's draws, and not the actor's

    def _explore(self, warming_up: bool) -> tuple[NDArray[Any], Floats]:
        if warming_up:
            actions = np.array(2 * self.generator.random(self._noise.state.shape) - 1, np.float32)
            if self._noise.sigma:
                add_noise(actions, self._noise, self.draws)
            return self._actor.in_space(actions), actions
        actions, sound = self._act(self._actor.features(self._envs.observations), self._stretched)
        if not sound:
            raise DivergedError("action")
        return self._in_space.astype(self._dtype), actions

    def _stepped(self, ended: list[int]) -> None:
        for env in ended:
            self._noise.state[env] = 0

    def take_rounds(
        self, values: Sequence[Mapping[str, float]], progress: float
    ) -> dict[str, float]:
        """With a compiled simulator, all in one kernel."""
        envs: Any = self._envs
        if not envs.steps_in_kernel:
            return super().take_rounds(values, progress)
        model, space, frequency = self._model, envs.action_space, self._model.train_freq.frequency
        steps, episodes = len(values) * frequency, envs.state.episodes
        rounds = Rounds(
            train_freq=frequency,
            gradient_steps=self._gradient_steps,
            done=model._n_updates,
            rates=np.array([row["learning_rate"] for row in values], np.float64),
            alphas=np.array([row.get("ent_coef", 0) for row in values], np.float64),
            taken=np.empty((steps, *self._noise.state.shape), space.dtype),
            measured=np.zeros(len(Measured._fields)),
        )
        learning = self.replay.buffer(), self.draws, *self._learners
        envs.run_in_kernel(play_rounds, steps, rounds, self._acting, *learning)
        envs.state.recent_actions.append(rounds.taken.reshape(-1, *space.shape))
        self._set(values[-1], progress)
        model.num_timesteps += steps * model.n_envs
        model._episode_num += envs.state.episodes - episodes
        model._n_updates += len(values) * self._gradient_steps
        return self._diagnostics(rounds.measured.tolist())


class Temperature:
    """ln alpha, as the first entry of an array that an optimiser can step."""

    def __init__(self, model: Any) -> None:
        self._source = model.log_ent_coef
        self.parameters, self.gradient = aligned_zeros(LANES), aligned_zeros(LANES)
        self.parameters[0] = log(float(model.ent_coef.partition("_")[2] or 1))

    def views(self, flat: Floats) -> dict[torch.Tensor, Floats]:
        return {self._source: flat[:1]}


class SACEngine(ContinuousEngine):
    def __init__(self, settings: Settings, envs: TrainingEnvs, seed: int) -> None:
        super().__init__(settings, envs, seed)
        model, nothing = self._model, np.zeros(0, np.float32)
        temperature = Adam(nothing, nothing, nothing, nothing, np.zeros(1, np.int64), 0.0)
        if source := model.ent_coef_optimizer:
            temperature = self._optimize(Temperature(model), source).arrays()
        networks = in_training(self.policy, self._policy_optimizer), self._critics, temperature
        targets = float(model.tau), model.target_update_interval, model.target_entropy
        sac = SAC(*networks, self._actor.dimensions, *targets)
        self._learners, self._learn = (sac, None), bound(train_sac, sac, self.draws)

    @staticmethod
    def actor_of(model: Any) -> SamplingActor:
        actor = model.actor
        layers = [*layers_of(actor.latent_pi), [actor.mu, actor.log_std]]
        return SamplingActor(model, Ensemble([layers], actor.activation_fn))

    @property
    def model(self) -> Any:
        if not self._model.ent_coef_optimizer:
            self._model.ent_coef_tensor.fill_(self._model.ent_coef)
        return super().model

    def _train(self, buffer: Buffer, steps: int) -> Measured:
        model = self._model
        rate, alpha = model.learning_rate, 0 if model.ent_coef_optimizer else model.ent_coef
        return self._learn(buffer, steps, float(rate), float(alpha), model._n_updates - steps)

    def _logged(self, measured: Sequence[float]) -> dict[str, float]:
        logged = Measured._make(measured)._asdict()
        if not self._model.ent_coef_optimizer:
            del logged["ent_coef_loss"]
        return logged


class TD3Engine(ContinuousEngine):
    def __init__(self, settings: Settings, envs: TrainingEnvs, seed: int) -> None:
        super().__init__(settings, envs, seed)
        model, target = self._model, ensemble_of(self._model.actor_target)
        self._hold(target)
        networks = in_training(self.policy, self._policy_optimizer, target), self._critics
        timing = float(model.tau), model.policy_delay
        smoothing = float(model.target_policy_noise), float(model.target_noise_clip)
        td3 = TD3(*networks, self._actor.dimensions, *timing, *smoothing)
        self._learners, self._learn = (None, td3), bound(train_td3, td3, self.draws)

    @staticmethod
    def actor_of(model: Any) -> SquashingActor:
        return SquashingActor(model, ensemble_of(model.actor))

    def _train(self, buffer: Buffer, steps: int) -> Measured:
        model = self._model
        return self._learn(buffer, steps, float(model.learning_rate), model._n_updates - steps)

    def _logged(self, measured: Sequence[float]) -> dict[str, float]:
        losses = Measured._make(measured)
        logged = {"critic_loss": losses.critic_loss}
        if self._model._n_updates % self._model.policy_delay < self._gradient_steps:
            logged["actor_loss"] = losses.actor_loss
        return logged
