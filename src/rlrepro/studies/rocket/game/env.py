"""One car of a match as a Gymnasium environment. Its own reward is 1 for a goal and -1 against."""

from functools import lru_cache
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

import rlrepro
from rlrepro.studies.rocket import meshes
from rlrepro.studies.rocket.game import observations
from rlrepro.studies.rocket.game.bots import BOTS
from rlrepro.studies.rocket.game.fixtures import read_fixture
from rlrepro.studies.rocket.game.match import Match
from rlrepro.studies.rocket.game.mechanics import MECHANICS
from rlrepro.studies.rocket.game.physics import STEPS_PER_SECOND
from rlrepro.studies.rocket.game.players import ACTIONS, Player, policy_player
from rlrepro.studies.rocket.game.rewards import is_last_defender, reward_terms
from rlrepro.studies.rocket.game.starts import STARTS

Observation = NDArray[np.float32]


@lru_cache(maxsize=64)
def _snapshot(folder: str) -> Player:
    return policy_player(rlrepro.load(folder))


class RocketEnv(gymnasium.Env[Observation, Any]):
    """The options of `reset` say what is played: see `fixtures`."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": STEPS_PER_SECOND}

    def __init__(self, render_mode: str | None = None) -> None:
        meshes.find()
        self.render_mode = render_mode
        limit = observations.LIMIT
        self.observation_space = gymnasium.spaces.Box(-limit, limit, (observations.SIZE,))
        self.action_space = gymnasium.spaces.Discrete(len(ACTIONS))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        rng, options = self.np_random, options or {}
        fixture = read_fixture(options, rng)
        self.rival = fixture.rival
        self._opponent = BOTS.get(self.rival)
        if self.rival == "snapshot":
            self._opponent = _snapshot(str(options["opponent"]))
        start = STARTS[fixture.start](rng, 1 if self._opponent is None else 2)
        self.match = Match(start, rng, fixture.seconds, fixture.overtime, fixture.first_goal)
        self._touches = 0
        return self.match.seats[0].observe(False), {}

    def step(self, action: int) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        match = self.match
        seat, overtime = match.seats[0], match.overtime
        view = seat.view
        car, ball = view.car, view.ball
        info: dict[str, Any] = {"overtime": overtime, "last_defender": is_last_defender(view)}
        controls = [seat.act(int(action))]
        if self._opponent is not None:
            controls.append(self._opponent(match.seats[1], overtime))
        match.step(controls)
        self._touches += view.touched
        info["reward_terms"] = reward_terms(view, car, ball, match.goal, match.succeeded[0])
        over = match.over
        if over:
            info |= self._summary()
        elif match.goal:
            match.kick_off()
        # The policy does not see the clock, so only a goal is a terminal state.
        terminated = over and match.goal != 0
        observation = seat.observe(match.overtime)
        return observation, float(match.goal), terminated, over and not terminated, info

    def _summary(self) -> dict[str, float]:
        ours, theirs = self.match.goals
        performer = self.match.seats[0].performer
        won = ours > theirs
        summary: dict[str, float] = {"is_success": won, "touches": self._touches}
        if self.rival == "none":
            summary["empty_net"] = won
        else:
            summary |= {"win": won, f"margin_{self.rival}": ours - theirs}
            if ours != theirs:
                summary[f"beat_{self.rival}"] = won
        for name in MECHANICS:
            summary[f"{name}_calls"] = performer.calls[name]
            summary[f"{name}_successes"] = performer.successes[name]
        return summary

    def render(self) -> Any:
        # Outside this package, so that a change to the picture retrains nothing.
        from rlrepro.studies.rocket.drawing import draw

        return draw(self.match, ("agent", self.rival))
