"""A table of real learning curves: random settings of three algorithms, each on several seeds."""

import tempfile
from pathlib import Path

import numpy as np

from rlrepro.experiments.schema import Experiment
from rlrepro.files import read_rows, value_digest
from rlrepro.planning.planner import plan_of
from rlrepro.training.loop import train

SETTINGS, SEEDS, VALIDATIONS = 32, 6, 3
CACHE = Path.home() / ".cache" / "rlrepro"
# The environment, its steps, the settings that stay, and the range of the learning rate.
PROBLEMS = {
    "PPO on LunarLander": (
        *("LunarLander-v3", 73_728),
        {"algorithm": "ppo", "n_steps": 128, "batch_size": 256, "n_epochs": 4},
        (1e-4, 3e-2),
    ),
    "A2C on Acrobot": ("Acrobot-v1", 30_720, {"algorithm": "a2c", "n_steps": 16}, (1e-4, 3e-2)),
    "DQN on CartPole": (
        *("CartPole-v1", 24_576),
        {"algorithm": "dqn", "batch_size": 64, "train_freq": 2, "target_update_interval": 256},
        (1e-4, 3e-2),
    ),
}


def curves(problem: str) -> np.ndarray:
    """Validation returns by (setting, seed, third of the budget). They are trained once."""
    asked = value_digest([PROBLEMS[problem], SETTINGS, SEEDS])[:12]
    if not (file := CACHE / f"curves-{asked}.npy").is_file():
        CACHE.mkdir(parents=True, exist_ok=True)
        np.save(file, _trained(*PROBLEMS[problem]))
    return np.load(file)


def _trained(env: str, steps: int, agent: dict, rates: tuple[float, float]) -> np.ndarray:
    rng = np.random.default_rng(0)
    drawn = {
        f"s{n}": {
            "agent": {
                "learning_rate": float(np.exp(rng.uniform(*np.log(rates)))),
                "gamma": float(1 - 10 ** rng.uniform(-3, -1)),
            }
        }
        for n in range(SETTINGS)
    }
    base = {"env": {"id": env, "n_envs": 8, "simulator": "compiled"}, "agent": agent}
    base |= {"steps": steps, "checkpoint_every": 10 * steps}
    base |= {"evaluation": {"every": steps // VALIDATIONS, "validation_episodes": 5}}
    table = np.empty((SETTINGS, SEEDS, VALIDATIONS))
    arms = plan_of(Experiment(base=base, arms=drawn), Path("curves.yaml")).every_arm()
    for place, seed in np.ndindex(SETTINGS, SEEDS):
        with tempfile.TemporaryDirectory() as folder:
            train(arms[place].settings, seed, Path(folder))
            returns = [row["return"] for row in read_rows(Path(folder, "validation.jsonl"))]
        table[place, seed] = returns + returns[-1:] * (VALIDATIONS - len(returns))  # it diverged
    return table
