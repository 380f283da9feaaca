"""`${...}` and `???` in presets. As in Hydra they are resolved last, so they see an arm's keys."""

import re
from collections.abc import Callable
from typing import Any

from rlrepro.errors import InputError
from rlrepro.experiments.fields import merged

REQUIRED = "???"
Keys = tuple[str | int, ...]


class Reference(str):
    """Text from a preset that OmegaConf must resolve. An experiment file's text stays text."""


def _with_texts(tree: Any, change: Callable[[str, Keys], Any], keys: Keys = ()) -> Any:
    if isinstance(tree, dict):
        return {key: _with_texts(part, change, (*keys, key)) for key, part in tree.items()}
    if isinstance(tree, list):
        return [_with_texts(part, change, (*keys, place)) for place, part in enumerate(tree)]
    return change(tree, keys) if isinstance(tree, str) else tree


def _at(tree: Any, keys: Keys, absent: Any = None) -> Any:
    for key in keys:
        if not isinstance(tree, dict) or key not in tree:
            return absent
        tree = tree[key]
    return tree


def with_references(preset: dict[str, Any]) -> Any:
    return _with_texts(preset, lambda t, _: Reference(t) if "${" in t or t == REQUIRED else t)


def escaped(settings: dict[str, Any]) -> Any:
    r"""As a preset must hold them, for their text to stay text.

    >>> print(escaped({"prompt": "pay ${cost}"})["prompt"])
    pay \${cost}
    """

    def spelt(text: str, _: Keys) -> str:
        return str(text) if isinstance(text, Reference) else re.sub(r"(\\*)\$\{", r"\1\1\\${", text)

    return _with_texts(settings, spelt)


def _value(settings: dict[str, Any], keys: Keys, where: str) -> Any:
    from omegaconf import OmegaConf
    from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

    path = ".".join(map(str, keys))
    try:
        node: Any = OmegaConf.create(escaped(settings))
        for key in keys:
            node = node[key]
        if OmegaConf.is_config(node):
            return OmegaConf.to_container(node, resolve=True, throw_on_missing=True)
    except MissingMandatoryValue:
        raise InputError(f"{where}: {path}: a preset has {REQUIRED} for it; give a value") from None
    except OmegaConfBaseException as error:
        raise InputError(
            f"{where}: {path}: {str(error).splitlines()[0]}; in a preset, ${{...}} names a key "
            "that the arm or a preset sets, and \\${...} is plain text"
        ) from None
    return node


def overlaid(below: dict[str, Any], above: dict[str, Any], where: str) -> Any:
    """`merged`, where `???` hides no value, and a mapping merges into one that is referred to."""

    def opened(text: str, keys: Keys) -> Any:
        refers = isinstance(text, Reference) and text != REQUIRED
        return _value(below, keys, where) if refers and isinstance(_at(above, keys), dict) else text

    def filled(text: str, keys: Keys) -> Any:
        return _at(below, keys, text) if isinstance(text, Reference) and text == REQUIRED else text

    return merged(_with_texts(below, opened), _with_texts(above, filled))


def interpolated(settings: dict[str, Any], where: str) -> Any:
    def resolved(text: str, keys: Keys) -> Any:
        return _value(settings, keys, where) if isinstance(text, Reference) else text

    return _with_texts(settings, resolved)
