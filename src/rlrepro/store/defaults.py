"""An arm's settings against the frozen defaults, so that a new setting changes no key.

`defaults.json` has each record's keys under the release that introduced them. `nox -s generate`
adds new keys, and nothing changes or removes one.
"""

import json
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from rlrepro.experiments.agent_settings import WHEREABOUTS
from rlrepro.experiments.fields import Record, records
from rlrepro.experiments.settings import Settings
from rlrepro.files import read_json

FROZEN = Path(__file__).with_name("defaults.json")
REQUIRED = "<required>"
_NO_EFFECT_ON_TRAINING: Any = {
    "stall_timeout": True,
    "env": {"processes"},
    "agent": {"load": True, "init_from": WHEREABOUTS},
    "evaluation": {"episodes", "env", "model", "on_seen_items"},
}
Keeps = Callable[[str, Any], bool]  # given `Record.key` and its value


@cache
def _by_release() -> dict[str, dict[str, Any]]:
    return dict(read_json(FROZEN)["releases"])


def _is_default(key: str, value: Any) -> bool:
    frozen = (defaults[key] for defaults in _by_release().values() if key in defaults)
    return json.dumps(next(frozen, REQUIRED)) == json.dumps(value)


def _filtered(value: Any, dumped: Any, keeps: Keeps) -> Any:
    """`dumped`, which is `value` as JSON data, without some keys of its records."""
    if isinstance(value, Record):
        parts = {name: _filtered(getattr(value, name), v, keeps) for name, v in dumped.items()}
        kind, extra = type(value).__name__, value.model_extra or {}
        return {k: v for k, v in parts.items() if k in extra or keeps(f"{kind}.{k}", v)}
    if isinstance(value, dict):
        return {k: _filtered(v, dumped[k], keeps) for k, v in value.items()}
    if isinstance(value, tuple):
        return [_filtered(*pair, keeps) for pair in zip(value, dumped, strict=True)]
    return dumped


def _differs(key: str, value: Any) -> bool:
    return not _is_default(key, value)


def training_settings(settings: Settings) -> dict[str, Any]:
    return settings.model_dump(mode="json", exclude=_NO_EFFECT_ON_TRAINING)


def changed_settings(settings: Settings, *, of_training: bool = True) -> dict[str, Any]:
    dumped = training_settings(settings) if of_training else settings.model_dump(mode="json")
    return dict(_filtered(settings, dumped, _differs))


def first_release_settings(settings: Settings) -> dict[str, Any]:
    """As release 0.1.0 dumped them. A later key stays only if it is set, and so matches nothing."""
    first = _by_release()["0.1.0"]
    dumped = training_settings(settings)
    return dict(_filtered(settings, dumped, lambda key, v: key in first or _differs(key, v)))


def current_defaults() -> Iterator[tuple[str, Any]]:
    """Each key under `Settings` with its default in the code. That of a record is `{}`."""
    for name in sorted({"Settings", *Settings.model_json_schema()["$defs"]}):
        for record in (r for r in records() if r.__name__ == name):
            for key, field in record.model_fields.items():
                default = REQUIRED if field.is_required() else field.default
                default = {} if isinstance(default, Record) else default
                yield f"{name}.{key}", json.loads(json.dumps(default))
