"""A model that release 0.2.0 saved with the network of Setups-v0."""

import os
import runpy
import subprocess
import sys

import numpy as np
import pytest
import torch
from stable_baselines3 import PPO

from toy_runs import ROOT

RELEASE = "51dd4e4"
SAVE = """
import gymnasium, numpy as np, torch
from stable_baselines3 import PPO
from rlrepro.studies.trading.trader.book import OBSERVATION_SIZE
from rlrepro.studies.trading.trader.policy import GatedPolicy

env = gymnasium.Env()
env.observation_space = gymnasium.spaces.Box(-10, 10, (OBSERVATION_SIZE,))
env.action_space = gymnasium.spaces.MultiDiscrete([2, 2])
model = PPO(GatedPolicy, env, seed=0, device="cpu")
model.save("model.zip")
seen = torch.rand(8, OBSERVATION_SIZE)
np.savez("votes.npz", seen=seen, chances=model.policy.probabilities(seen).detach())
"""


@pytest.mark.long
def test_it_loads_and_gives_the_same_chances(tmp_path):
    extract = runpy.run_path(str(ROOT / "tools" / "goldens.py"))["extract_source"]
    environment = os.environ | {"PYTHONPATH": str(extract(RELEASE, tmp_path))}
    subprocess.run([sys.executable, "-c", SAVE], cwd=tmp_path, env=environment, check=True)

    policy = PPO.load(tmp_path / "model.zip", device="cpu").policy
    with np.load(tmp_path / "votes.npz") as saved:
        chances = policy.probabilities(torch.tensor(saved["seen"])).detach()
        np.testing.assert_allclose(chances, saved["chances"], rtol=1e-5)
