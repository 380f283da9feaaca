"""The scripted mechanics: in their scenarios, in their drills and as the policy's actions."""

import numpy as np
import pytest

from rlrepro.studies.rocket.league.bots import new_bot
from rlrepro.studies.rocket.league.compiled.observations import offers
from rlrepro.studies.rocket.league.match import Match
from rlrepro.studies.rocket.league.mechanics import MECHANICS
from rlrepro.studies.rocket.league.seat import action_named
from rlrepro.studies.rocket.league.starts import DRILLS, kickoff
from rlrepro.studies.rocket.scenarios import SCENARIOS, successes
from rlrepro.studies.rocket.sections.drills import RATE_TARGET
from rocket_players import make, moments, new_match, started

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
    assert successes(variant, 100, True) >= 100 * RATE_TARGET  # under 50 without the wait


@pytest.mark.parametrize("variant", SCENARIOS)
def test_one_action_starts_a_mechanic_that_then_keeps_the_controls(variant):
    name, match = SCENARIOS[variant].mechanic, match_from(SCENARIOS[variant].start)
    seat, *rivals = match.seats
    assert seat.observe()[-5:][list(MECHANICS).index(name)]
    action = action_named(name)
    while seat.performer.running or not match.steps:
        match.step([seat.act(action), *(rival.act(action_named("drive")) for rival in rivals)])
        assert seat.observe()[-6] == bool(seat.performer.running)
        action = action_named("reverse_away")
    assert seat.performer.calls == {name: 1}


def test_a_mechanic_that_comes_off_is_paid_once_and_counted():
    env = started(seconds=2)
    env.match.place(SCENARIOS["half_flip"].start(np.random.default_rng(0)))
    infos = [env.step(action_named("recovery"))[4] for _ in range(30)]
    assert sum(info["reward_terms"].get("mechanic", 0) for info in infos) == 1
    assert infos[-1]["recovery_calls"] == infos[-1]["recovery_successes"] == 1


@pytest.mark.parametrize("name", MECHANICS)
def test_a_mechanic_that_is_not_on_offer_drives_on_and_is_not_counted(name):
    seat = match_from(lambda rng: kickoff(rng, 2)).seats[0]
    assert not seat.observe()[-7:].any()
    controls = seat.act(action_named(name))
    assert (controls.throttle, controls.steer, controls.jump) == (1, 0, False)
    assert not seat.performer.calls.total()


@pytest.mark.parametrize(
    "variant", ["demolition", "standard_flick", "aerial_save", "wall_shot", "half_flip"]
)
def test_the_mechanic_bot_uses_every_mechanic(variant):
    match = match_from(SCENARIOS[variant].start)
    match.play([new_bot("mechanic"), new_bot("chaser")][: len(match.seats)])
    assert match.seats[0].performer.calls[SCENARIOS[variant].mechanic]


def test_the_compiled_offers_are_those_of_the_mechanics():
    offered = set()
    for match in (match for start in DRILLS for match in moments(start, 2, 3)):
        for seat in match.seats:
            expected = [offer(seat.view) is not None for offer in MECHANICS.values()]
            assert list(offers(seat.frame, seat.team)) == expected
            offered |= {name for name, made in zip(MECHANICS, expected, strict=True) if made}
    assert offered == set(MECHANICS)


def test_without_mechanics_none_is_offered():
    options = {"fixtures": [{"start": "flick"}]}
    shown, hidden = (make(mechanics=on).reset(seed=0, options=options)[0] for on in (True, False))
    assert (shown[-5:].tolist(), hidden[-5:].tolist()) == ([0, 1, 0, 0, 0], [0] * 5)


@pytest.mark.long
@pytest.mark.parametrize("mechanic", DRILLS)
def test_each_drill_pays_its_mechanic(mechanic):
    def goals(calling):
        def player(seat):
            first = calling and match.steps == 0
            busy = first or seat.performer.running
            return seat.act(action_named(mechanic)) if busy else aimer(seat)

        aimer, total = new_bot("aimer"), 0
        for seed in range(40 if mechanic in ("wall_shot", "recovery") else 8):
            match = new_match(mechanic, seed, 6 if mechanic == "wall_shot" else 4)
            match.play([player, new_bot("aimer")])
            total += match.goal
        return total

    assert goals(calling=True) >= goals(calling=False) + 2
