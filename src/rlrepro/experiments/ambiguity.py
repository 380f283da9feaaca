"""Values that YAML reads in one way, and that a person may well have meant in another."""

import logging
import re
from collections.abc import Iterator
from functools import cache
from typing import get_args

from ruamel.yaml import nodes

from rlrepro.errors import InputError
from rlrepro.experiments import schema, settings  # noqa: F401 - they define the records
from rlrepro.experiments.fields import records

log = logging.getLogger(__name__)
SWITCH_WORDS = {
    **dict.fromkeys(("yes", "y", "on", "true"), "true"),
    **dict.fromkeys(("no", "n", "off", "false"), "false"),
    "none": "null",
}
TEXT_TAG = "tag:yaml.org,2002:str"
_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d00")
_DECIMAL_COMMA = re.compile(r"-?\d+,\d+")


def _is_whole(annotation: object) -> bool:
    return annotation is int or any(map(_is_whole, get_args(annotation)))


@cache
def _whole_number_keys() -> set[str]:
    fields = ((key, field) for record in records() for key, field in record.model_fields.items())
    return {key for key, field in fields if _is_whole(field.annotation)}


def _scalars(node: nodes.Node, keys: list[str]) -> Iterator[tuple[list[str], nodes.ScalarNode]]:
    if isinstance(node, nodes.MappingNode):
        for key, value in node.value:
            yield from _scalars(value, [*keys, *str(key.value).split(".")])
    elif isinstance(node, nodes.SequenceNode):
        for item in node.value:
            yield from _scalars(item, keys)
    elif isinstance(node, nodes.ScalarNode) and keys:
        yield keys, node


def check_values(document: nodes.Node, source: object, under: list[str]) -> None:
    """Refuse what cannot be right, and warn where only the receiver of a value knows its type."""
    for keys, node in _scalars(document, under):
        text, where = node.value, f"{source}: {'.'.join(keys)}"
        passed_on = any(key.endswith("kwargs") or key == "options" for key in keys[:-1])
        # These names are whole numbers in a ramp or in seeds, and decimals everywhere else.
        is_decimal = keys[-1] in ("start", "end", "low", "high", "at_most") and not (
            {"ramp", "seeds"} & set(keys)
        )
        if _THOUSANDS.fullmatch(text):
            doubt = (
                f"{where}: {text} is read as {float(text):g}; "
                f"write {text.replace('.', '_')} or {float(text):g}"
            )
            if passed_on and text.endswith(".000") and not node.style:
                log.warning("%s.", doubt)
            elif not passed_on and not is_decimal and keys[-1] in _whole_number_keys():
                raise InputError(doubt)
        elif passed_on and node.tag == TEXT_TAG and not node.style:
            meant = text.replace(",", ".") if _DECIMAL_COMMA.fullmatch(text) else None
            if meant := meant or (len(text) > 1 and SWITCH_WORDS.get(text.lower())):
                log.warning(
                    "%s: %s is passed on as text; write %s if you mean that, or else quote it.",
                    *(where, text, meant),
                )
