"""Zoo's A2C on the lander in plain Stable-Baselines3, beside the committed scores of the harness.

If the harness were why A2C scores under Zoo's published 156, these runs would score higher.
"""

import argparse
from pathlib import Path

import torch
from _measuring import show
from stable_baselines3 import A2C
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

import rlrepro

RESULTS = Path(__file__).parents[1] / "results" / "algorithms-lander"


def plain_score(seed: int) -> float:
    # Environment i gets seed + i, so the runs' seeds are kept apart.
    model = A2C(
        "MlpPolicy",
        make_vec_env("LunarLander-v3", n_envs=8),
        learning_rate=lambda remaining: 8.3e-4 * remaining,
        gamma=0.995,
        ent_coef=1e-5,
        seed=100 * seed,
        device="cpu",
    ).learn(200_000)
    test = make_vec_env("LunarLander-v3", n_envs=10, seed=100 * seed + 50)
    return evaluate_policy(model, test, n_eval_episodes=100)[0]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    torch.set_num_threads(1)
    scores = {
        "plain Stable-Baselines3": list(map(plain_score, range(parser.parse_args().seeds))),
        "rlrepro": rlrepro.load_results(RESULTS).per_seed("a2c").tolist(),
    }
    rows = [
        [name, f"{sum(values) / len(values):.0f}", ", ".join(f"{value:.0f}" for value in values)]
        for name, values in scores.items()
    ]
    show("A2C on LunarLander-v3 at 200,000 steps", ["Trainer", "Mean", "Each seed"], rows)
