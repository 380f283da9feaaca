"""Rocket-v1's rules, observations and rewards, on the real simulator."""

import cmath
import math

import numpy as np
import pandas as pd
import pytest
from gymnasium.utils.env_checker import check_env

from rlrepro.errors import InputError
from rlrepro.studies.rocket import meshes
from rlrepro.studies.rocket.league.arena import Arena
from rlrepro.studies.rocket.league.bots import BOTS, new_bot
from rlrepro.studies.rocket.league.compiled.rivals import likeliest
from rlrepro.studies.rocket.league.drawing import clock
from rlrepro.studies.rocket.league.mechanics import MECHANICS
from rlrepro.studies.rocket.league.physics import Controls, Start, Vec, predict_ball
from rlrepro.studies.rocket.league.seat import ACTIONS, MOVES, action_named
from rlrepro.studies.rocket.league.starts import ball_at, car_at, posed_car
from rocket_players import COAST, finish, make, moments, staged, started

UPFIELD = math.pi / 2
PARKED = [car_at(3000, 0), car_at(-3000, 0)]


@pytest.mark.parametrize("mechanics", [True, False])
def test_it_keeps_gymnasiums_contract(mechanics):
    env = make(render_mode="rgb_array", mechanics=mechanics)
    check_env(env)
    assert env.action_space.n == len(MOVES) + mechanics * len(MECHANICS)


@pytest.mark.parametrize("rival", ["none", *BOTS, "rocket_players:Tiring"])
def test_an_episode_follows_from_its_seed_and_actions_alone(rival):
    options = {"fixtures": [{"rival": rival, "start": "kickoff", "first_goal": False}]}
    actions = np.random.default_rng(0).choice(len(ACTIONS), 200)
    actions[:60] = action_named("boost_towards")  # into the kickoff, so that the cars collide

    def episode(env, seed):
        env.reset(seed=seed, options=options)
        seen = np.array([env.step(action)[0] for action in actions])
        assert all(map(env.observation_space.contains, seen))
        return seen.tobytes()

    used = make()
    assert episode(used, 1) != episode(used, 2) == episode(make(), 2)


def test_a_frame_shows_the_cars_as_the_simulator_has_them():
    steepest = 0.0
    for match in moments("recovery", 3, 3):
        for seat in match.seats:
            seen, true = seat.view.car, match.arena.car(seat.team)
            for name in ("pos", "vel", "spin", "forward", "right", "up"):
                assert abs(getattr(seen, name) - getattr(true, name)) < 1e-3, name
            steepest = max(steepest, abs(true.forward.z))
    assert steepest > 0.8


def test_a_demolished_car_returns_after_three_seconds_at_a_place_set_by_the_seed():
    def respawn(seed):
        arena = Arena(Start(ball_at(3000j), [car_at(-600, 0, 2300, 100), car_at(0j, 0)]), seed)
        absent = 0
        for _ in range(55):
            arena.step([Controls(throttle=1, boost=True), Controls()])
            absent += arena.car(1).state.is_demoed
        assert absent == 45
        return arena.car(1).at

    places = [respawn(seed) for seed in range(6)]
    assert places == [respawn(seed) for seed in range(6)]
    assert len({round(place.real, -2) for place in places}) > 1


def position(change=lambda at: at):
    def car(at, yaw, speed):
        return car_at(change(at), cmath.phase(change(cmath.rect(1, yaw))), speed)

    ball = ball_at(change(700 + 900j), change(300 - 200j), 400)
    return ball, [car(-500 - 2000j, 0.7, 800), car(1000 + 3000j, -2.0, 500)]


def test_orange_sees_what_blue_would_see_in_its_place():
    ball, cars = position(lambda at: -at)
    orange = staged(ball, *cars[::-1]).match.seats[1].observe()
    ball, cars = position()
    assert orange == pytest.approx(staged(ball, *cars).match.seats[0].observe(), abs=1e-4)


def test_a_mirrored_game_looks_the_same_and_gets_the_opposite_steering():
    games = position(), position(lambda at: -at.conjugate())
    seats = [staged(ball, *cars).match.seats[0] for ball, cars in games]
    assert seats[0].observe() == pytest.approx(seats[1].observe(), abs=1e-4)
    assert [seat.act(action_named("drive_towards")).steer for seat in seats] == [1, -1]


@pytest.mark.parametrize("side", [1, -1], ids=["ball at +x", "ball at -x"])
@pytest.mark.parametrize("way", ["towards", "away"])
def test_it_can_roll_and_dodge_to_either_side(side, way):
    expected = side * (1 if way == "towards" else -1)

    def after(move, steps):
        flying = posed_car(Vec(0, 0, 600), Vec(0, 0, 0), (UPFIELD, 0, 0), 0)
        env = staged(ball_at(side * 3000), flying)
        for _ in range(steps):
            env.step(action_named(f"{move}_{way}"))
        return env.match.arena.car(0)

    assert after("dodge", 1).motion.real * expected > 400
    assert after("roll", 4).up.x * expected > 0.5


@pytest.mark.parametrize(("sign", "term"), [(1, "goal"), (-1, "own_goal")])
def test_goals_at_either_end_are_of_equal_size_and_terminal(sign, term):
    env = staged(ball_at(4800j * sign, 1500j * sign), PARKED[0])
    *before, (_, reward, terminated, truncated, info) = finish(env)
    assert (reward, info["reward_terms"][term], terminated, truncated) == (sign, sign, True, False)
    assert info["empty_net"] == info["is_success"] == (sign == 1)
    assert not any(step[1] for step in before)


def test_a_level_game_goes_to_overtime_and_a_draw_is_not_a_decided_game():
    env = staged(ball_at(4000j), *PARKED, rival="chaser", seconds=1, overtime=1)
    steps = finish(env)
    assert [step[4]["overtime"] for step in steps] == [False] * 15 + [True] * 15
    _, _, terminated, truncated, info = steps[-1]
    assert (terminated, truncated, info["win"], info["margin_chaser"]) == (False, True, 0, 0)
    assert "beat_chaser" not in info
    assert clock(env.match) == "2 s, overtime"


def test_a_full_game_kicks_off_after_a_goal_and_needs_no_overtime_once_decided():
    ball = ball_at(5000j, 1500j)
    env = staged(ball, *PARKED, rival="aimer", seconds=1, overtime=9, first_goal=False)
    steps = finish(env)
    assert len(steps) == 15
    assert clock(env.match) == "1 s"
    assert env.match.seats[0].view.ball.at == 0
    assert steps[-1][4]["beat_aimer"] == steps[-1][4]["margin_aimer"] == 1


def test_numbered_episodes_take_the_fixtures_in_turn_and_wait_for_a_snapshot():
    env, rivals = make(), []
    fixtures = [{"rival": "Aimer"}, {"share": 2}, {"rival": "snapshot"}]
    for episode in range(4):
        env.reset(seed=0, options={"fixtures": fixtures, "episode": episode, "opponent": None})
        rivals.append(env.fixture.rival)
    assert rivals == ["aimer", "none", "none", "aimer"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fixture": []}, "did you mean 'fixtures'"),
        ({"fixtures": []}, "it is empty"),
        ({"fixtures": [{"rival": "allstar"}]}, "fixtures.0.rival: .*is no rival"),
        ({"fixtures": [{"seconds": 0}]}, "fixtures.0.seconds"),
        ({"fixtures": [{"rival": "snapshot"}]}, "self_play"),
        ({"fixtures": [{"rival": "self"}]}, "one with another rival"),
        ({"pair": True}, "need a fixture with `rival: self`"),
        ({"fixtures": [{"rival": "self", "start": "flick"}]}, "a drill is for one car"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        make().reset(options=options)


def test_names_may_be_in_either_case():
    fixture = started(rival="Keeper", start="Wall_Shot").fixture
    assert (fixture.rival, fixture.start) == ("keeper", "wall_shot")


def test_a_drill_is_scored_apart_from_the_games():
    info = finish(started(rival="aimer", start="aerial_save", seconds=3))[-1][4]
    assert (info["drill_aerial_save"], info["drill_aerial_save_called"]) == (-1, False)
    assert {"win", "beat_aimer", "empty_net"}.isdisjoint(info)


def test_the_last_defender_is_goal_side_of_a_ball_in_its_own_half():
    def defending(car, ball, rivals=1):
        env = staged(ball_at(ball), car_at(car, 0), *PARKED[:rivals])
        return env.step(COAST)[4]["last_defender"]

    assert defending(-4000j, -2000j)
    assert not defending(-1000j, -2000j)
    assert not defending(-4000j, 2000j)
    assert not defending(-4000j, -2000j, rivals=0)


def test_the_terms_of_every_step_follow_from_the_places_and_speeds():
    env = staged(ball_at(0j, 1150j), car_at(1280j, UPFIELD, 1150), PARKED[0])
    expected = {"speed_to_ball": -0.5, "ball_to_goal": 0.5, "time": -1, "alignment": -1}
    expected |= {"goal_side": -0.5, "boost": 0, "keep_boost": 1, "climb": 0}
    assert env.step(COAST)[4]["reward_terms"] == pytest.approx(expected, abs=0.03)


def test_a_big_pad_pays_for_a_tank_of_boost():
    env = staged(ball_at(0j), car_at(3584 - 500j, UPFIELD, 1000, boost=0), seconds=1)
    assert sum(step[4]["reward_terms"]["boost"] for step in finish(env)) == pytest.approx(1)


def at_the_touch(env, action):
    paid = (step[4]["reward_terms"] for step in finish(env, action_named(action)))
    return next(terms for terms in paid if "touch" in terms)


def test_a_shot_and_a_save_are_paid_at_the_touch():
    env = staged(ball_at(-2000j, -1500j), car_at(-3000j, UPFIELD, 1400), seconds=1)
    terms = at_the_touch(env, "drive")
    assert min(terms["shot"], terms["save"], terms["touch"]) > 0.7
    assert (terms["alignment"], terms["aerial_touch"]) == pytest.approx((0, 0), abs=0.01)


def test_a_high_touch_in_the_air_is_paid_again():
    flying = posed_car(Vec(0, -400, 900), Vec(0, 1000, 0), (UPFIELD, 0, 0), 0)
    terms = at_the_touch(staged(ball_at(0j, z=900), flying, seconds=1), "drive")
    assert terms["aerial_touch"] == terms["touch"] > 0.3


@pytest.mark.parametrize(("z", "counted"), [(250, 0), (900, 1)])
def test_only_a_touch_of_a_high_ball_counts_as_an_aerial(z, counted):
    flying = posed_car(Vec(0, -200, z), Vec(0, 1000, 0), (UPFIELD, 0, 0), 0)
    steps = finish(staged(ball_at(0j, z=z), flying, seconds=1))
    assert any(step[4]["reward_terms"].get("aerial_touch") for step in steps)
    assert steps[-1][4]["aerial_touches"] == counted
    assert steps[-1][4]["airborne"] == 1


@pytest.mark.parametrize(("boost", "paid"), [(0, 0), (100 / 12, 0.5), (100, 1)])
def test_kept_boost_pays_by_its_root_up_to_a_reserve(boost, paid):
    env = staged(ball_at(0j), car_at(2500 - 1500j, UPFIELD, boost=boost))
    assert env.step(COAST)[4]["reward_terms"]["keep_boost"] == pytest.approx(paid)


@pytest.mark.parametrize(
    ("ball", "z", "share"), [(0j, 1500, 1), (400, 1500, 0.5), (900, 1500, 0), (400, 100, 0)]
)
def test_a_jump_pays_for_its_height_only_near_a_high_ball(ball, z, share):
    env = staged(ball_at(ball, z=z), car_at(0j, UPFIELD))
    paid = sum(env.step(action_named("jump"))[4]["reward_terms"]["climb"] for _ in range(8))
    height = env.match.arena.car(0).z - 17
    assert height > 150
    assert paid == pytest.approx(share * height / 300, rel=0.2)


def test_time_without_boost_is_the_share_of_the_game_after_the_tank_ran_dry():
    env = staged(ball_at(0j), car_at(2500 - 1500j, UPFIELD, boost=100 / 6), seconds=1)
    info = finish(env, action_named("boost"))[-1][4]
    assert (info["no_boost"], info["airborne"]) == pytest.approx((8 / 15, 0))


def test_a_flying_start_often_ends_in_an_aerial_touch_and_a_lofted_one_takes_a_jump():
    def touched(start, seed, jump_at=99):
        env = started(seed, start=start, seconds=2)
        for step in range(30):
            pressed = step - jump_at in (0, 1, 2, 4)
            *_, info = env.step(action_named("jump" if pressed else "drive"))
        return info["aerial_touches"] > 0

    seeds = range(12)
    assert 4 <= sum(touched("flying", seed) for seed in seeds) < 12
    assert not any(touched("lofted", seed) for seed in seeds)
    assert sum(any(touched("lofted", seed, at) for at in range(0, 16, 3)) for seed in seeds) >= 4


@pytest.mark.parametrize("start", ["kickoff", "lofted"])
def test_in_a_pair_blue_plays_the_game_that_it_would_play_against_that_rival(start):
    pair, alone, veteran = make(), make(), new_bot("veteran")
    fixture = {"start": start, "seconds": 10, "first_goal": False}
    seen, _ = pair.reset(seed=1, options={"fixtures": [fixture | {"rival": "self"}], "pair": True})
    alone.reset(seed=1, options={"fixtures": [fixture | {"rival": "veteran"}]})
    for _ in range(150):
        actions = [likeliest(veteran.parameters, veteran.widths, True, own) for own in seen]
        seen, rewards, _, ended, infos = pair.step(actions)
        expected, reward, *_, info = alone.step(actions[0])
        np.testing.assert_array_equal(seen[0], expected)
        assert (rewards, infos[0]["reward_terms"]) == ((reward, -reward), info["reward_terms"])
    assert ended
    assert infos[0]["touches"] == info["touches"] > 0
    assert "win" not in infos[0]


def test_orange_is_paid_what_blue_would_be_paid_in_its_place():
    def paid(team):
        turn, env = 1 - 2 * team, make()
        env.reset(seed=0, options={"fixtures": [{"rival": "self"}], "pair": True})
        own = car_at(turn * -3000j, turn * UPFIELD, 1400)
        cars = [own, car_at(turn * (3000 + 3000j), 0, boost=0)][::turn]
        env.match.place(Start(ball_at(turn * -2400j, turn * -800j), cars))
        steps = finish(env, (action_named("boost"), COAST)[::turn])
        infos = [step[4][team] for step in steps]
        terms = pd.DataFrame(info["reward_terms"] for info in infos).sum().to_dict()
        facts = {
            "defending": sum(info["last_defender"] for info in infos),
            "won": steps[-1][1][team],
        }
        return terms | facts | {key: infos[-1][key] for key in ("no_boost", "is_success")}

    blue = paid(0)
    assert min(blue[key] for key in ("goal", "save", "shot", "defending", "won")) > 0
    assert paid(1) == pytest.approx(blue, rel=0.02, abs=0.02)


def test_a_ball_heading_for_the_post_is_half_the_threat_of_one_at_the_centre():
    def of(x, motion):
        features = staged(ball_at(x, motion), PARKED[0]).match.seats[0].observe()
        return features[50]  # the threat to the rival's goal

    assert [of(0, 1500j), of(893, 1500j), of(0, -1500j)] == pytest.approx([1, 0.5, 0], abs=1e-4)


def test_a_ball_left_in_the_air_falls_and_bounces_as_predicted():
    env = staged(ball_at(0j, z=600), *PARKED)
    seat = env.match.seats[0]
    predicted, heights = predict_ball(seat.view.ball), []
    for _ in range(30):
        env.step(COAST)
        heights.append(seat.view.ball.z)
    assert min(heights) < 130 < heights[-1]
    assert heights == pytest.approx([ball.z for ball in predicted], abs=1)


def test_a_picture_shows_height_in_the_side_view():
    def ball_row(z):
        frame = staged(ball_at(2000j, z=z), PARKED[0]).render()
        return np.flatnonzero((frame[515:, 424] < 60).all(axis=1)).mean()

    assert ball_row(100) - ball_row(1100) == pytest.approx(52, abs=2)


def test_meshes_are_checked_by_content_and_can_be_in_another_folder(tmp_path, monkeypatch):
    genuine = meshes.find()
    monkeypatch.setenv(meshes.SETTING, str(tmp_path))
    with pytest.raises(InputError, match=r"rlrepro\.studies\.rocket meshes"):
        make()
    (tmp_path / "soccar").mkdir()
    for file in (genuine / "soccar").iterdir():
        (tmp_path / "soccar" / file.name).write_bytes(file.read_bytes())
    assert meshes.fetch() == tmp_path
    (tmp_path / "soccar" / "mesh_3.cmf").write_bytes(b"damaged")
    with pytest.raises(InputError, match="missing or not those of"):
        meshes.find()
