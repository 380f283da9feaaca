"""What a learning car earns at each step, and the measures of its game."""

import re
from typing import Any

from rlrepro.studies.rocket.league.compiled.frame import BALL, BEFORE, POS, TOUCHED
from rlrepro.studies.rocket.league.compiled.rewards import TOUCH_TERMS, step_terms, touch_terms
from rlrepro.studies.rocket.league.match import Match
from rlrepro.studies.rocket.league.mechanics import MECHANICS
from rlrepro.studies.rocket.league.starts import DRILLS

HIGH_BALL = 300.0  # the reward begins lower, but only a touch above this is counted as an aerial


class Scorer:
    """For one car, in one game."""

    def __init__(self, match: Match, team: int, start: str, rival: str) -> None:
        self.seat = match.seats[team]
        self._match, self._start, self._rival = match, start, rival
        self._touches = self._aerial_touches = self._steps_without_boost = self._steps_in_air = 0
        self._drilled = False  # whether a drill's own mechanic has succeeded yet

    def score(self, overtime: bool) -> tuple[float, dict[str, Any]]:
        """The reward and the info of the step just taken."""
        seat = self.seat
        to_ball, to_goal, alignment, goal_side, boost, kept, climb, *facts = step_terms(
            seat.frame, seat.team
        )
        empty, in_air, touched, defending = facts
        terms = {
            "speed_to_ball": to_ball,
            "ball_to_goal": to_goal,
            "time": -1.0,
            "alignment": alignment,
            "goal_side": goal_side,
            "boost": boost,
            "keep_boost": kept,
            "climb": climb,
        }
        info = {"overtime": overtime, "last_defender": defending, "reward_terms": terms}
        self._steps_without_boost += empty
        self._steps_in_air += in_air
        if touched:
            self._touches += 1
            self._aerial_touches += in_air and self._met_a_high_ball()
            terms.update(zip(TOUCH_TERMS, touch_terms(seat.frame, seat.team), strict=True))
        if seat.succeeded:
            terms["mechanic"] = 1.0
            if not self._drilled and seat.performer.successes[self._start]:
                terms["drill"], self._drilled = 1.0, True
        if goal := float(self._match.goal * (1 - 2 * seat.team)):
            terms["goal" if goal > 0 else "own_goal"] = goal
        return goal, info | self._summary() if self._match.over else info

    def _met_a_high_ball(self) -> bool:
        """A contact that lasts several steps counts once."""
        frame = self.seat.frame
        height = min(frame.item(BALL, POS + 2), frame.item(BEFORE + BALL, POS + 2))
        return height > HIGH_BALL and not frame.item(BEFORE + self.seat.team, TOUCHED)

    def _summary(self) -> dict[str, float]:
        match, start = self._match, self._start
        team, performer = self.seat.team, self.seat.performer
        margin = match.goals[team] - match.goals[1 - team]
        rival, won = re.sub("[.:]", "_", self._rival), margin > 0
        summary: dict[str, float] = {
            "is_success": won,
            "touches": self._touches,
            "aerial_touches": self._aerial_touches,
            "no_boost": self._steps_without_boost / match.steps,
            "airborne": self._steps_in_air / match.steps,
        }
        if start in DRILLS:
            summary |= {"drills": margin, f"drill_{start}": margin}
            summary[f"drill_{start}_called"] = performer.calls[start] > 0
        elif rival == "none":
            summary["empty_net"] = won
        elif rival != "self":  # there, each win is also a loss
            summary |= {"win": won, f"margin_{rival}": margin}
            if margin:
                summary[f"beat_{rival}"] = won
        for name in MECHANICS:
            summary[f"{name}_calls"] = performer.calls[name]
            summary[f"{name}_successes"] = performer.successes[name]
        return summary
