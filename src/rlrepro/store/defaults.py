"""An arm's settings against the frozen defaults, so that a new setting changes no key.

`defaults.json` knows each record by the words of an experiment file, and not by its class.
`nox -s generate` adds new keys, and nothing changes or removes one.
"""

import json
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, get_args

from rlrepro.experiments.agent_settings import ALGORITHMS, WHEREABOUTS
from rlrepro.experiments.fields import Record
from rlrepro.experiments.settings import Settings
from rlrepro.files import read_json

FROZEN = Path(__file__).with_name("defaults.json")
REQUIRED = "<required>"
_NO_EFFECT_ON_TRAINING: Any = {
    "stall_timeout": True,
    "revision": True,  # what it changes shows in the settings, sources and reads
    "env": {"processes"},
    "agent": {"load": True, "init_from": WHEREABOUTS},
    "evaluation": {"episodes", "env", "model", "on_seen_items"},
}
Keeps = Callable[[str, str, Any], bool]  # given a record's label, a key and its value


def label_of(kind: type[Record], under: str) -> str:
    """An agent's algorithm, a schedule's kind, or else the key `under` which the record stands."""
    if under == "agent":
        return next((name for name, own in ALGORITHMS.items() if own is kind), "imported")
    if "schedule" in kind.model_fields:
        return str(get_args(kind.model_fields["schedule"].annotation)[0])
    return under


@cache
def _frozen() -> dict[str, dict[str, Any]]:
    return dict(read_json(FROZEN)["defaults"])


def differs(label: str, key: str, value: Any) -> bool:
    return json.dumps(_frozen().get(label, {}).get(key, REQUIRED)) != json.dumps(value)


def filtered(value: Any, dumped: Any, keeps: Keeps, under: str = "settings") -> Any:
    """`dumped`, which is `value` as JSON data, without some keys of its records."""
    if isinstance(value, Record):
        parts = {k: filtered(getattr(value, k), v, keeps, k) for k, v in dumped.items()}
        label, extra = label_of(type(value), under), value.model_extra or {}
        return {k: v for k, v in parts.items() if k in extra or keeps(label, k, v)}
    if isinstance(value, dict):
        return {k: filtered(v, dumped[k], keeps, under) for k, v in value.items()}
    if isinstance(value, tuple):
        return [filtered(*pair, keeps, under) for pair in zip(value, dumped, strict=True)]
    return dumped


def training_settings(settings: Settings) -> dict[str, Any]:
    return settings.model_dump(mode="json", exclude=_NO_EFFECT_ON_TRAINING)


def changed_settings(settings: Settings, *, of_training: bool = True) -> dict[str, Any]:
    whole = settings.model_dump(mode="json", exclude={"revision"})
    dumped = training_settings(settings) if of_training else whole
    return dict(filtered(settings, dumped, differs))
