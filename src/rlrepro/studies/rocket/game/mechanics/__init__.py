"""Scripted mechanics, which the policy calls as actions and the mechanic bot uses."""

from collections import Counter

from rlrepro.studies.rocket.game.mechanics import aerial_save, bump, flick, recovery, wall_shot
from rlrepro.studies.rocket.game.mechanics.routine import Moves, Offer
from rlrepro.studies.rocket.game.physics import Controls, View

MECHANICS: dict[str, Offer] = {
    "bump": bump.offer,
    "flick": flick.offer,
    "aerial_save": aerial_save.offer,
    "wall_shot": wall_shot.offer,
    "recovery": recovery.offer,
}


class Performer:
    """Runs one car's mechanics, one at a time, and counts them."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._name = ""
        self._moves: Moves | None = None
        self.controls: Controls | None = None  # for the next step, while a mechanic is running
        self.calls: Counter[str] = Counter()
        self.successes: Counter[str] = Counter()

    @property
    def running(self) -> str | None:
        return self._name if self._moves else None

    def call(self, name: str) -> Controls | None:
        """Start a mechanic and give its first controls, or None if it cannot be done from here."""
        routine = MECHANICS[name](self._view)
        if routine is None:
            return None
        self._name, self._moves = name, routine(self._view)
        self.advance()
        self.calls[name] += self.controls is not None
        return self.controls

    def advance(self) -> bool:
        """After a step, plan the next. True if a mechanic has just ended in success."""
        if self._moves is None:
            return False
        if self._view.car.state.is_demoed:
            self.stop()
            return False
        try:
            self.controls = next(self._moves)
        except StopIteration as end:
            self.stop()
            self.successes[self._name] += end.value
            return end.value
        return False

    def stop(self) -> None:
        self._moves = self.controls = None
