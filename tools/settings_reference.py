"""Write docs/settings.md from the schema. A test fails while the two differ."""

import json
import re
from pathlib import Path
from typing import Any

from rlrepro.experiments.agent_settings import LearnerSettings
from rlrepro.experiments.schema import Experiment
from rlrepro.experiments.settings import Settings

PAGE = Path(__file__).resolve().parents[1] / "docs" / "settings.md"
HEAD = """\
# Settings

Every key of an experiment file. [Experiment](#experiment) is the file's top level, and
[Arm](#arm) is what goes under `base` and under each arm. On the command line a key is written with
dots, as in `base.agent.gamma=0.9` or `arms.long.steps=2e5`.

`nox -s generate` writes this page from the schema.
"""
TITLES = {"Settings": "Arm", "Stage": "Curriculum stage", "Term": "Reward term"}
WORDS = {"string": "text", "boolean": "true or false", "integer": "integer", "number": "number"}
BOUNDS = {">": ("gt", "exclusiveMinimum"), "≥": ("ge", "minimum")}
BOUNDS |= {"<": ("lt", "exclusiveMaximum"), "≤": ("le", "maximum")}
SCHEDULES = ("Linear", "Exponential", "Cosine", "Piecewise", "Function")
EVERY_SCHEDULE = ", ".join(f"[{name}](#{name.lower()})" for name in SCHEDULES)
SCHEDULES_HEAD = """\
## Schedules

A schedule names its kind in lower case, as in `{schedule: linear, start: 1e-3}`.
"""
NO_PRACTICAL_LIMIT = 10**12

Schema = dict[str, Any]


def title(model: str) -> str:
    """`ActionNoise` is "Action noise", and `PPOSettings` is "PPO"."""
    name = re.sub(r"(?<=[a-z])[A-Z]", lambda m: f" {m[0].lower()}", model.removesuffix("Settings"))
    return TITLES.get(model, name)


def values(field: Schema, mentioned: list[str]) -> str:
    """What a key takes, in words. Adds the records that it refers to to `mentioned`."""
    if "$ref" in field:
        model = field["$ref"].rpartition("/")[2]
        if model not in mentioned:
            mentioned.append(model)
        return f"[{title(model)}](#{title(model).lower().replace(' ', '-')})"
    if choices := field.get("anyOf") or field.get("oneOf"):
        kinds = ", ".join(values(one, mentioned) for one in choices if one.get("type") != "null")
        return kinds.replace(EVERY_SCHEDULE, "[schedule](#schedules)")
    if "enum" in field or "const" in field:
        return ", ".join(f"`{value}`" for value in field.get("enum") or [field["const"]])
    if "prefixItems" in field:
        return f"[{', '.join(values(item, mentioned) for item in field['prefixItems'])}]"
    if field.get("type") == "array":
        return f"list of {values(field['items'], mentioned)}"
    if field.get("type") == "object":
        inner = field.get("additionalProperties")
        return f"mapping to {values(inner, mentioned)}" if isinstance(inner, dict) else "mapping"
    if "gt" in field:  # it narrows a type that has a lower limit of its own
        field = {key: value for key, value in field.items() if key not in BOUNDS["≥"]}
    limits = [
        f"{sign} {field[key]:,.0f}"
        for sign, keys in BOUNDS.items()
        for key in keys
        if field.get(key, NO_PRACTICAL_LIMIT) != NO_PRACTICAL_LIMIT
    ]
    return f"{WORDS.get(field.get('type', ''), 'anything')} {' and '.join(limits)}".strip()


def default(field: Schema, required: bool) -> str:
    value = field.get("default")
    if required:
        return "required"
    if value is None or value in ("", []) or isinstance(value, dict):
        return ""
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def row(key: str, schema: Schema, models: dict[str, Schema], mentioned: list[str]) -> str:
    field = schema["properties"][key]
    required = key in schema.get("required", ()) and key != "algorithm"
    # pydantic leaves out a description that repeats that of the key's record.
    described = field if "description" in field else models[field["$ref"].rpartition("/")[2]]
    meaning = " ".join(described["description"].split())
    return f"| `{key}` | {values(field, mentioned)} | {default(field, required)} | {meaning} |"


def section(model: str, models: dict[str, Schema], mentioned: list[str]) -> str:
    schema = models[model]
    fields = schema["properties"]
    level = "###" if "schedule" in fields else "##"
    lines = [SCHEDULES_HEAD] if model == SCHEDULES[0] else []
    lines += [f"{level} {title(model)}", "", schema["description"], ""]
    if "engine" in fields and model != LearnerSettings.__name__:
        link = values({"$ref": LearnerSettings.__name__}, mentioned)
        lines += [f"It also takes the keys of every {link}.", ""]
        fields = without(fields, models[LearnerSettings.__name__])
        earlier = [m for m in mentioned[: mentioned.index(model)] if is_algorithm(models[m])]
        like = min(earlier, key=lambda m: len(without(fields, models[m])), default=model)
        own = without(fields, models[like])
        if like != model and len(fields) - len(own) > 3:
            keys = ", ".join(f"`{key}`" for key in fields if key not in own)
            lines += [f"These are as in {values({'$ref': like}, mentioned)}: {keys}.", ""]
            fields = own
    lines += ["| Key | Takes | Default | Meaning |", "|---|---|---|---|"]
    return "\n".join([*lines, *(row(key, schema, models, mentioned) for key in fields)]) + "\n"


def is_algorithm(schema: Schema) -> bool:
    return "engine" in schema["properties"]


def without(fields: Schema, other: Schema) -> Schema:
    return {key: field for key, field in fields.items() if field != other["properties"].get(key)}


def reference() -> str:
    sections = [HEAD]
    for root in (Experiment, Settings):
        schema = root.model_json_schema()
        models = schema["$defs"] | {root.__name__: schema}
        models[LearnerSettings.__name__] = LearnerSettings.model_json_schema()
        mentioned = [root.__name__]
        for model in mentioned:  # grows as the sections mention further records
            sections.append(section(model, models, mentioned))
    return "\n".join(sections)


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8", newline="\n")
