"""Add new settings to the frozen defaults that run keys are made against. It changes none."""

import json
from collections.abc import Iterator
from typing import Any, get_args

from rlrepro.experiments.fields import Record
from rlrepro.experiments.settings import Settings
from rlrepro.files import read_json
from rlrepro.store.defaults import FROZEN, REQUIRED, label_of


def records_in(annotation: Any, under: str) -> Iterator[tuple[str, type[Record]]]:
    """Each record that a value of this type may hold, with its label."""
    for part in get_args(annotation):
        yield from records_in(part, under)
    if not get_args(annotation) and isinstance(annotation, type) and issubclass(annotation, Record):
        yield label_of(annotation, under), annotation
        for key, field in annotation.model_fields.items():
            yield from records_in(field.annotation, key)


def current_defaults() -> Iterator[tuple[str, str, Any]]:
    """Each label and key under `Settings`, with its default in the code. A record's is `{}`."""
    for label, record in records_in(Settings, "settings"):
        for key, field in record.model_fields.items():
            default = REQUIRED if field.is_required() else field.default
            yield label, key, {} if isinstance(default, Record) else json.loads(json.dumps(default))


def frozen() -> str:
    stored = read_json(FROZEN)
    for label, key, default in current_defaults():
        stored["defaults"].setdefault(label, {}).setdefault(key, default)
    return json.dumps(stored, indent=1, sort_keys=True) + "\n"


if __name__ == "__main__":
    FROZEN.write_text(frozen(), encoding="utf-8", newline="\n")
