"""One of the study's players as an RLBot bot, and the folder from which RLBot loads it."""

import json
import shlex
import subprocess
from collections.abc import Callable
from pathlib import Path

import numpy as np
from rlbot import flat
from rlbot.managers import Bot

from rlrepro import InputError
from rlrepro.studies.rocket.ingame.packets import Reader, controls_of
from rlrepro.studies.rocket.league.match import Match
from rlrepro.studies.rocket.league.network import Network
from rlrepro.studies.rocket.league.physics import TICK_SKIP
from rlrepro.studies.rocket.league.seat import Player, Seat
from rlrepro.studies.rocket.league.starts import kickoff
from rlrepro.toolkit.files import write_atomically

AGENT_ID = "rlrepro/rocket"
IN_PLAY = (flat.MatchPhase.Kickoff, flat.MatchPhase.Active)


class StudyBot(Bot):
    """Decides every 8 ticks, as in training, and holds its controls in between."""

    def __init__(self, new_player: Callable[[], Player]) -> None:
        super().__init__(AGENT_ID)
        self._new_player = new_player

    def initialize(self) -> None:
        # RLBot waits for this, so the kernels compile here and not during the kickoff.
        rng = np.random.default_rng(0)
        Match(kickoff(rng, 1), rng, 1, 0, True).play([self._new_player()])
        self._reader = Reader(self.field_info, self.index)
        self._seat, self._player = Seat(self._reader.frame, self.team), self._new_player()
        self._decided: int | None = None  # the tick of the last decision since play last stopped
        self._held = flat.ControllerState()

    def get_output(self, packet: flat.GamePacket) -> flat.ControllerState:
        info, seat = packet.match_info, self._seat
        if info.match_phase not in IN_PLAY or not packet.balls:
            self._decided = None
            return flat.ControllerState()
        if self._decided is not None and 0 <= info.frame_num - self._decided < TICK_SKIP:
            return self._held
        follows, self._decided = self._decided is not None, info.frame_num
        self._reader.read(packet, follows)
        if follows:
            seat.advance()
        else:
            seat.restart()
        seat.overtime = info.is_overtime
        self._held = flat.ControllerState(**controls_of(self._player(seat)))
        return self._held


OCTANE = 23  # the game's number for the car that RocketSim simulates

_BOT = """\
[settings]
name = "rlrepro"
agent_id = {agent_id}
loadout_file = "loadout.toml"
run_command = {windows}
run_command_linux = {linux}

[details]
description = "A policy that rlrepro trained in RocketSim, for one against one."
language = "Python"
tags = ["1v1"]
"""
_LOADOUT = f"[blue_loadout]\ncar_id = {OCTANE}\n\n[orange_loadout]\ncar_id = {OCTANE}\n"
_MATCH = """\
[match]
game_mode = "Soccar"
game_map_upk = "Stadium_P"

[[cars]]
team = "blue"
config_file = "bot.toml"

[[cars]]
team = "orange"
type = "psyonix"
skill = "rookie"
"""


def write_folder(folder: Path, network: Network, python: str, overwrite: bool) -> None:
    """`python` is the interpreter that RLBot is to start, which must have rlrepro."""
    command = [python, "-m", "rlrepro.studies.rocket.ingame", "policy.json"]
    texts = {"agent_id": AGENT_ID, "windows": subprocess.list2cmdline(command)}
    texts["linux"] = shlex.join(command)
    quoted = {key: json.dumps(text, ensure_ascii=False) for key, text in texts.items()}  # as TOML
    files = {
        "bot.toml": _BOT.format(**quoted),
        "loadout.toml": _LOADOUT,
        "match.toml": _MATCH,
        "policy.json": network.as_json(),
    }
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; name a folder")
    if not overwrite and (taken := [name for name in files if (folder / name).exists()]):
        raise InputError(f"{folder} already has {taken[0]}; name another, or give --overwrite")
    for name, text in files.items():
        write_atomically(folder / name, text)
