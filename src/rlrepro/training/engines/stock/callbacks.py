"""Users' Stable-Baselines3 callbacks, and the hyperparameters that they and the schedules set."""

import copy
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.utils import ConstantSchedule

from rlrepro.errors import InputError
from rlrepro.experiments.agent_settings import LearnerSettings
from rlrepro.experiments.imports import imported
from rlrepro.training.engines.stock.ppo import ObjectivePPO
from rlrepro.training.schedules import Clock, schedules_of, value_at


def make_callbacks(agent: LearnerSettings) -> list[Any]:
    made = []
    for place, entry in enumerate(agent.callbacks):
        try:
            callback = imported(entry.callback)(**copy.deepcopy(entry.kwargs))
        except InputError as error:
            raise InputError(f"agent.callbacks.{place}: {error}") from error
        except (AssertionError, TypeError, ValueError) as error:
            raise InputError(
                f"agent.callbacks.{place}: {entry.callback} cannot be made: {error}"
            ) from error
        if not isinstance(callback, BaseCallback):
            raise InputError(
                f"agent.callbacks.{place}: {entry.callback} must be a subclass of "
                "Stable-Baselines3's BaseCallback, or a function that returns one"
            )
        made.append(callback)
    return made


def with_children(callback: Any) -> Iterator[Any]:
    yield callback
    for child in [*getattr(callback, "callbacks", ()), getattr(callback, "callback", None)]:
        if isinstance(child, BaseCallback):
            yield from with_children(child)


def progress_bars(callback: Any) -> list[Any]:
    """They hold a terminal and threads, which no checkpoint can."""
    kind = getattr(sys.modules.get("tqdm"), "tqdm", ())
    held = (value for each in with_children(callback) for value in vars(each).values())
    return [value for value in held if isinstance(value, kind)]


class ScheduledValues:
    """Sets what has a schedule. A constant is left alone, so a callback may change it."""

    def __init__(self, model: Any, agent: LearnerSettings) -> None:
        self._model = model
        given = schedules_of(agent)
        self._names = {name for name, value in given.items() if not isinstance(value, float)}
        self._written: list[tuple[str, Any, str, Any]] = []  # setting, owner, attribute and value
        if isinstance(constant := given.get("clip_range_vf"), float):  # the model was built with 1
            model.clip_range_vf = ConstantSchedule(constant)
        self.set({name: value_at(given[name], Clock()) for name in sorted(self._names)})

    def _places(self, name: str, value: float) -> Iterator[tuple[Any, str, Any]]:
        """Wherever an algorithm reads it."""
        model = self._model
        yield model, name, ConstantSchedule(value) if name.startswith("clip_range") else value
        if name == "learning_rate":
            yield model, "lr_schedule", ConstantSchedule(value)
        if name == "gae_lambda":
            yield model.rollout_buffer, name, value
        for buffer in (getattr(model, kind, None) for kind in ("rollout_buffer", "replay_buffer")):
            if name == "gamma" and hasattr(buffer, name):
                yield buffer, name, value
        if name == "ent_coef" and hasattr(model, "ent_coef_tensor"):
            yield model, "ent_coef_tensor", torch.tensor(value, device=model.device)

    def set(self, values: Mapping[str, float]) -> None:
        self.require_kept()
        values = {name: value for name, value in values.items() if name in self._names}
        if isinstance(self._model, ObjectivePPO):
            values = self._model.objective.set(values)
        self._written = [(n, *place) for n, v in values.items() for place in self._places(n, v)]
        for _, owner, attribute, value in self._written:
            setattr(owner, attribute, value)

    def require_kept(self) -> None:
        for name, owner, attribute, value in self._written:
            if getattr(owner, attribute) is not value:
                raise InputError(
                    f"agent.{name}: it has a schedule, and a callback or the algorithm sets "
                    f"{attribute} too; write a plain number, or leave it to the schedule"
                )

    def forget(self) -> None:
        """After a checkpoint has replaced the model's attributes."""
        self._written = []


class _IntervalAcrossUpdates(int):
    """Makes `step % interval` count the earlier updates' steps too."""

    done: int
    steps: int

    def __rmod__(self, step: int) -> int:
        # A larger number is from a subclass that counts them itself.
        return (self.done + step if step < self.steps else step) % int(self)


@contextmanager
def targets_spaced(model: Any, steps: int) -> Iterator[None]:
    """SAC and TQC count `target_update_interval` from 0 in each update, however few its `steps`."""
    interval = getattr(model, "target_update_interval", 1)
    if interval == 1 or not hasattr(model, "critic_target"):
        yield
        return
    model.target_update_interval = counting = _IntervalAcrossUpdates(interval)
    counting.done, counting.steps = model._n_updates, steps
    try:
        yield
    finally:
        if model.target_update_interval is counting:
            model.target_update_interval = interval
