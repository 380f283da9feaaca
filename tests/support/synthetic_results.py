"""Made-up result tables in the layout of docs/formats.md, for testing what reads them."""

import json

import numpy as np
import pandas as pd

from rlrepro.experiments.settings import Settings
from rlrepro.results.loading import TABLES

STEPS = 100_000
THRESHOLD = 200.0


def rising(level=250.0, spans=100, noise=6.0, seed=0):
    """A healthy curve: from -150, it levels off at `level` by about half-way."""
    progress = np.linspace(0, 1, spans)
    curve = -150 + (level + 150) / (1 + np.exp(-(progress - 0.3) * 16))
    return curve + np.random.default_rng(seed).normal(0, noise, spans)


def training_rows(returns):
    steps = np.linspace(0, STEPS, len(returns) + 1)[1:].astype(int)
    return pd.DataFrame(
        {"step": steps, "episodes": 10, "return": returns, "return_std": 30.0, "length": 200.0}
    )


def update_rows(spans=100, seed=0, **columns):
    rng, progress = np.random.default_rng(seed), np.linspace(0, 1, spans)
    value_loss = 50 * np.exp(-5 * progress) * rng.uniform(0.8, 1.2, spans)
    first = 0.3 + 0.3 * progress + rng.normal(0, 0.01, spans)
    usual = {
        "step": np.linspace(0, STEPS, spans + 1)[1:].astype(int),
        "policy_gradient_loss": rng.normal(-0.005, 0.001, spans),
        "value_loss": value_loss,
        "value_loss_max": 1.2 * value_loss,
        "loss": value_loss / 2,
        "entropy_loss": -1.09 + 0.6 * progress,
        "approx_kl": rng.uniform(0.005, 0.015, spans),
        "clip_fraction": rng.uniform(0.05, 0.15, spans),
        "explained_variance": 0.9 - 0.9 * np.exp(-8 * progress),
        "schedule.learning_rate": 1e-3 * (1 - progress),
        "action.0": first,
        "action.1": (1 - first) * (0.7 - 0.3 * progress),
        "action.2": (1 - first) * (0.3 + 0.3 * progress),
    }
    return pd.DataFrame(usual | columns)


def write_results(folder, levels, seeds=5, scripted=(), staged=(), curves=True):
    """`levels` is each arm's true mean return. Arms differ in gamma, in their order."""
    tables = {
        name: []
        for name in (
            "runs",
            "scores",
            "test",
            "training",
            "updates",
            "validation",
            "stages",
            "checkpoints",
        )
    }
    arms = {}
    for position, (arm, level) in enumerate(levels.items()):
        agent = {"gamma": round(0.99 - 0.001 * position, 3)}
        if arm in scripted:
            agent = {"algorithm": "scripted", "policy": "pilots:steady"}
        settings = {"env": {"id": "Made-v0"}, "agent": agent, "steps": STEPS}
        settings["evaluation"] = {"threshold": THRESHOLD}
        arms[arm] = {"settings": Settings.model_validate(settings).model_dump(mode="json")}
        for seed in range(seeds):
            run = _run(level, 1000 * position + seed, curves and arm not in scripted, arm in staged)
            for name, rows in run.items():
                tables[name].append(rows.assign(arm=arm, seed=seed)[["arm", "seed", *rows]])
    folder.mkdir(parents=True)
    for name, parts in tables.items():
        table = pd.concat(parts) if parts else pd.DataFrame(columns=["arm", "seed"])
        table.to_csv(folder / f"{name}.csv", index=False, float_format="%.6g")
    about = {"format": 1, "name": folder.name, "seeds": list(range(seeds)), "arms": arms}
    (folder / "experiment.json").write_text(json.dumps(about), encoding="utf-8")
    return folder


def edit_table(path, arm, seed, **values):
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    for column, value in values.items():
        table.loc[(table["arm"] == arm) & (table["seed"] == str(seed)), column] = str(value)
    table.to_csv(path, index=False)


def _run(level, seed, learns, staged):
    rng = np.random.default_rng(seed)
    level += rng.normal(0, 5)
    returns = rng.normal(level, 20, 20)
    test = {"episode": range(20), "return": returns, "length": 200, "success": 1 * (returns > 200)}
    scores = {"return": returns.mean(), "length": 200, "success_rate": test["success"].mean()}
    scores["info.fuel"] = rng.normal(3, 0.2)
    record = {"status": "finished", "note": "", "exact": True, "steps": STEPS * learns}
    run = {"test": pd.DataFrame(test), "runs": pd.DataFrame([record])}
    if learns:
        training = training_rows(rising(level, seed=seed))
        reached = training.loc[training["return"] >= THRESHOLD, "step"]
        scores |= {"auc": training["return"].mean(), "reached_threshold": int(len(reached) > 0)}
        scores["steps_to_threshold"] = min(reached, default=STEPS)
        run |= {"training": training, "updates": update_rows(seed=seed)}
        run["validation"] = training.loc[9::10, ["step", "return"]]
    if staged:
        stages = {"stage": ["hover", "land"], "start": [0, 40_000], "step": [40_000, STEPS]}
        run["stages"] = pd.DataFrame(stages)
    return run | {"scores": pd.DataFrame([scores])}


def write_suite(folder, levels, tasks, seeds=5, references=True, curves=True, winds=None):
    """Task number k pays k + 1 times an arm's level. `winds` makes the tasks a robustness sweep."""
    tables, described = {name: [] for name in TABLES}, {}
    for place, task in enumerate(tasks):
        scale, arms = 1 if winds else place + 1, {}
        for position, (arm, level) in enumerate(levels.items()):
            settings = {"env": {"id": "Made-v0" if winds else f"Made{place}-v0"}, "steps": STEPS}
            settings["agent"] = {"gamma": round(0.99 - 0.001 * position, 3)}
            if winds:
                settings["evaluation"] = {"env": {"kwargs": {"wind": winds[place]}}}
                level -= winds[place] * (1 + position)
            resolved = Settings.model_validate(settings).model_dump(mode="json")
            arms[arm] = {"settings": resolved, "sources": {}}
            for seed in range(seeds):
                run = _run(level, 100_000 * place + 1000 * position + seed, curves, False)
                for name, rows in run.items():
                    scaled = {column: scale * rows[column] for column in {"return"} & set(rows)}
                    first = pd.DataFrame({"arm": arm, "task": task, "seed": seed}, rows.index)
                    tables[name].append(pd.concat([first, rows.assign(**scaled)], axis=1))
        reference = {"low": -150 * scale, "high": 300 * scale} if references else None
        described[task] = {"reference": reference, "arms": arms}
    folder.mkdir(parents=True)
    rows = {}
    for name, parts in tables.items():
        table = pd.concat(parts) if parts else pd.DataFrame(columns=["arm", "task", "seed"])
        table.to_csv(folder / f"{name}.csv", index=False, float_format="%.6g")
        rows[name] = len(table)
    about = {"format": 2, "name": folder.name, "seeds": list(range(seeds)), "tasks": described}
    (folder / "experiment.json").write_text(json.dumps(about | {"rows": rows}), encoding="utf-8")
    return folder
