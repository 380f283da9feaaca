"""The scripted mechanics, in their scenarios and as the policy's actions."""

import numpy as np
import pytest

from rlrepro.studies.rocket.game.bots import BOTS
from rlrepro.studies.rocket.game.env import RocketEnv
from rlrepro.studies.rocket.game.match import Match
from rlrepro.studies.rocket.game.mechanics import MECHANICS
from rlrepro.studies.rocket.game.players import ACTIONS
from rlrepro.studies.rocket.game.starts import kickoff
from rlrepro.studies.rocket.scenarios import SCENARIOS
from rlrepro.studies.rocket.trials import successes

TRIALS = 20


def match_from(starter):
    rng = np.random.default_rng(2)
    return Match(starter(rng), rng, 3, 0, first_goal=True)


@pytest.mark.parametrize("variant", SCENARIOS)
def test_each_variant_clearly_beats_plain_driving(variant):
    lead = successes(variant, TRIALS, True) - successes(variant, TRIALS, False)
    assert lead >= TRIALS / 2


@pytest.mark.parametrize("variant", ["standard_flick", "musty_flick", "turtle_flick"])
def test_a_flick_waits_for_a_throw_that_works(variant):
    assert successes(variant, 100, True) >= 80


@pytest.mark.parametrize("variant", SCENARIOS)
def test_one_action_starts_a_mechanic_that_then_keeps_the_controls(variant):
    name, match = SCENARIOS[variant].mechanic, match_from(SCENARIOS[variant].start)
    seat, *rivals = match.seats
    assert seat.observe(False)[-7:-2][list(MECHANICS).index(name)]
    action = ACTIONS.index(name)
    while seat.performer.running or not match.steps:
        match.step([seat.act(action), *(rival.act(ACTIONS.index("drive")) for rival in rivals)])
        assert seat.observe(False)[-2] == bool(seat.performer.running)
        action = ACTIONS.index("reverse_away")
    assert seat.performer.calls == {name: 1}


def test_a_mechanic_that_comes_off_is_paid_once_and_counted():
    env = RocketEnv()
    env.reset(seed=0, options={"fixtures": [{"seconds": 2}]})
    env.match.pitch.place(SCENARIOS["half_flip"].start(np.random.default_rng(0)))
    infos = [env.step(ACTIONS.index("recovery"))[4] for _ in range(30)]
    assert sum(info["reward_terms"].get("mechanic", 0) for info in infos) == 1
    assert infos[-1]["recovery_calls"] == infos[-1]["recovery_successes"] == 1


@pytest.mark.parametrize("name", MECHANICS)
def test_a_mechanic_that_is_not_on_offer_drives_on_and_is_not_counted(name):
    seat = match_from(lambda rng: kickoff(rng, 2)).seats[0]
    assert not seat.observe(False)[-7:].any()
    controls = seat.act(ACTIONS.index(name))
    assert (controls.throttle, controls.steer, controls.jump) == (1, 0, False)
    assert not seat.performer.calls.total()


@pytest.mark.parametrize(
    "variant", ["demolition", "standard_flick", "aerial_save", "wall_shot", "half_flip"]
)
def test_the_mechanic_bot_uses_every_mechanic(variant):
    match = match_from(SCENARIOS[variant].start)
    match.play([BOTS["mechanic"], BOTS["chaser"]][: len(match.seats)])
    assert match.seats[0].performer.calls[SCENARIOS[variant].mechanic]
