"""Blue's car as a Gymnasium environment. Its own reward is 1 for a goal and -1 against."""

import re
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal

import gymnasium
from numpy.random import Generator
from pydantic import AfterValidator, Field

from rlrepro import InputError
from rlrepro.studies.rocket import meshes
from rlrepro.studies.rocket.league.bots import BOTS, new_bot
from rlrepro.studies.rocket.league.compiled.frame import Floats
from rlrepro.studies.rocket.league.compiled.observations import LIMIT, SIZE
from rlrepro.studies.rocket.league.compiled.rewards import TOUCH_TERMS, step_terms, touch_terms
from rlrepro.studies.rocket.league.match import Match
from rlrepro.studies.rocket.league.mechanics import MECHANICS
from rlrepro.studies.rocket.league.network import Network, read_run
from rlrepro.studies.rocket.league.physics import STEPS_PER_SECOND
from rlrepro.studies.rocket.league.seat import ACTIONS, MOVES, Player
from rlrepro.studies.rocket.league.starts import DRILLS, STARTS, draw_start
from rlrepro.toolkit.settings import AnyCase, Count, Number, Record, Whole, suggestion, validated

RIVALS = ("none", "snapshot", *BOTS)
Seconds = Annotated[Number, Field(ge=0, le=3600)]


def _rival(name: str) -> str:
    if ":" in name:
        return name
    if name.lower() not in RIVALS:
        raise ValueError(
            f"{name!r} is no rival, nor an outside bot's module:name; " + suggestion(name, RIVALS)
        )
    return name.lower()


class Fixture(Record):
    """One kind of game."""

    rival: Annotated[str, AfterValidator(_rival)] = "none"
    start: Annotated[Literal[STARTS], AnyCase] = "anywhere"  # type: ignore[valid-type]
    seconds: Annotated[Seconds, Field(ge=1)] = 20.0
    overtime: Seconds = 0.0
    first_goal: bool = True
    share: Annotated[Count, Field(le=1000)] = 1


class Options(Record):
    """Of `reset`."""

    fixtures: Annotated[tuple[Fixture, ...], Field(min_length=1, max_length=100)] = (Fixture(),)
    episode: Whole | None = None
    opponent: Path | None = None


def read_fixture(options: Mapping[str, Any], rng: Generator) -> Fixture:
    """A fixture drawn by share, or taken in turn if the episodes are numbered."""
    given = validated(Options, dict(options), "env.options")
    playable = [each for each in given.fixtures if given.opponent or each.rival != "snapshot"]
    if not playable:
        raise InputError(
            "env.options: until the first checkpoint of a stage with `self_play: true` there is "
            "no snapshot to play; add a fixture with another rival"
        )
    turns = [each for each in playable for _ in range(each.share)]
    return turns[rng.integers(len(turns)) if given.episode is None else given.episode % len(turns)]


@lru_cache(maxsize=256)
def _snapshot(folder: str) -> Network:
    return read_run(Path(folder))


class RocketEnv(gymnasium.Env[Floats, Any]):
    """The options of `reset` say what is played.

    Without `mechanics`, the car has only the plain moves, and is shown no offers.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": STEPS_PER_SECOND}

    def __init__(self, render_mode: str | None = None, mechanics: bool = True) -> None:
        if not isinstance(mechanics, bool):
            raise InputError(f"env.kwargs.mechanics must be true or false, not {mechanics!r}")
        meshes.find()
        self.render_mode, self._mechanics = render_mode, mechanics
        self.observation_space = gymnasium.spaces.Box(-LIMIT, LIMIT, (SIZE,))
        self.action_space = gymnasium.spaces.Discrete(len(ACTIONS if mechanics else MOVES))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        super().reset(seed=seed)
        rng, options = self.np_random, options or {}
        self.fixture = fixture = read_fixture(options, rng)
        self._opponent: Player | None = None
        if fixture.rival == "snapshot":
            self._opponent = _snapshot(str(options["opponent"]))
        elif fixture.rival != "none":
            self._opponent = new_bot(fixture.rival)
        start = draw_start(fixture.start, rng, 1 if self._opponent is None else 2)
        self.match = Match(start, rng, fixture.seconds, fixture.overtime, fixture.first_goal)
        self._touches = 0
        self._drilled = False  # whether a drill's own mechanic has succeeded yet
        return self.match.seats[0].observe(self._mechanics), {}

    def step(self, action: int) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        match = self.match
        seat = match.seats[0]
        overtime = seat.overtime
        if self._opponent is None:
            succeeded = match.step((seat.act(action),))
        else:
            succeeded = match.step((seat.act(action), self._opponent(match.seats[1])))
        to_ball, to_goal, alignment, goal_side, boost, touched, defending = step_terms(seat.frame)
        terms = {
            "speed_to_ball": to_ball,
            "ball_to_goal": to_goal,
            "time": -1.0,
            "alignment": alignment,
            "goal_side": goal_side,
            "boost": boost,
        }
        info: dict[str, Any] = {
            "overtime": overtime,
            "last_defender": defending,
            "reward_terms": terms,
        }
        if touched:
            self._touches += 1
            terms.update(zip(TOUCH_TERMS, touch_terms(seat.frame), strict=True))
        if succeeded:
            terms["mechanic"] = 1.0
            if not self._drilled and seat.performer.successes[self.fixture.start]:
                terms["drill"], self._drilled = 1.0, True
        goal, over = match.goal, match.over
        if goal:
            terms["goal" if goal > 0 else "own_goal"] = float(goal)
        if over:
            info |= self._summary()
        elif goal:
            match.kick_off()
        # The policy does not see the clock, so only a goal is a terminal state.
        terminated = over and goal != 0
        return seat.observe(self._mechanics), float(goal), terminated, over and not terminated, info

    def _summary(self) -> dict[str, float]:
        ours, theirs = self.match.goals
        performer, start = self.match.seats[0].performer, self.fixture.start
        rival = re.sub("[.:]", "_", self.fixture.rival)
        won = ours > theirs
        summary: dict[str, float] = {"is_success": won, "touches": self._touches}
        if start in DRILLS:
            summary |= {"drills": ours - theirs, f"drill_{start}": ours - theirs}
            summary[f"drill_{start}_called"] = performer.calls[start] > 0
        elif rival == "none":
            summary["empty_net"] = won
        else:
            summary |= {"win": won, f"margin_{rival}": ours - theirs}
            if ours != theirs:
                summary[f"beat_{rival}"] = won
        for name in MECHANICS:
            summary[f"{name}_calls"] = performer.calls[name]
            summary[f"{name}_successes"] = performer.successes[name]
        return summary

    def render(self) -> Any:
        from rlrepro.studies.rocket.league.drawing import draw  # training has no need of it

        return draw(self.match, ("agent", self.fixture.rival))
