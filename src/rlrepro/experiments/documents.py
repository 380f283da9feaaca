"""YAML as DVC reads it (version 1.2), as plain JSON data and within stated limits."""

import io
import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError, events, nodes
from ruamel.yaml.constructor import DuplicateKeyError, SafeConstructor
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from rlrepro.errors import InputError
from rlrepro.experiments.ambiguity import TEXT_TAG, check_values
from rlrepro.experiments.secrets import refuse_secrets

MAX_BYTES = 256 * 1024
MAX_DEPTH = 20
MAX_VALUES = 50_000
_NAMING = ("question", "notes", "claim", "treatment", "control", "arm")


def _check_limits(stream: Iterable[events.Event]) -> None:
    """Measure the document with its aliases expanded, without expanding them."""
    anchors: dict[str, tuple[int, int]] = {}  # values and depth
    opened: list[list[Any]] = [[None, 0, 0]]  # anchor, values before it, depth below it
    count = 0
    for event in stream:
        depth = 0
        if isinstance(event, events.CollectionStartEvent):
            opened.append([event.anchor, count, 0])
        elif isinstance(event, events.CollectionEndEvent):
            anchor, before, depth = opened.pop()
            depth += 1
            anchors[anchor] = (count - before, depth)
        elif isinstance(event, events.AliasEvent):
            if any(event.anchor == entry[0] for entry in opened):
                raise ValueError(f"*{event.anchor} contains itself; remove the alias")
            values, depth = anchors.get(event.anchor, (1, 0))
            count += values
        count += 1
        opened[-1][2] = max(opened[-1][2], depth)
        if len(opened) - 1 + depth > MAX_DEPTH:
            raise ValueError(f"nesting is limited to {MAX_DEPTH} levels; flatten it")
        if count > MAX_VALUES:
            raise ValueError(f"the limit is {MAX_VALUES:,} values, aliases included; shorten it")


class _AsWritten(SafeConstructor):
    """Keys, names and dates keep their spelling, so an arm may be called `0.90` or `true`."""

    def flatten_mapping(self, node: Any) -> None:
        for key, value in node.value:
            if isinstance(key, nodes.ScalarNode) and key.value != "<<":
                key.tag = TEXT_TAG
                if key.value in _NAMING and isinstance(value, nodes.ScalarNode) and value.value:
                    value.tag = TEXT_TAG
        super().flatten_mapping(node)


_AsWritten.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)


def _plain(value: Any, keys: tuple[str, ...] = ()) -> Any:
    if isinstance(value, dict):
        return {_plain(str(k), keys): _plain(part, (*keys, str(k))) for k, part in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(part, (*keys, str(place))) for place, part in enumerate(value)]
    where = ".".join(keys) + ": " if keys else ""
    if isinstance(value, bytes | set) or (isinstance(value, float) and not math.isfinite(value)):
        raise ValueError(f"{where}write text or a finite number, not {value!r}")
    if isinstance(value, str) and re.search("[\0\ud800-\udfff]", value):
        raise ValueError(f"{where}{value!a} holds an escape that is not a character; remove it")
    return value


def parse(content: bytes | str, source: object, settings_at: list[str] | None = None) -> Any:
    """`settings_at` says that it holds experiment settings, and gives the keys that lead to it."""
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _AsWritten
    try:
        _check_limits(YAML(typ="safe", pure=True).parse(content))
        if (tree := yaml.compose(content)) is None:
            return None
        document = _plain(yaml.constructor.construct_document(tree))
    except MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}" if error.problem_mark else "YAML"
        problem = " ".join(filter(None, (error.context, error.problem)))
        fix = "indent with spaces, and put text that holds ': ' or brackets in quotes"
        if isinstance(error, DuplicateKeyError):
            problem, fix = error.problem.partition(" with value")[0], "keep one of the two"
        elif "single document" in problem or "`" in problem:
            fix = "keep only the YAML of one experiment in the file"
        raise InputError(f"{source}: {line}: {problem}; {fix}") from None
    except ReaderError as error:
        raise InputError(
            f"{source}: byte {error.position} is not text in UTF-8; save the file as UTF-8"
        ) from None
    except (YAMLError, ValueError, TypeError) as error:
        raise InputError(f"{source}: {error}") from None
    if settings_at is not None:
        refuse_secrets(document, source, settings_at)
        check_values(tree, source, settings_at)
    return document


def read_document(path: Path, settings_at: list[str] | None = None) -> Any:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; name a YAML file") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"{path}: the limit is {MAX_BYTES // 1024} KiB; move data under `inputs:`")
    return parse(content, path, settings_at)


def read_mapping(path: Path, settings_at: list[str] | None = None) -> dict[str, Any]:
    document = read_document(path, settings_at)
    if not isinstance(document, dict | None):
        raise InputError(f"{path}: write keys with values, as in `seeds: 10`")
    return document or {}


def yaml_text(document: Any, width: int | None = None) -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.width = width
    yaml.dump(document, text)
    return text.getvalue()
