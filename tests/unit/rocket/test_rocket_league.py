"""Rocket-v1 on the real simulator, and its compiled parts against their originals in Rocket-v0."""

import math

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from rlrepro.errors import InputError
from rlrepro.studies.rocket.game import bots as first_bots
from rlrepro.studies.rocket.game.mechanics import MECHANICS
from rlrepro.studies.rocket.game.physics import Body, Car, Start
from rlrepro.studies.rocket.game.rewards import is_last_defender, reward_terms
from rlrepro.studies.rocket.game.starts import ball_at, car_at, posed_car
from rlrepro.studies.rocket.game.vectors import Vec
from rlrepro.studies.rocket.league.actions import ACTIONS, MOVES, action_named
from rlrepro.studies.rocket.league.bots import BOTS, new_bot
from rlrepro.studies.rocket.league.compiled.offers import offers
from rlrepro.studies.rocket.league.starts import DRILLS
from rocket_players import Restless, new_match

UPFIELD = math.pi / 2
COAST = action_named("coast")


def make(**kwargs):
    return gymnasium.make("rlrepro.studies.rocket.league:Rocket-v1", **kwargs).unwrapped


def started(seed=0, **fixture):
    env = make()
    env.reset(seed=seed, options={"fixtures": [fixture]})
    return env


def staged(ball, *cars):
    env = started(rival="parked" if len(cars) == 2 else "none")
    env.match.place(Start(ball, cars))
    return env, env.match.seats[0].observe()


def last_info(env):
    while not any((step := env.step(COAST))[2:4]):
        pass
    return step[4]


def moments(start, seeds, seconds):
    """A match after each step of varied play."""
    for seed in range(seeds):
        match, players = new_match(start, seed, seconds), (Restless(), Restless())
        while not match.over:
            match.step([play(seat) for play, seat in zip(players, match.seats, strict=True)])
            yield match


@pytest.mark.parametrize("mechanics", [True, False])
def test_it_keeps_gymnasiums_contract(mechanics):
    env = make(render_mode="rgb_array", mechanics=mechanics)
    check_env(env)
    assert env.action_space.n == len(MOVES) + mechanics * len(MECHANICS)


@pytest.mark.parametrize("rival", ["none", *BOTS, "rocket_players:Tiring"])
def test_an_episode_follows_from_its_seed_and_actions_alone(rival):
    options = {"fixtures": [{"rival": rival, "start": "kickoff", "first_goal": False}]}
    actions = np.random.default_rng(0).choice(len(ACTIONS), 200)

    def episode(env, seed):
        env.reset(seed=seed, options=options)
        return np.array([env.step(action)[0] for action in actions]).tobytes()

    used = make()
    assert episode(used, 1) != episode(used, 2) == episode(make(), 2)


def test_a_frame_shows_the_cars_as_the_simulator_has_them():
    steepest = 0.0
    for match in moments("recovery", 3, 3):
        for seat, car in zip(match.seats, match.arena.cars, strict=True):
            seen, true = seat.view.car, Car(car.get_state())
            for name in ("pos", "vel", "spin", "forward", "right", "up"):
                assert abs(getattr(seen, name) - getattr(true, name)) < 1e-3, name
            steepest = max(steepest, abs(true.forward.z))
    assert steepest > 0.8


def test_the_compiled_offers_are_those_of_the_mechanics():
    offered = set()
    for match in (match for start in DRILLS for match in moments(start, 2, 3)):
        for seat in match.seats:
            expected = [offer(seat.view) is not None for offer in MECHANICS.values()]
            assert list(offers(seat.frame, seat.team)) == expected
            offered |= {name for name, made in zip(MECHANICS, expected, strict=True) if made}
    assert offered == set(MECHANICS)


@pytest.mark.parametrize("name", ["chaser", "aimer"])
def test_the_compiled_bots_drive_as_their_originals(name):
    for match in moments("anywhere", 2, 10):
        for seat in match.seats:
            found, expected = new_bot(name)(seat), first_bots.BOTS[name](seat, False)
            for key in ("throttle", "steer", "boost", "handbrake"):
                assert getattr(found, key) == pytest.approx(getattr(expected, key), abs=1e-3)


def test_the_compiled_rewards_are_those_of_the_first_version():
    paid = set()
    for seed, start in enumerate(("kickoff", "anywhere", "aerial_save", "flick", "wall_shot")):
        env = started(seed, rival="aimer", start=start, seconds=8)
        seat = env.match.seats[0]
        while not env.match.over:
            car, ball, defending = seat.view.car, seat.view.ball, is_last_defender(seat.view)
            action = action_named(start if start in DRILLS else "boost_towards")
            info = env.step(action)[4]
            terms = info["reward_terms"]
            expected = reward_terms(seat.view, car, ball, env.match.goal, "mechanic" in terms)
            for name in {*terms, *expected} - {"drill"}:
                assert terms.get(name, 0) == pytest.approx(expected.get(name, 0), abs=1e-6), name
            assert info["last_defender"] == defending
            paid |= {name for name, value in terms.items() if value}
    assert paid >= {"touch", "shot", "save", "aerial_touch", "boost", "goal_side", "mechanic"}


def test_left_and_right_look_alike():
    def seen(side):
        ball = ball_at(side * 900 + 700j, side * 200 - 300j)
        blue = car_at(side * -500 - 900j, UPFIELD - side * 0.3, 800)
        return staged(ball, blue, car_at(side * 2000 + 3000j, -UPFIELD + side * 0.5))[1]

    assert seen(1) == pytest.approx(seen(-1), abs=1e-4)


@pytest.mark.parametrize("side", [1, -1], ids=["ball at +x", "ball at -x"])
@pytest.mark.parametrize("way", ["towards", "away"])
def test_it_can_roll_and_dodge_to_either_side(side, way):
    expected = side * (1 if way == "towards" else -1)

    def after(move, steps):
        flying = posed_car(Vec(0, 0, 600), Vec(0, 0, 0), (UPFIELD, 0, 0), 0)
        env, _ = staged(ball_at(side * 3000), flying)
        for _ in range(steps):
            env.step(action_named(f"{move}_{way}"))
        return Car(env.match.arena.cars[0].get_state())

    assert after("dodge", 1).motion.real * expected > 400
    assert after("roll", 4).up.x * expected > 0.5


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


def test_without_mechanics_none_is_offered():
    options = {"fixtures": [{"start": "flick"}]}
    shown, hidden = (make(mechanics=on).reset(seed=0, options=options)[0] for on in (True, False))
    assert (shown[-5:].tolist(), hidden[-5:].tolist()) == ([0, 1, 0, 0, 0], [0] * 5)


def test_a_drill_is_scored_apart_from_the_games():
    info = last_info(started(rival="aimer", start="aerial_save", seconds=3))
    assert (info["drill_aerial_save"], info["drill_aerial_save_called"]) == (-1, False)
    assert {"win", "beat_aimer", "empty_net"}.isdisjoint(info)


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
    assert last_info(env)["margin_rocket_players_reverse"] == 0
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


def test_names_may_be_in_either_case():
    fixture = started(rival="Keeper", start="Wall_Shot").fixture
    assert (fixture.rival, fixture.start) == ("keeper", "wall_shot")
