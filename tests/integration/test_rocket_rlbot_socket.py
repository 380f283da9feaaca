"""The folder that the command `rlbot` writes, started as RLBot starts it."""

import os
import shlex
import socket
import subprocess
import sys
import tomllib

import numpy as np
import pytest
from rlbot import config, flat

from rlbot_players import Server
from rlrepro.studies.rocket.ingame.packets import field_info
from rlrepro.studies.rocket.league.bots import new_bot
from rlrepro.studies.rocket.playing import read_policy
from rocket_players import new_match
from toy_runs import SEARCH_PATH

pytestmark = pytest.mark.long
ENVIRON = os.environ | {"PYTHONPATH": SEARCH_PATH}


@pytest.mark.skipif(sys.platform != "linux", reason="starts the folder's command for Linux")
def test_the_folders_own_command_plays_a_whole_game_over_rlbots_socket(tmp_path):
    folder = tmp_path / "my bot"
    write = [sys.executable, "-m", "rlrepro.studies.rocket", "rlbot", folder]
    subprocess.run(write, env=ENVIRON, check=True)
    line = tomllib.loads((folder / "bot.toml").read_text())["settings"]["run_command_linux"]
    direct, remote = (new_match("kickoff", 1, 60, overtime=30, first_goal=False) for _ in range(2))
    direct.play([read_policy(None), new_bot("aimer")])
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(120)
        where = {
            "RLBOT_SERVER_IP": "127.0.0.1",
            "RLBOT_SERVER_PORT": str(listener.getsockname()[1]),
        }
        bot = subprocess.Popen(shlex.split(line), cwd=folder, env=ENVIRON | where)
        try:
            with listener.accept()[0] as connection:
                connection.settimeout(120)
                server = Server(connection)
                assert server.receive().agent_id == "rlrepro/rocket"
                server.send(config.load_match_config(folder / "match.toml"))
                server.send(field_info(remote.arena))
                server.send(flat.ControllableTeamInfo(0, [flat.ControllableInfo(0, 0)]))
                assert isinstance(server.receive(), flat.InitComplete)
                remote.play([server, new_bot("aimer")])
                server.send(flat.DisconnectSignal())
                assert bot.wait(30) == 0
        finally:
            bot.kill()
    assert remote.goals == direct.goals != [0, 0]
    np.testing.assert_array_equal(remote.arena.frame, direct.arena.frame)
