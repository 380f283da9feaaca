"""The replay buffer. It holds raw steps, and normalises them as they are drawn."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlrepro.experiments.settings import NormalizeSettings
from rlrepro.training.engines.fused.features import Features, encode
from rlrepro.training.environments.training import TrainingEnvs
from rlrepro.training.kernels.compilation import subkernel
from rlrepro.training.kernels.elementary import Floats

# A step is one row: its observation, the next one, the action, and then these two.
REWARD, END = -2, -1
GOES_ON, TIME_LIMIT, TERMINAL = range(3)


class Buffer(NamedTuple):
    """What a kernel needs to draw batches."""

    steps: NDArray[Any]  # a ring of (time, environment, row)
    added: NDArray[np.int64]  # one number: the steps of each environment
    rules: NDArray[np.float64]  # for `encode`
    reward_rule: NDArray[np.float64]  # centre, deviation and limit
    inputs: int  # that an observation gives a network
    batch_size: int
    n_steps: int
    gamma: float


class Batch(NamedTuple):
    """A row per step, such that the target for Q(now) is reward + discount * V(later)."""

    now: Floats  # the observation's inputs and then the action, as a critic takes them
    later: Floats  # the same for the observation n steps on, with room for an action
    rewards: Floats
    discounts: Floats  # 0 after a terminal state


@subkernel
def draw(buffer: Buffer, generator: np.random.Generator) -> Batch:
    """Steps drawn evenly with replacement, each with R = sum over k < n of gamma^k r_t+k.

    The sum stops early at the end of an episode, and at the newest step.
    """
    steps, count, size = buffer.steps, buffer.batch_size, len(buffer.rules)
    capacity, n_envs, width = steps.shape
    held, newest = min(buffer.added[0], capacity) * n_envs, (buffer.added[0] - 1) % capacity
    centre, deviation, limit = buffer.reward_rule[0], buffer.reward_rule[1], buffer.reward_rule[2]
    actions = width + REWARD - 2 * size
    now = np.empty((count, buffer.inputs + actions), np.float32)
    later, seen = np.empty(now.shape, np.float32), np.empty((count, 2 * size), steps.dtype)
    rewards, discounts = np.empty(count, np.float32), np.empty(count, np.float32)
    # The steps are drawn and then read, so that their misses of the cache overlap.
    rows = steps.reshape(capacity * n_envs, width)
    firsts, lasts = np.empty(count, np.uint64), np.empty(count, np.uint64)
    for i in range(count):
        firsts[i] = int(generator.random() * held)
    for j in range(size):
        for i in range(count):
            seen[i, j] = rows[firsts[i], j]
    for j in range(actions):
        for i in range(count):
            now[i, buffer.inputs + j] = rows[firsts[i], 2 * size + j]
    for i in range(count):
        row, total, discount = np.int64(firsts[i]), 0.0, 1.0
        for k in range(1, buffer.n_steps + 1):
            reward = (rows[row, REWARD] - centre) / deviation
            total += discount * min(max(reward, -limit), limit)
            discount *= buffer.gamma
            if k == buffer.n_steps or row // n_envs == newest or rows[row, END] != GOES_ON:
                break
            row = (row + n_envs) % len(rows)
        rewards[i], discounts[i] = total, 0.0 if rows[row, END] == TERMINAL else discount
        lasts[i] = row
    for j in range(size, 2 * size):
        for i in range(count):
            seen[i, j] = rows[lasts[i], j]
    encode(seen, 0, buffer.rules, now)
    encode(seen, size, buffer.rules, later)
    return Batch(now, later, rewards, discounts)


class Replay:
    def __init__(self, model: Any, envs: TrainingEnvs, normalize: NormalizeSettings) -> None:
        self._envs, self._features = envs, Features(envs.observation_space)
        self._model, self._normalize = model, normalize
        limit = math.inf if normalize.rewards == "none" else float(normalize.clip_rewards)
        self._reward_rule = np.array([0, 1, limit], np.float64)
        width = 2 * self._features.column_count + math.prod(model.action_space.shape) + 2
        capacity = max(model.buffer_size // envs.n_envs, 1)
        self.added = np.zeros(1, np.int64)
        self.hold(np.zeros((capacity, envs.n_envs, width), self._features.dtype))

    def hold(self, steps: NDArray[Any]) -> None:
        self.steps, size = steps, self._features.column_count
        self._parts = np.split(steps, [size, 2 * size, REWARD], axis=2)[:3]
        self._parts += steps[..., REWARD], steps[..., END]
        self._buffer: Buffer | None = None

    def step(self, actions: NDArray[Any], stored: Floats) -> list[int]:
        """Take and keep a step of every environment. Returns those whose episodes ended."""
        envs, columns, added = self._envs, self._features.columns, self.added.item()
        (seen, following, taken, rewards, ends), t = self._parts, added % len(self.steps)
        seen[t], taken[t] = columns(envs.state.raw), stored
        endings, ended = envs.step(actions).endings, []
        following[t], rewards[t], ends[t] = columns(envs.state.raw), envs.raw_rewards, GOES_ON
        for env, last, truncated in endings:
            following[t, env] = columns(envs.state.observation_scaler.undo(last))
            ends[t, env] = TIME_LIMIT if truncated else TERMINAL
            ended.append(env)
        self.added[0] = added + 1
        return ended

    def buffer(self) -> Buffer:
        """With the statistics and the discount of this moment."""
        state, model = self._envs.state, self._model
        if self._normalize.rewards != "none":
            self._reward_rule[:2] = state.reward_scaler.centre, state.reward_scaler.deviation
        if not self._buffer or self._normalize.observations or self._buffer.gamma != model.gamma:
            self._buffer = Buffer(
                steps=self.steps,
                added=self.added,
                rules=self._features.rules(state.observation_scaler),
                reward_rule=self._reward_rule,
                inputs=self._features.inputs,
                batch_size=model.batch_size,
                n_steps=model.n_steps,
                gamma=float(model.gamma),
            )
        return self._buffer
