"""Users' Stable-Baselines3 callbacks, in a run that is saved and resumed."""

import copy
import sys
from collections.abc import Iterator
from typing import Any

from stable_baselines3.common.callbacks import BaseCallback

from rlrepro.errors import InputError
from rlrepro.experiments.agent_settings import LearnerSettings
from rlrepro.experiments.imports import imported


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
