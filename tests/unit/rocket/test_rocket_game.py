"""The Rocket League environment, on the real simulator."""

import cmath
import math

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from rlrepro.errors import InputError
from rlrepro.studies.rocket import meshes
from rlrepro.studies.rocket.drawing import clock
from rlrepro.studies.rocket.game.bots import BOTS
from rlrepro.studies.rocket.game.match import Match
from rlrepro.studies.rocket.game.physics import Controls, Pitch, Start, predict_ball
from rlrepro.studies.rocket.game.players import ACTIONS, Seat
from rlrepro.studies.rocket.game.rewards import is_last_defender, reward_terms, threat
from rlrepro.studies.rocket.game.starts import anywhere, ball_at, car_at

UPFIELD = math.pi / 2
DRIVE = ACTIONS.index("drive")
PARKED = [car_at(3000, 0), car_at(-3000, 0)]


def make(**kwargs):
    return gymnasium.make("rlrepro.studies.rocket.game:Rocket-v0", **kwargs).unwrapped


def staged(start, **fixture):
    env = make()
    env.reset(seed=0, options={"fixtures": [fixture]})
    env.match.pitch.place(start)
    return env


def finish(env, action=DRIVE):
    steps = [env.step(action)]
    while not any(steps[-1][2:4]):
        steps.append(env.step(action))
    return steps


def test_it_keeps_gymnasiums_contract():
    check_env(make(render_mode="rgb_array"))


@pytest.mark.parametrize("rival", ["none", *BOTS])
def test_a_used_environment_replays_an_episode_bit_for_bit(rival):
    options = {"fixtures": [{"rival": rival, "start": "kickoff", "first_goal": False}]}
    actions = np.random.default_rng(0).choice(len(ACTIONS), 300)
    actions[:60] = ACTIONS.index("boost_towards")  # into the kickoff, so that the cars collide

    def episode(env, seed):
        env.reset(seed=seed, options=options)
        return np.array([env.step(action)[0] for action in actions])

    used = make()
    other = episode(used, 1)
    seen = episode(used, 2)
    assert seen.tobytes() == episode(make(), 2).tobytes() != other.tobytes()
    assert all(map(used.observation_space.contains, seen))


def test_a_demolished_car_returns_after_three_seconds_at_a_place_set_by_the_seed():
    def respawn(seed):
        pitch = Pitch(Start(ball_at(3000j), [car_at(-600, 0, 2300, 100), car_at(0j, 0)]), seed)
        absent = 0
        for _ in range(55):
            pitch.step([Controls(throttle=1, boost=True), Controls()])
            absent += pitch.views[0].rival is None
        assert absent == 45
        return pitch.views[1].car.at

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
    orange = Seat(Pitch(Start(ball, cars[::-1])).views[1]).observe(False)
    blue = Seat(Pitch(Start(*position())).views[0]).observe(False)
    np.testing.assert_allclose(orange, blue, atol=1e-5)


def test_a_mirrored_game_looks_the_same_and_gets_the_opposite_steering():
    mirror = position(lambda at: -at.conjugate())
    seats = [Seat(Pitch(Start(*game)).views[0]) for game in (position(), mirror)]
    np.testing.assert_allclose(seats[0].observe(False), seats[1].observe(False), atol=1e-5)
    assert [seat.act(ACTIONS.index("drive_towards")).steer for seat in seats] == [1, -1]


@pytest.mark.parametrize(("sign", "term"), [(1, "goal"), (-1, "own_goal")])
def test_goals_at_either_end_are_of_equal_size_and_terminal(sign, term):
    env = staged(Start(ball_at(4800j * sign, 1500j * sign), PARKED[:1]))
    *before, (_, reward, terminated, truncated, info) = finish(env)
    assert (reward, info["reward_terms"][term], terminated, truncated) == (sign, sign, True, False)
    assert info["empty_net"] == info["is_success"] == (sign == 1)
    assert not any(step[1] for step in before)


def test_a_level_game_goes_to_overtime_and_a_draw_is_not_a_decided_game():
    env = staged(Start(ball_at(4000j), PARKED), rival="chaser", seconds=1, overtime=1)
    steps = finish(env)
    assert [step[4]["overtime"] for step in steps] == [False] * 15 + [True] * 15
    _, _, terminated, truncated, info = steps[-1]
    assert (terminated, truncated, info["win"], info["margin_chaser"]) == (False, True, 0, 0)
    assert "beat_chaser" not in info
    assert clock(env.match) == "2 s, overtime"


def test_a_full_game_kicks_off_after_a_goal_and_needs_no_overtime_once_decided():
    start = Start(ball_at(5000j, 1500j), PARKED)
    env = staged(start, rival="aimer", seconds=1, overtime=9, first_goal=False)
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
        rivals.append(env.rival)
    assert rivals == ["aimer", "none", "none", "aimer"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fixture": []}, "did you mean 'fixtures'"),
        ({"fixtures": []}, "it is empty"),
        ({"fixtures": [{"rival": "allstar"}]}, "fixtures.0.rival: it must be 'none', 'chaser'"),
        ({"fixtures": [{"seconds": 0}]}, "fixtures.0.seconds"),
        ({"fixtures": [{"rival": "snapshot"}]}, "self_play"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        make().reset(options=options)


def test_the_last_defender_is_goal_side_of_a_ball_in_its_own_half():
    def defending(car, ball, rivals=1):
        start = Start(ball_at(ball), [car_at(car, 0), *PARKED[:rivals]])
        return is_last_defender(Pitch(start).views[0])

    assert defending(-4000j, -2000j)
    assert not defending(-1000j, -2000j)
    assert not defending(-4000j, 2000j)
    assert not defending(-4000j, -2000j, rivals=0)


def test_a_shot_and_a_save_are_paid_at_the_touch():
    pitch = Pitch(Start(ball_at(-2000j, -1500j), [car_at(-3000j, UPFIELD, 1400)]))
    view = pitch.views[0]
    while not view.touched:
        car, ball = view.car, view.ball
        pitch.step([Controls(throttle=1)])
        terms = reward_terms(view, car, ball, 0, False)
        assert ("touch" in terms) == view.touched
    assert min(terms["shot"], terms["save"], terms["touch"]) > 0.7
    assert terms["alignment"] == pytest.approx(0, abs=0.01)
    assert "aerial_touch" not in terms


def test_a_ball_heading_for_the_post_is_half_the_threat_of_one_at_the_centre():
    def of(x, motion):
        return threat(Pitch(Start(ball_at(x, motion), PARKED)).views[0].ball, 5120j)

    assert [of(0, 1500j), of(893, 1500j), of(0, -1500j)] == pytest.approx([1, 0.5, 0], abs=1e-4)


def test_a_ball_left_in_the_air_falls_and_bounces_as_predicted():
    pitch = Pitch(Start(ball_at(0j, z=600), PARKED))
    predicted, heights = predict_ball(pitch.views[0].ball), []
    for _ in range(30):
        pitch.step([Controls()] * 2)
        heights.append(pitch.views[0].ball.z)
    assert min(heights) < 130 < heights[-1]
    assert heights == pytest.approx([ball.z for ball in predicted], abs=1)


def test_the_aimer_scores_on_empty_nets_that_the_chaser_does_not():
    def goals(bot):
        total = 0
        for rng in map(np.random.default_rng, range(16)):
            match = Match(anywhere(rng, 1), rng, 20, 0, first_goal=True)
            match.play([BOTS[bot]])
            total += match.goal
        return total

    assert goals("aimer") >= goals("chaser") + 5


def test_a_frame_shows_height_in_the_side_view():
    def ball_row(z):
        frame = staged(Start(ball_at(2000j, z=z), PARKED[:1])).render()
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
