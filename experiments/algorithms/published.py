"""Where the scores that RL Baselines3 Zoo (MIT) publishes fall among our seeds."""

import pandas as pd

import rlrepro
from rlrepro.toolkit.sections import listing

# Each is the mean test return of one run, with the hyperparameters and the budget of that arm.
PUBLISHED = {
    "algorithms-acrobot": {"ppo": -73.5},
    "algorithms-cartpole": {"ppo": 500, "dqn": 500},
    "algorithms-lander": {"ppo": 242, "ppo-continuous": 271, "a2c": 156},
    "algorithms-pendulum": {"sac": -157, "td3": -152},
}
COLUMNS = ["Arm", "Zoo's run", "Our runs that reach it", "Our lowest", "Median", "Highest"]


def among_our_seeds(results: rlrepro.Results) -> rlrepro.Section:
    rows = []
    for arm, score in PUBLISHED[results.name].items():
        ours = results.per_seed(arm)
        reached = f"{(ours >= score).sum()} of {len(ours)}"
        rows.append((arm, score, reached, ours.min(), ours.median(), ours.max()))
    counts = [f"{reached} runs of {arm} ({score})" for arm, score, reached, *_ in rows]
    return rlrepro.Section(
        "Zoo's published scores",
        [f"Zoo's score, which is that of a single run, is reached by {listing(counts)}."],
        {"Test returns.": pd.DataFrame(rows, columns=COLUMNS)},
        leads=True,
    )
