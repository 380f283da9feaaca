"""The folder that RLBot loads."""

import json
import shlex
import subprocess
from pathlib import Path

from rlrepro import InputError
from rlrepro.studies.rocket.ingame.bot import AGENT_ID
from rlrepro.studies.rocket.league.network import Network
from rlrepro.toolkit.files import write_atomically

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
