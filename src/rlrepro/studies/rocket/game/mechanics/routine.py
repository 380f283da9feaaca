"""What a mechanic is: an offer, and a routine that holds the controls until it is over."""

from collections.abc import Callable, Generator

from rlrepro.studies.rocket.game.physics import Controls, Pitch, Start, View

# Yields the controls of each step, and returns whether it did what it set out to do.
Moves = Generator[Controls, None, bool]
Routine = Callable[[View], Moves]
# The variant that suits the situation, if one does. It runs at every step, so it must be cheap.
Offer = Callable[[View], Routine | None]


def rehearse(view: View, routine: Routine) -> tuple[bool, View]:
    """Try a routine on a copy of the car and the ball: whether it works, and how it ends.

    Contacts are too sensitive to plan by formula, so a mechanic tries a few timings this way.
    """
    pitch = Pitch(Start(view.ball.state, [view.car.state]))
    copy = pitch.views[0]
    copy.attack, copy.goal = view.attack, view.goal
    moves = routine(copy)
    while True:
        try:
            pitch.step([next(moves)])
        except StopIteration as end:
            return end.value, copy
