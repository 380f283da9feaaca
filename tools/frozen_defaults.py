"""Add new settings to the frozen defaults that run keys are made against. It changes none."""

import json

from rlrepro.files import read_json
from rlrepro.store.defaults import FROZEN, current_defaults

NEXT_RELEASE = "0.2.0"


def frozen() -> str:
    stored = read_json(FROZEN)
    known = {key for defaults in stored["releases"].values() for key in defaults}
    for key, default in current_defaults():
        if key not in known:
            stored["releases"].setdefault(NEXT_RELEASE, {})[key] = default
    stored["releases"] = {name: dict(sorted(d.items())) for name, d in stored["releases"].items()}
    return json.dumps(stored, indent=1) + "\n"


if __name__ == "__main__":
    FROZEN.write_text(frozen(), encoding="utf-8", newline="\n")
