"""The settings that have an effect on an arm, and those that differ between arms."""

import json
from typing import Any

_LEVELS = ("random", "scripted")


def learns(settings: dict[str, Any]) -> bool:
    return settings.get("agent", {}).get("algorithm") not in _LEVELS


def canonical(value: Any) -> str:
    """The same for equal values, such as 1 and 1.0."""
    return json.dumps(json.loads(json.dumps(value), parse_int=float), sort_keys=True)


def has_effect(settings: dict[str, Any], key: str) -> bool:
    """A baseline is not trained, and a command is told only what its placeholders name."""
    if key == "revision" or key.startswith("code."):
        return True
    agent = settings.get("agent", {})
    if agent.get("algorithm") != "command":
        return learns(settings) or _matters_untrained(key)
    told = f"{agent.get('command')} {agent.get('variables')}"
    if key in ("steps", "episodes", "env.n_envs"):
        return f"{{{key.removeprefix('env.')}}}" in told
    tested = (
        agent.get("load") and key.startswith(("env.", "evaluation.")) and _matters_untrained(key)
    )
    return bool(tested) or key.startswith(("agent.", "env.id", "env.kwargs", "evaluation.episodes"))


def differences(settings: dict[Any, dict[str, Any]]) -> dict[str, dict[Any, Any]]:
    """By dotted key, the value of each arm that has the key.

    That a random or scripted arm has no hyperparameters is not a difference.

    >>> differences({"a": {"agent": {"gamma": 0.9, "tau": 1}}, "b": {"agent": {"tau": 1}}})
    {'agent.gamma': {'a': 0.9}}
    """
    flat = {arm: flatten(tree) for arm, tree in settings.items() if tree}
    found = {}
    for key in dict.fromkeys(key for values in flat.values() for key in values):
        arms = [arm for arm in flat if has_effect(settings[arm], key)]
        seen = {canonical(flat[a].get(key)) for a in arms if key in flat[a] or learns(settings[a])}
        if len(seen) > 1 or (key == "agent.policy" and not all(map(learns, settings.values()))):
            found[key] = {arm: flat[arm][key] for arm in arms if key in flat[arm]}
    return {
        key: values for key, values in found.items() if any(v is not None for v in values.values())
    }


def _matters_untrained(key: str) -> bool:
    return key.startswith(("agent.", "env.", "evaluation.env", "evaluation.episodes")) and (
        key not in ("env.n_envs", "env.pairs", "env.processes")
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
