"""The copies of a compiled simulator, with the methods that copies of an environment have."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from rlrepro.errors import InputError
from rlrepro.experiments.settings import EnvSettings
from rlrepro.training.environments.compiled import describe
from rlrepro.training.environments.gymnasium_batch import Transition
from rlrepro.training.environments.spaces import Translation
from rlrepro.training.kernels.compilation import prepare
from rlrepro.training.simulators.compiling import addresses
from rlrepro.training.simulators.copies import Doubles, apply, blank_copies
from rlrepro.training.simulators.generators import seed_generator


class CompiledBatch:
    def __init__(self, settings: EnvSettings, count: int) -> None:
        self.description = description = describe(settings)
        simulator, spaces = description.simulator, description.spaces
        self.copies = blank_copies(
            count,
            state=simulator.size,
            parameters=len(description.parameters({}, {})),
            action=math.prod(spaces.actions.shape or ()),
            observation=math.prod(spaces.observations.shape or ()),
        )._replace(**addresses(simulator))  # type: ignore[arg-type]
        self._lengths = [0] * count
        # Here, since a call into an environment has a time limit that compiling might pass.
        prepare(apply, self.copies.start, self.copies, self.copies.terminated)
        prepare(seed_generator, self.copies.generators, 0, 0)

    def translation(self) -> Translation:
        return self.description.spaces

    def info(self, state: Doubles) -> dict[str, Any]:
        tell = self.description.simulator.info
        return tell(state.copy()) if tell else {}

    def _apply(self, address: int, indices: list[int]) -> None:
        chosen = np.zeros(len(self._lengths), np.bool_)
        chosen[indices] = True
        apply(address, self.copies, chosen)

    def reset(self, index: int, seed: int, kwargs: dict[str, Any], options: dict[str, Any]) -> Any:
        copies = self.copies
        copies.states[index] = self._lengths[index] = 0
        copies.parameters[index] = list(self.description.parameters(kwargs, options).values())
        seed_generator(copies.generators, index, seed)
        self._apply(copies.start, [index])
        return copies.observations[index].copy()

    def step_some(self, indices: list[int], actions: Sequence[Any]) -> list[Transition]:
        copies, lengths, limit = self.copies, self._lengths, self.description.limit
        copies.actions[indices] = np.reshape(actions, (len(indices), -1))
        self._apply(copies.advance, indices)
        observations, rewards = copies.observations.copy(), copies.rewards.tolist()
        terminated, transitions = copies.terminated.tolist(), []
        for i in indices:
            lengths[i] += 1
            ends = terminated[i], lengths[i] == limit
            info = self.info(copies.states[i]) if any(ends) else {}  # only the last one counts
            transitions.append((observations[i], rewards[i], *ends, info))
        return transitions

    def has(self, index: int, name: str) -> bool:
        return False

    def get(self, index: int, name: str) -> Any:
        if name == "render_mode":  # Stable-Baselines3 asks every environment
            return None
        raise InputError(
            f"env.simulator: the agent or a callback asks the environment for {name!r}, which a "
            "compiled simulator does not have; write `simulator: gymnasium`"
        )

    def invoke(self, index: int, name: str, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        return self.get(index, name)

    def close(self) -> None:
        """It holds only arrays."""
