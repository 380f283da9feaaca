"""Blue's car, or both, as a Gymnasium environment. Its reward is 1 for a goal and -1 against."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal

import gymnasium
from numpy.random import Generator
from pydantic import AfterValidator, Field, model_validator

from rlrepro import InputError
from rlrepro.studies.rocket import meshes
from rlrepro.studies.rocket.league.bots import BOTS, new_bot
from rlrepro.studies.rocket.league.compiled.frame import Floats
from rlrepro.studies.rocket.league.compiled.observations import LIMIT, SIZE
from rlrepro.studies.rocket.league.match import Match
from rlrepro.studies.rocket.league.network import Network, read_run
from rlrepro.studies.rocket.league.physics import STEPS_PER_SECOND
from rlrepro.studies.rocket.league.scoring import Scorer
from rlrepro.studies.rocket.league.seat import ACTIONS, MOVES, Player
from rlrepro.studies.rocket.league.starts import DRILLS, STARTS, draw_start
from rlrepro.toolkit.settings import AnyCase, Count, Number, Record, Whole, suggestion, validated

RIVALS = ("none", "self", "snapshot", *BOTS)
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

    @model_validator(mode="after")
    def _fair(self) -> "Fixture":
        if self.rival == "self" and self.start in DRILLS:
            raise ValueError("a drill is for one car; name a rival other than self")
        return self


class Options(Record):
    """Of `reset`."""

    fixtures: Annotated[tuple[Fixture, ...], Field(min_length=1, max_length=100)] = (Fixture(),)
    episode: Whole | None = None
    opponent: Path | None = None
    pair: bool = False


def read_fixture(options: Mapping[str, Any], rng: Generator) -> Fixture:
    """A fixture drawn by share, or taken in turn if the episodes are numbered."""
    given = validated(Options, dict(options), "env.options")
    suited = [each for each in given.fixtures if given.pair == (each.rival == "self")]
    if not suited:
        raise InputError(
            "env.options: the games of `env.pairs` need a fixture with `rival: self`, and all "
            "other games one with another rival"
        )
    playable = [each for each in suited if given.opponent or each.rival != "snapshot"]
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
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        rng, options = self.np_random, options or {}
        self.fixture = fixture = read_fixture(options, rng)
        self._pair = fixture.rival == "self"
        self._opponent: Player | None = None
        if fixture.rival == "snapshot":
            self._opponent = _snapshot(str(options["opponent"]))
        elif fixture.rival not in ("none", "self"):
            self._opponent = new_bot(fixture.rival)
        start = draw_start(fixture.start, rng, 1 if fixture.rival == "none" else 2)
        self.match = match = Match(
            start, rng, fixture.seconds, fixture.overtime, fixture.first_goal
        )
        teams = range(1 + self._pair)
        self._scorers = [Scorer(match, team, fixture.start, fixture.rival) for team in teams]
        return self._observe(), {}

    def _observe(self) -> Any:
        seats, mechanics = self.match.seats, self._mechanics
        seen = seats[0].observe(mechanics)
        return (seen, seats[1].observe(mechanics)) if self._pair else seen

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, Any]:
        match, scorers = self.match, self._scorers
        seats = match.seats
        overtime = seats[0].overtime
        if self._pair:
            match.step((seats[0].act(action[0]), seats[1].act(action[1])))
        elif self._opponent is None:
            match.step((seats[0].act(action),))
        else:
            match.step((seats[0].act(action), self._opponent(seats[1])))
        reward: Any
        info: Any
        reward, info = scorers[0].score(overtime)
        if self._pair:
            second_reward, second_info = scorers[1].score(overtime)
            reward, info = (reward, second_reward), (info, second_info)
        if match.goal and not match.over:
            match.kick_off()
        # The policy does not see the clock, so only a goal is a terminal state.
        terminated = match.over and match.goal != 0
        return self._observe(), reward, terminated, match.over and not terminated, info

    def render(self) -> Any:
        from rlrepro.studies.rocket.league.drawing import draw  # training has no need of it

        return draw(self.match, ("agent", self.fixture.rival))
