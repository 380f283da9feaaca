"""The copies of an environment that a run steps, in its own process or in subprocesses."""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain, pairwise, starmap
from typing import Any, NamedTuple

import numpy as np
from gymnasium.wrappers import OrderEnforcing, TimeLimit, TransformAction, TransformObservation

from rlrepro.experiments.settings import EnvSettings
from rlrepro.processes import Child
from rlrepro.training.environments.building import Env, make_env
from rlrepro.training.environments.pairs import FirstPlayer, SecondPlayer, first_players
from rlrepro.training.environments.spaces import Translation, as_reward

Transition = tuple[Any, Any, bool, bool, dict[str, Any]]
Start = tuple[int, int, dict[str, Any], dict[str, Any]]  # the arguments of `reset`
Actor = Callable[[int, Sequence[Any]], Any]  # from the step and the observations to the actions


class Course(NamedTuple):
    """All that some copies need to take the coming steps without being told each action."""

    steps: int
    act: Actor
    observations: list[Any]
    episodes: list[int]  # the number of each copy's present one
    start: Callable[[int, int], Start]  # from a copy's place in the run, and an episode's number


def _together(values: Sequence[Any]) -> Any:
    """Arrays that are alike as one, since each would take microseconds to pickle."""
    kinds = {(v.dtype, v.shape) if type(v) is np.ndarray and v.ndim else None for v in values}
    return values if len(kinds) > 1 or None in kinds else np.array(values)


class GymnasiumBatch:
    def __init__(
        self, settings: EnvSettings, count: int, kwargs: dict[str, Any], start: int = 0
    ) -> None:
        """`start` is the place of its first copy among the run's."""
        self._settings, self._start = settings, start
        self._firsts = [i - start for i in first_players(settings) if 0 <= i - start < count]
        self._envs: list[Any] = []
        for index in range(count):
            self._envs.append(self._make(index, kwargs))
        self._kwargs = [kwargs] * count

    def _make(self, index: int, kwargs: dict[str, Any]) -> Env:
        if index - 1 in self._firsts:
            return SecondPlayer(self._envs[index - 1])
        env = make_env(self._settings.changed({"kwargs": kwargs}))
        if isinstance(env, TimeLimit) and type(env.env) is OrderEnforcing:
            env.env = env.env.env  # two calls a step, to check for a reset that always came
        self._translation = own = Translation(env.observation_space, env.action_space)
        if index in self._firsts:
            return FirstPlayer(env, own)
        if own.flattens or own.left_out:
            env = TransformObservation(env, own.observation, own.agent_observations)
        return TransformAction(env, own.action, own.agent_actions) if own.shifts else env

    def translation(self) -> Translation:
        return copy.deepcopy(self._translation)

    def reset(self, index: int, seed: int, kwargs: dict[str, Any], options: dict[str, Any]) -> Any:
        """Start an episode, in a new environment if the constructor's arguments have changed."""
        if kwargs != self._kwargs[index]:
            self._envs[index].close()
            self._envs[index] = self._make(index, kwargs)
            self._kwargs[index] = kwargs
        return self._envs[index].reset(seed=seed, options=copy.deepcopy(options) or None)[0]

    def reset_some(self, starts: list[Start]) -> list[Any]:
        return [self.reset(*start) for start in starts]

    def step(self, actions: Sequence[Any]) -> Iterable[Sequence[Any]]:
        """The five parts of a transition, each by copy."""
        actions = list(actions)
        for index in self._firsts:
            actions[index] = actions[index], actions[index + 1]
        return zip(*[env.step(actions[i]) for i, env in enumerate(self._envs)], strict=True)

    def step_for_parent(self, actions: Sequence[Any]) -> list[Sequence[Any]]:
        """`step`, in types that are quick to send."""
        observations, rewards, *ends, infos = self.step(actions)
        flags = ([bool(flag) for flag in end] for end in ends)
        return [_together(observations), list(map(as_reward, rewards)), *flags, infos]

    def play_ahead(self, course: Course) -> Iterator[Any]:
        """The answers to the coming calls of `step_for_parent` and `reset_some`."""
        observations, episodes = course.observations, course.episodes
        for t in range(course.steps):
            yield (step := self.step_for_parent(course.act(t, observations)))
            observations, terminated, truncated = list(step[0]), step[2], step[3]
            if ended := [i for i, done in enumerate(terminated) if done or truncated[i]]:
                for i in ended:
                    episodes[i] += 1
                    observations[i] = self.reset(i, *course.start(self._start + i, episodes[i])[1:])
                yield [observations[i] for i in ended]

    def step_one(self, index: int, action: Any) -> Transition:
        return self._envs[index].step(action)

    def has(self, index: int, name: str) -> bool:
        return self._envs[index].has_wrapper_attr(name)

    def get(self, index: int, name: str) -> Any:
        return self._envs[index].get_wrapper_attr(name)

    def invoke(self, index: int, name: str, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        return self.get(index, name)(*args, **kwargs)

    def save(self, index: int) -> tuple[Any, int | None] | None:
        """The environment's own saved state with its time limit's count, if it offers one."""
        if not (self.has(index, "save_state") and self.has(index, "restore_state")):
            return None
        state, limited = self.get(index, "save_state")(), self.has(index, "_elapsed_steps")
        return state, self.get(index, "_elapsed_steps") if limited else None

    def restore(self, index: int, saved: tuple[Any, int | None]) -> None:
        state, elapsed = saved
        self.get(index, "restore_state")(state)
        if elapsed is not None:
            self._envs[index].set_wrapper_attr("_elapsed_steps", elapsed)

    def close(self) -> None:
        for env in self._envs:
            env.close()


class _OwnShare(GymnasiumBatch):
    """Answers as a `Child` would, in this process, and works while the children do."""

    alive = True

    def step_for_parent(self, actions: Sequence[Any]) -> list[Sequence[Any]]:
        return list(self.step(actions))  # nothing is sent

    def send(self, method: str, *args: Any) -> None:
        self._asked = partial(self.call, method, *args)

    def receive(self, streamed: bool = False) -> Any:
        return self._asked()

    def call(self, method: str, *args: Any) -> Any:
        return getattr(self, method)(*args)


class SubprocessBatch:
    """A `GymnasiumBatch` shared out in order among processes, which step at the same time.

    This process is the first of them, unless the settings keep each copy apart from it.
    """

    def __init__(self, settings: EnvSettings, count: int, kwargs: dict[str, Any]) -> None:
        together = 2 if settings.pairs else 1
        processes = min(settings.processes, count // together)
        starts = [count // together * rank // processes * together for rank in range(processes)]
        self._shares = [range(*ends) for ends in pairwise([*starts, count])]
        arguments = [(settings, len(share), kwargs, share.start) for share in self._shares]
        own = int(1 < settings.processes < count)
        self._children = [Child(f"{__name__}:GymnasiumBatch", *each) for each in arguments[own:]]
        self._holders: list[Any] = [*starmap(_OwnShare, arguments[:own]), *self._children]
        self._ahead: list[Child] = []
        for child in self._children:
            child.receive()
            child.keep_awake()
        self._homes = [
            (holder, place)
            for holder, share in zip(self._holders, self._shares, strict=True)
            for place in range(len(share))
        ]

    def translation(self) -> Translation:
        return self._holders[0].call("translation")

    @contextmanager
    def playing_ahead(self, course_of: Callable[[range], Course]) -> Iterator[None]:
        """Meanwhile the children wait for no call, so one slow step holds up no other process."""
        own = len(self._holders) - len(self._children)
        for child, share in zip(self._children, self._shares[own:], strict=True):
            child.send("play_ahead", course_of(share))
        self._ahead = self._children
        yield
        self._ahead = []

    def _ask(self, method: str, asked: list[tuple[Any, Any]]) -> list[Any]:
        for holder, argument in asked:
            if holder not in self._ahead:
                holder.send(method, argument)
        return [holder.receive(streamed=bool(self._ahead)) for holder, _ in asked]

    def reset_some(self, starts: list[Start]) -> list[Any]:
        """`starts` are in the order of their copies."""
        asked = []
        for holder, share in zip(self._holders, self._shares, strict=True):
            if own := [(index - share.start, *rest) for index, *rest in starts if index in share]:
                asked.append((holder, own))
        return list(chain(*self._ask("reset_some", asked)))

    def step(self, actions: list[Any]) -> Iterable[Sequence[Any]]:
        together = _together(actions)
        parts = (together[share.start : share.stop] for share in self._shares)
        answers = self._ask("step_for_parent", list(zip(self._holders, parts, strict=True)))
        return [list(chain(*shares)) for shares in zip(*answers, strict=True)]

    def __getattr__(self, method: str) -> Any:
        """The methods of `GymnasiumBatch` that concern one copy go to the process that holds it."""

        def forward(index: int, *args: Any) -> Any:
            holder, place = self._homes[index]
            return holder.call(method, place, *args)

        return forward

    def close(self) -> None:
        # After an error, a child that plays ahead has answers waiting that nobody wants.
        listening = [holder for holder in self._holders if holder not in self._ahead]
        for holder in listening:
            holder.send("close")
        try:
            for holder in listening:
                if holder.alive:
                    holder.receive()
        finally:
            for child in self._children:
                child.close()
