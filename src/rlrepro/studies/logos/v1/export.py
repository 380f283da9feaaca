"""The stage that ships whichever does best on the validation logos: presets, the rule or PPO."""

import json
from pathlib import Path
from statistics import fmean
from typing import Any

from stable_baselines3 import PPO
from torch import nn

from rlrepro import InputError, Results, load_results
from rlrepro.studies.logos.v1.dataset import FORMAT, Logo, in_turn, read_logos
from rlrepro.studies.logos.v1.policy import Policy, from_document
from rlrepro.studies.logos.v1.tries import MAX_TRACES, kept
from rlrepro.toolkit.files import read_versioned, write_atomically


def export(data: Path, baselines: Path, results: Path, runs: Path, out: Path) -> None:
    """A tie goes to the fewest presets, then to the rule, and then to the first run."""
    tables, fitted = load_results(results), read_versioned(baselines, FORMAT)
    candidates: dict[str, dict[str, Any]] = {
        f"presets-{count}": {"presets": presets} for count, presets in fitted["presets"].items()
    }
    candidates["rule"] = {"rule": fitted["rule"]}
    for arm, seed in tables.updates[["arm", "seed"]].drop_duplicates().itertuples(index=False):
        candidates[f"{arm}, seed {seed}"] = {
            "traces": tables.settings[arm]["env"]["kwargs"].get("traces", MAX_TRACES),
            "layers": exported_layers(tables, runs, arm, seed),
        }
    logos = in_turn(read_logos(data), "validation")
    scores = {name: gap_closed(from_document(each), logos) for name, each in candidates.items()}
    chosen = max(scores, key=scores.__getitem__)
    about = {"format": FORMAT, "experiment": tables.name, "chosen": chosen, "validation": scores}
    write_atomically(out, json.dumps(about | candidates[chosen]) + "\n")


def exported_layers(tables: Results, runs: Path, arm: str, seed: int) -> list[dict[str, Any]]:
    settings = tables.settings[arm]
    if settings["agent"]["algorithm"] != "ppo" or settings["normalize"]["observations"]:
        raise InputError(f"arm {arm} must be PPO without observation normalisation")
    model = PPO.load(runs / arm / str(seed) / "model.zip", device="cpu")
    modules = [*model.policy.mlp_extractor.policy_net, model.policy.action_net]
    if not all(isinstance(module, nn.Linear | nn.Tanh) for module in modules):
        raise InputError("only a network with tanh activations can be exported")
    return [
        {
            "weights": module.weight.detach().double().numpy().round(6).tolist(),
            "biases": module.bias.detach().double().numpy().round(6).tolist(),
        }
        for module in modules
        if isinstance(module, nn.Linear)
    ]


def gap_closed(policy: Policy, logos: list[Logo]) -> float:
    def of(logo: Logo) -> float:
        tries = policy.tries(logo.features, logo.against_input.__getitem__)
        return logo.gap_closed(kept(tries).setting)

    return round(fmean(map(of, logos)), 6)
