"""The scripted bots, and those that a user brings."""

import math

import numpy as np
import pytest

from rlrepro.errors import InputError
from rlrepro.studies.rocket.league.bots import new_bot
from rlrepro.studies.rocket.league.compiled.observations import offers
from rlrepro.studies.rocket.league.physics import Body, Start
from rlrepro.studies.rocket.league.starts import ball_at, car_at
from rocket_players import COAST, finish, moments, new_match, started

UPFIELD = math.pi / 2


def test_the_aimer_scores_on_empty_nets_that_the_chaser_does_not():
    def goals(bot):
        matches = [new_match("anywhere", seed, 20, cars=1) for seed in range(16)]
        for match in matches:
            match.play([new_bot(bot)])
        return sum(match.goal for match in matches)

    assert goals("aimer") >= goals("chaser") + 5


def test_with_no_mechanic_on_offer_the_mechanic_bot_drives_as_the_aimer():
    seats = (seat for match in moments("anywhere", 2, 10) for seat in match.seats)
    compared = 0
    for seat in seats:
        if not seat.performer.running and not any(offers(seat.frame, seat.team)):
            compared += 1
            found, expected = new_bot("mechanic")(seat), new_bot("aimer")(seat)
            for key in ("throttle", "steer", "boost", "handbrake"):
                assert getattr(found, key) == pytest.approx(getattr(expected, key), abs=1e-3)
    assert compared > 100


@pytest.mark.long
def test_the_keeper_wins_three_in_four_decided_games_against_the_aimer():
    margins = []
    for seed in range(30):
        order = 1 if seed % 2 else -1
        match = new_match("kickoff", seed, 60, overtime=30, first_goal=False)
        match.play([new_bot("keeper"), new_bot("aimer")][::order])
        margins.append(np.sign(match.goals[0] - match.goals[1]) * order)
    assert margins.count(1) >= 3 * margins.count(-1)
    assert margins.count(1) >= 15


def keeping(ball, keeper, rival, seconds):
    """The keeper's views as blue, against a parked car."""
    match, views = new_match("kickoff", 0, seconds), []
    match.place(Start(ball, [keeper, rival]))

    def watch(match):
        views.append((match.seats[0].view.car, Body(match.seats[0].view.ball.state)))

    match.play([new_bot("keeper"), new_bot("parked")], watch)
    return match.goal, views


def test_the_keeper_clears_a_shot():
    shot = ball_at(300 - 2500j, -1300j)
    goal, views = keeping(shot, car_at(-300 - 4900j, UPFIELD), car_at(4000j, 0), 3)
    assert goal >= 0
    assert views[-1][1].at.imag > -3500


def test_the_keeper_falls_back_and_collects_boost_when_the_rival_is_nearer_the_ball():
    keeper = car_at(-2500 + 3000j, -UPFIELD, 1000, boost=0)
    _, views = keeping(ball_at(1500 + 1500j), keeper, car_at(1500 + 1900j, -UPFIELD), 4)
    assert min(car.at.imag for car, _ in views) < 0
    assert max(car.boost for car, _ in views) > 0


def test_the_keeper_takes_a_kickoff_with_boost_and_a_dodge():
    match = new_match("kickoff", 0, 3.5)
    cars = []
    match.play([new_bot("keeper"), new_bot("parked")], lambda m: cars.append(m.seats[0].view.car))
    assert min(car.boost for car in cars) < 10
    assert any(car.state.is_flipping for car in cars)
    assert match.goal == 1 or match.seats[0].view.ball.motion.imag > 1000


def test_an_outside_bot_drives_the_rival_and_names_its_metrics():
    env = started(rival="rocket_players:reverse", start="kickoff", seconds=1)
    assert finish(env)[-1][4]["margin_rocket_players_reverse"] == 0
    assert env.match.seats[1].view.car.speed < -500


@pytest.mark.parametrize(
    ("rival", "message"),
    [
        ("keepr", "did you mean 'keeper'"),
        ("snapshot", "no snapshot to play"),
        ("nowhere:bot", "cannot import the bot nowhere:bot"),
        ("rocket_players:absent", "cannot import the bot"),
        ("math:pi", "is not a bot"),
        ("rocket_players:silent", "returned None"),
        ("rocket_players:lost", "not a finite number"),
    ],
)
def test_a_rival_that_cannot_play_is_refused_with_the_reason(rival, message):
    with pytest.raises(InputError, match=message):
        started(rival=rival).step(COAST)
