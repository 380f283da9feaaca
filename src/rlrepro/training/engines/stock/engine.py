"""The stock engine: Stable-Baselines3's own collection and update, driven by the harness's loop."""

import inspect
import io
import pickle
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from numbers import Real
from typing import Any, cast

import cloudpickle
import numpy as np
import torch
from gymnasium import spaces
from numpy.typing import NDArray
from stable_baselines3 import HerReplayBuffer
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.vec_env import VecTransposeImage
from torch.distributions import Distribution

from rlrepro.errors import DivergedError, InputError
from rlrepro.experiments.agent_settings import LearnerSettings, PPOSettings
from rlrepro.experiments.settings import NormalizeSettings, Settings
from rlrepro.training.engines.models import build_model
from rlrepro.training.engines.objective import Objective
from rlrepro.training.engines.protocol import CallbackStoppedError
from rlrepro.training.engines.stock.callbacks import (
    ScheduledValues,
    make_callbacks,
    progress_bars,
    targets_spaced,
    with_children,
)
from rlrepro.training.engines.stock.ppo import ObjectivePPO
from rlrepro.training.engines.stock.vec_env import RunVecEnv
from rlrepro.training.environments.spaces import Space
from rlrepro.training.environments.training import TrainingEnvs


def _keep_in_float32(layer: torch.nn.Module, device: str, stack: ExitStack) -> None:
    """For a recurrent layer, whose state would gather rounding errors from step to step."""
    before, after = layer.register_forward_pre_hook, layer.register_forward_hook
    stack.enter_context(before(lambda *_: torch.set_autocast_enabled(device, False)))
    stack.enter_context(after(lambda *_: torch.set_autocast_enabled(device, True)))


@contextmanager
def _repeatable(model: Any) -> Iterator[None]:
    """torch's deterministic mode on a GPU and its usual one on the CPU, and then the caller's."""
    callers = torch.are_deterministic_algorithms_enabled()
    only_warns = torch.is_deterministic_algorithms_warn_only_enabled()
    wanted = model.device.type == "cuda"
    if (callers, callers and only_warns) == (wanted, False):  # setting it imports torch's compiler
        yield
        return
    torch.use_deterministic_algorithms(wanted)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(callers, warn_only=only_warns)


class StockActor:
    def __init__(self, model: Any) -> None:
        self._model = model
        self._memory = None
        self.wants_masks = "action_masks" in inspect.signature(model.predict).parameters
        self.masks: Callable[[], Any] | None = None
        self._explored = EpsilonGreedy(model) if hasattr(model, "exploration_rate") else None

    def start(self, seed: int) -> None:
        self._memory = None  # sampling draws on the global generators, which the caller seeds
        if self._explored:
            self._explored.start(seed)

    def act(self, observation: Any, deterministic: bool) -> Any:
        masks = {"action_masks": self.masks()} if self.masks else {}
        # The policy rather than the model: DQN's would advance the generator of its action space.
        policy = self._model.policy
        with _repeatable(self._model), sampling_guarded(None if deterministic else policy):
            action, self._memory = policy.predict(
                observation, self._memory, deterministic=deterministic, **masks
            )
        if not np.isfinite(action).all():
            raise DivergedError("action")
        chosen = action.item() if action.shape == () else action
        return self._explored(chosen) if self._explored and not deterministic else chosen


class StockEngine:
    model: Any  # on- and off-policy algorithms share few of the attributes used here
    _callback: Any

    def __init__(self, settings: Settings, envs: TrainingEnvs, seed: int) -> None:
        agent = settings.agent
        assert isinstance(agent, LearnerSettings)
        self._settings, self._mixed = settings, agent.mixed_precision
        self._steerable = agent.steerable
        self._vec_env = RunVecEnv(envs)
        if isinstance(agent, PPOSettings) and agent.objective:
            own = agent.model_copy(update={"algorithm": f"{ObjectivePPO.__module__}:ObjectivePPO"})
            self.model = build_model(own, self._vec_env, seed, settings.steps)
            self.model.objective = Objective(agent)
        else:
            self.model = build_model(agent, self._vec_env, seed, settings.steps)
        self.model.set_logger(Logger(None, []))
        if settings.normalize != NormalizeSettings():
            self.model._vec_normalize_env = cast(Any, self._vec_env)
        if isinstance(self.model.env, VecTransposeImage):
            self._vec_env.as_the_model_sees = self.model.env.transpose_observations
        self._values = ScheduledValues(self.model, agent)
        budget = settings.steps or sys.maxsize
        _, self._callback = self.model._setup_learn(budget, make_callbacks(agent))
        self._callback.on_training_start(self._variables(), {})
        self._bars = progress_bars(self._callback)
        self._observe()
        self._collected = 0

    def _variables(self) -> dict[str, Any]:
        """Those of `learn` that callbacks read."""
        return {"self": self.model, "total_timesteps": self._settings.steps or sys.maxsize}

    def rehearse(self) -> None:
        """Raise `InputError` now for what would fail the first rollout or the first checkpoint."""
        if self.actor().wants_masks and not self._vec_env.has_attr("action_masks"):
            raise InputError(
                f"agent.algorithm: {type(self.model).__name__} needs the environment's method "
                "action_masks; add it, or the wrapper sb3_contrib.common.wrappers:ActionMasker"
            )
        try:
            self.save()
        except (TypeError, pickle.PicklingError) as error:
            raise InputError(
                f"agent: a checkpoint holds the model and its callbacks, and {error}; leave that "
                "attribute out in __getstate__, or open it only while it is used"
            ) from error
        finally:
            for bar in self._bars:
                bar.close()

    def _observe(self) -> None:
        model = self.model
        model._last_obs = model.env.reset()
        if model._vec_normalize_env is not None:
            model._last_original_obs = self._vec_env.get_original_obs()

    @contextmanager
    def _precision(self) -> Iterator[None]:
        """Layers multiply in bfloat16 and hand on float32, so losses keep their precision."""
        with ExitStack() as stack:
            if self._mixed:
                # The cache would keep serving weights from before the optimiser's step.
                kind = self.model.device.type
                stack.enter_context(torch.autocast(kind, torch.bfloat16, cache_enabled=False))
                for layer in self.model.policy.modules():
                    if isinstance(layer, torch.nn.Linear | torch.nn.Conv1d | torch.nn.Conv2d):
                        stack.enter_context(layer.register_forward_hook(lambda *io: io[2].float()))
                for name in ("lstm_actor", "lstm_critic"):  # RecurrentPPO's
                    if (memory := getattr(self.model.policy, name, None)) is not None:
                        _keep_in_float32(memory, kind, stack)
            yield

    def collect(self, values: Mapping[str, float], progress: float) -> None:
        model = self.model
        self._values.set(values)
        model._current_progress_remaining = 1 - progress
        if self._settings.episodes and progress:  # DQN's exploration goes by this
            model._total_timesteps = model.num_timesteps / progress
        before, env = model.num_timesteps, model.env
        with _repeatable(model), self._precision(), sampling_guarded(model.policy):
            if isinstance(model, OnPolicyAlgorithm):
                buffer = model.rollout_buffer
                go_on = model.collect_rollouts(env, self._callback, buffer, model.n_steps)
            else:
                go_on = model.collect_rollouts(
                    env,
                    callback=self._callback,
                    train_freq=model.train_freq,
                    replay_buffer=model.replay_buffer,
                    action_noise=model.action_noise,
                    learning_starts=model.learning_starts,
                ).continue_training
        self._collected = model.num_timesteps - before
        if self._steerable:  # its own schedules read this, as `learn` has it, but never below 0
            left = 1 - model.num_timesteps / model._total_timesteps
            model._current_progress_remaining = max(0.0, left)
        if not go_on:
            raise CallbackStoppedError

    def update(self) -> dict[str, float]:
        model = self.model
        with _repeatable(model), self._precision(), sampling_guarded(None):
            if isinstance(model, OnPolicyAlgorithm):
                model.train()
            elif isinstance(model.replay_buffer, HerReplayBuffer) and not model._episode_num:
                return {}  # it draws from finished episodes only
            elif model.num_timesteps > model.learning_starts and model.gradient_steps:
                steps = model.gradient_steps if model.gradient_steps > 0 else self._collected
                with targets_spaced(model, steps):
                    model.train(batch_size=model.batch_size, gradient_steps=steps)
            else:
                return {}
        logged = {
            key.removeprefix("train/").removeprefix("rollout/").replace("/", "."): float(value)
            for key, value in model.logger.name_to_value.items()
            if isinstance(value, Real)
        }
        model.logger.dump()
        return logged

    def finish(self) -> None:
        self._values.require_kept()
        self._callback.on_training_end()

    def _tensors(self) -> list[torch.Tensor]:
        policy = self.model.policy
        return [t for t in (*policy.parameters(), *policy.buffers()) if t.is_floating_point()]

    def weights(self) -> NDArray[np.float32]:
        flat = torch.cat([tensor.detach().reshape(-1) for tensor in self._tensors()])
        return flat.float().cpu().numpy()

    @torch.no_grad()
    def set_weights(self, weights: NDArray[np.float32]) -> None:
        tensors = self._tensors()
        parts = torch.from_numpy(weights).split([tensor.numel() for tensor in tensors])
        for tensor, part in zip(tensors, parts, strict=True):
            tensor.copy_(part.view_as(tensor))

    def actor(self) -> StockActor:
        return StockActor(self.model)

    def _live(self) -> list[Any]:
        """What belongs to this process, and is referred to rather than saved."""
        own = [self.model.objective] if isinstance(self.model, ObjectivePPO) else []
        return [self.model, self.model.env, self._vec_env, self.model.logger, *own, *self._bars]

    def save(self) -> tuple[bytes, list[pickle.PickleBuffer]]:
        """The model's whole state, so that any subclass and callback resumes too.

        The pickle only refers to NumPy's arrays, which come beside it without being copied.
        """
        self._values.require_kept()
        for callback in with_children(self._callback):
            callback.locals.clear()  # the last rollout's variables
            callback.locals.update(self._variables())
        places = {id(thing): place for place, thing in enumerate(self._live())}

        class Saver(cloudpickle.Pickler):
            def persistent_id(self, thing: Any) -> int | None:
                return places.get(id(thing))

        file = io.BytesIO()
        arrays: list[pickle.PickleBuffer] = []
        Saver(file, 5, buffer_callback=arrays.append).dump((vars(self.model), self._callback))
        return file.getvalue(), arrays

    def restore(self, saved: tuple[bytes, list[Any]]) -> None:
        pickled, arrays = saved
        live = self._live()

        class Loader(pickle.Unpickler):
            def persistent_load(self, place: int) -> Any:
                return live[place]

        state, self._callback = Loader(io.BytesIO(pickled), buffers=arrays).load()
        vars(self.model).update(state)
        self._values.forget()
        if isinstance(getattr(self.model, "replay_buffer", None), HerReplayBuffer):
            self.model.replay_buffer.env = self.model.env  # which its pickle leaves out
        for bar in self._bars:
            if bar.total == self._settings.steps:
                bar.update(self.model.num_timesteps)
        self._observe()  # differs only if an environment had to start a new episode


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
