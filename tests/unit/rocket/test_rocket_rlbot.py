"""The bridge to RLBot, with RLBot's own classes and RocketSim in the place of the game."""

import gc
import tomllib
import weakref

import numpy as np
import pytest
from rlbot import config, flat

from rlbot_players import Follower
from rlrepro.errors import InputError
from rlrepro.studies.rocket import __main__ as commands
from rlrepro.studies.rocket.ingame.bot import StudyBot, write_folder
from rlrepro.studies.rocket.ingame.hosting import Host
from rlrepro.studies.rocket.ingame.packets import Reader, controls_of, field_info, game_packet
from rlrepro.studies.rocket.league.bots import new_bot
from rlrepro.studies.rocket.league.compiled.frame import BALL, PADS, POS, PRESENT
from rlrepro.studies.rocket.league.mechanics import MECHANICS
from rlrepro.studies.rocket.league.network import read_file
from rlrepro.studies.rocket.playing import read_policy
from rocket_players import Restless, new_match

ACTIVE = flat.MatchPhase.Active


class OverTheWire(StudyBot):
    """Its packets and controls are serialised, as they are on RLBot's socket."""

    def get_output(self, packet):
        answer = super().get_output(flat.GamePacket.unpack(packet.pack()))
        return flat.PlayerInput.unpack(flat.PlayerInput(self.index, answer).pack()).controller_state


def frames_of(match, players):
    frames = []
    match.play(players, lambda match: frames.append(match.arena.frame.copy()))
    return np.array(frames)


def both_ways(team, start, seed, seconds, **rules):
    """The same game with the player in its seat and behind RLBot's classes."""
    order, made = 1 - 2 * team, []

    def new_player():
        made.append(Restless())
        return made[-1]

    direct, bridged = (new_match(start, seed, seconds, **rules) for _ in range(2))
    expected = frames_of(direct, [new_player(), new_bot("mechanic")][::order])
    found = frames_of(bridged, [Host(OverTheWire(new_player)), new_bot("mechanic")][::order])
    np.testing.assert_array_equal(made[-1].seen, made[0].seen)
    np.testing.assert_array_equal(found, expected)
    return direct, expected


@pytest.mark.parametrize("team", [0, 1], ids=["blue", "orange"])
def test_a_whole_game_is_the_same_through_rlbots_packets_and_controllers(team):
    match, _ = both_ways(team, "kickoff", team, 60, overtime=30, first_goal=False)
    assert sum(match.goals) > 0  # so it has crossed a restart


@pytest.mark.parametrize("mechanic", MECHANICS)
def test_every_mechanic_is_the_same_through_packets(mechanic):
    matches = [both_ways(0, mechanic, seed, 4)[0] for seed in range(3)]
    assert any(match.seats[0].performer.calls[mechanic] for match in matches)


def test_overtime_and_a_demolition_reach_the_bot():
    games = [both_ways(1, "bump", seed, 1, overtime=6) for seed in range(4)]
    assert all(match.seats[1].overtime for match, _ in games)
    assert any((frames[:, 1, PRESENT] == 0).any() for _, frames in games)


def started_bot(match):
    bot = StudyBot(Restless)
    bot.index, bot.team, bot.field_info = 0, 0, field_info(match.arena)
    bot.initialize()
    return bot


def test_it_decides_every_eighth_tick_and_rests_while_play_is_stopped():
    match = new_match("kickoff", 0, 5)
    bot, packet = started_bot(match), game_packet(match.arena, match.seats[0], ACTIVE)
    decisions = []
    for tick in (0, 1, 7, 8, 15, 19, 26, 27):  # packets can be missed
        info = flat.MatchInfo(match_phase=ACTIVE, frame_num=tick)
        answer = bot.get_output(
            flat.GamePacket(packet.players, packet.boost_pads, packet.balls, info)
        )
        decisions.append(len(bot._player.seen))
        assert answer.throttle == 1
    assert decisions == [1, 1, 1, 2, 2, 3, 3, 4]
    replay = game_packet(match.arena, match.seats[0], flat.MatchPhase.Replay)
    no_ball = flat.GamePacket(packet.players, match_info=packet.match_info)
    for stopped in (replay, no_ball):
        assert not any(controls_of(bot.get_output(stopped)).values())


def test_among_several_cars_the_rival_is_the_opponent_nearest_the_ball():
    def car(team, x, demolished=-1):
        physics = flat.Physics(flat.Vector3(x, 0, 17))
        return flat.PlayerInfo(physics, team=team, demolished_timeout=demolished)

    cars = [car(0, 100, demolished=2), car(1, 200), car(0, 900), car(1, 3000), car(0, 500)]
    reader = Reader(flat.FieldInfo(), index=3)
    reader.read(flat.GamePacket(cars, balls=[flat.BallInfo()]), follows=False)
    assert reader.frame[: BALL + 1, POS].tolist() == [500, 3000, 0]
    assert not reader.frame[PADS].any()  # this arena has none


def test_the_folder_is_one_that_rlbot_loads(tmp_path):
    python = r"C:\Users\Zoë Q\python.exe"
    write_folder(tmp_path, read_policy(None), python, overwrite=False)
    ours, theirs = config.load_match_config(tmp_path / "match.toml").player_configurations
    assert (ours.variety.agent_id, ours.variety.root_dir) == ("rlrepro/rocket", str(tmp_path))
    assert (ours.variety.loadout.car_id, ours.team, theirs.team) == (23, 0, 1)
    settings = tomllib.loads((tmp_path / "bot.toml").read_text("utf-8"))["settings"]
    assert settings["run_command"] == f'"{python}" -m rlrepro.studies.rocket.ingame policy.json'
    written = read_file(tmp_path / "policy.json")
    np.testing.assert_array_equal(written.parameters, read_policy(None).parameters)


def test_a_folder_with_another_bot_is_left_alone(tmp_path):
    (tmp_path / "loadout.toml").write_text("mine")
    with pytest.raises(InputError, match=r"already has loadout\.toml"):
        write_folder(tmp_path, read_policy(None), "python", overwrite=False)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_an_rlbot_bot_plays_as_a_rival_by_import_path():
    match = new_match("kickoff", 0, 4)
    frames = frames_of(match, [new_bot("parked"), new_bot("rlbot_players:HostedFollower")])
    assert frames[-1, BALL, POS + 1] < -500  # it has hit the ball into blue's half


def test_a_hosted_bot_is_freed_after_its_game():
    host = Host(bot := Follower("test"))
    alive = weakref.ref(bot)
    del host, bot
    gc.collect()
    assert alive() is None


def test_a_bot_that_is_not_hosted_is_refused_with_the_remedy():
    with pytest.raises(InputError, match=r"hosted\(Follower\)"):
        new_bot("rlbot_players:Follower")


def test_the_command_says_that_macos_has_no_rlbot(monkeypatch, tmp_path):
    monkeypatch.setattr("sys.platform", "darwin")
    with pytest.raises(InputError, match="only on Windows and Linux"):
        commands.rlbot(tmp_path / "bot")
    assert not any(tmp_path.iterdir())
