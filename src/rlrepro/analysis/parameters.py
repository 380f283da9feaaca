"""The settings that differ between arms, and how scores vary with them."""

import json
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:  # `plan` compares settings too, and loads no pandas
    from rlrepro.results.loading import Results

_LEVELS = ("random", "scripted")


def learns(settings: dict[str, Any]) -> bool:
    return settings.get("agent", {}).get("algorithm") not in _LEVELS


def _text(value: Any) -> str:
    """The same for equal values, such as 1 and 1.0."""
    return json.dumps(json.loads(json.dumps(value), parse_int=float), sort_keys=True)


def in_effect(results: "Results") -> dict[str, dict[str, Any]]:
    """Each arm's settings, where an imported algorithm has its own defaults for others' keys."""
    keys = {key for tree in results.settings.values() for key in tree.get("agent", {})}
    settings = dict(results.settings)
    for arm, tree in results.settings.items():
        on_tasks = (of.traits.get(arm, {}) for of in results.by_task.values())
        known = [traits["class_defaults"] for traits in on_tasks if traits.get("class_defaults")]
        defaults = known[0] if known else {}
        unset = [key for key in defaults if key in keys and tree["agent"].get(key) is None]
        if unset:
            settings[arm] = tree | {"agent": tree["agent"] | {key: defaults[key] for key in unset}}
    return settings


def differences(settings: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """By dotted key, the value of each arm that has the key.

    That a random or scripted arm has no hyperparameters is not a difference.

    >>> differences({"a": {"agent": {"gamma": 0.9, "tau": 1}}, "b": {"agent": {"tau": 1}}})
    {'agent.gamma': {'a': 0.9}}
    """
    flat = {arm: flatten(tree) for arm, tree in settings.items() if tree}
    found = {}
    for key in dict.fromkeys(key for values in flat.values() for key in values):
        seen = {
            _text(values.get(key))
            for arm, values in flat.items()
            if learns(settings[arm]) or (key in values and _matters_untrained(key))
        }
        if len(seen) > 1 or (key == "agent.policy" and not all(map(learns, settings.values()))):
            found[key] = {
                arm: values[key]
                for arm, values in flat.items()
                if key in values and (learns(settings[arm]) or _matters_untrained(key))
            }
    return {
        key: values for key, values in found.items() if any(v is not None for v in values.values())
    }


def varied(results: "Results") -> dict[str, dict[str, Any]]:
    """The differences between the arms that learn."""
    return differences({arm: tree for arm, tree in in_effect(results).items() if learns(tree)})


def numeric_settings(results: "Results") -> dict[str, dict[str, float]]:
    """Those that are numbers. A schedule counts as its starting value."""
    found = {}
    for key, values in varied(results).items():
        starts = {arm: v.get("start") if isinstance(v, dict) else v for arm, v in values.items()}
        numbers = {arm: float(v) for arm, v in starts.items() if isinstance(v, int | float)}
        if len(set(numbers.values())) > 1:
            found[key] = numbers
    return found


def variance_explained(results: "Results", metric: str) -> list[dict[str, Any]]:
    """Eta squared: the share of the variance between runs that lies between a setting's values.

    Settings that split the arms in the same way cannot be told apart, and share an entry.
    """
    arms = [arm for arm in results.arms if learns(results.settings[arm])]
    splits: dict[tuple[int, ...], list[str]] = {}
    for key, values in varied(results).items():
        texts = [_text(values.get(arm)) for arm in arms]
        splits.setdefault(tuple(map(texts.index, texts)), []).append(key)
    if not splits:
        return []
    per_arm = [results.per_seed(arm, metric).dropna().to_numpy() for arm in arms]
    scores = np.concatenate(per_arm)
    if min(map(len, per_arm)) < 2 or not np.ptp(scores):
        return []
    shares = []
    for split, keys in splits.items():
        groups = np.repeat(split, list(map(len, per_arm)))
        means = np.bincount(groups, scores)[groups] / np.bincount(groups)[groups]
        shares.append({"settings": keys, "share": round(float(means.var() / scores.var()), 6)})
    return sorted(shares, key=lambda entry: -entry["share"])


def _matters_untrained(key: str) -> bool:
    return key.startswith(("agent.", "env.", "evaluation.env", "evaluation.episodes")) and (
        key not in ("env.n_envs", "env.processes")
    )


def flatten(tree: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat = {}
    for key, value in tree.items():
        if key == "curriculum" and value:
            flat[prefix + key] = [stage["name"] for stage in value]
            stages = {s["name"]: {k: v for k, v in s.items() if k != "name"} for s in value}
            flat |= flatten(stages, f"{prefix}{key}.")
        elif isinstance(value, dict) and "schedule" not in value:
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat
