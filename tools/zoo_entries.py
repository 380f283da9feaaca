"""Import every entry of the rl-zoo3 package for PPO, A2C, DQN, SAC and TD3, and plan each preset
whose environment is installed. It downloads the package, and installs nothing.
"""

import contextlib
import json
import subprocess
import sys
import tempfile
import zipfile
from collections import Counter
from pathlib import Path

import gymnasium as gym

from rlrepro.cli.import_zoo import import_zoo
from rlrepro.cli.plan import rehearse
from rlrepro.errors import InputError
from rlrepro.experiments.documents import read_mapping
from rlrepro.planning.planner import make_plan

PACKAGE = "rl-zoo3==2.9.2"
ALGORITHMS = ("ppo", "a2c", "dqn", "sac", "td3")
STAND_INS = {"atari": "ALE/Pong-v5"}


def tried(file: Path, entry: str) -> str:
    try:
        preset = import_zoo(file, entry)
    except InputError as error:
        print(error)
        return "refused"
    env = STAND_INS.get(entry, entry)
    if entry not in STAND_INS and env not in gym.registry:
        return "converted"
    experiment = Path(f"{preset.stem}.yaml")
    base = {"use": {"agent": preset.stem}, "env": {"id": env}, "steps": 1000}
    experiment.write_text(json.dumps({"base": base, "arms": {"zoo": {}}}))
    try:
        rehearse(make_plan(experiment))
    except InputError as error:
        print(error)
        return "converted, and refused by plan"
    return "converted and planned"


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        download = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", PACKAGE]
        subprocess.run(download, check=True)
        [wheel] = Path().glob("*.whl")
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall("zoo")
        files = [Path("zoo/rl_zoo3/hyperparams", f"{name}.yml") for name in ALGORITHMS]
        counts = Counter(tried(file, entry) for file in files for entry in read_mapping(file))
    for result, number in counts.most_common():
        print(f"{number} {result}")


if __name__ == "__main__":
    main()
