"""Secrets stay in the environment: refuse one that is written down, and mask one that is printed.

What leaves the machine is chosen from lists elsewhere. This guards the free text within those.
"""

import os
import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from rlrepro.errors import InputError

MASK = "<secret>"
VARIABLE = "RLREPRO_SECRETS"  # tells a worker the declared names
_SHORTEST = 4  # characters; a shorter value turns up in any text
_ISSUED = re.compile(
    r"\b(?:gh[opsur]_[A-Za-z0-9]{20}|github_pat_\w{20}|glpat-[\w-]{20}|hf_[A-Za-z0-9]{20}"
    r"|sk-(?=[\w-]*\d)[\w-]{24}|xox[abeprs]-[\w-]{10}|A[KS]IA[A-Z0-9]{16}\b|AIza[\w-]{35}"
    r"|wandb_v1_\w{20}|pypi-AgE[\w-]{20}|eyJ[\w-]{10,}\.eyJ[\w-]{10}|Bearer [\w.~+/-]{16}"
    r"|hooks\.slack\.com/\w+/\w|discord(?:app)?\.com/api/webhooks/\d|webhook\.office\.com/\w)"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY"
    r"|://(?:[^\s/:@]*:[^\s/@{}$<]+|\w{20,})@"  # a password or a token before an address's host
)
_NAMED = re.compile(
    r"(?P<name>(?i:token|secret|passw(?:or)?d|passphrase|credentials?|webhook(?:[_-]?url)?"
    r"|(?:api|access|secret|private|auth|licen[cs]e)[_-]?key)|_(?:KEY|PASS|PAT|AUTH))"
    r"""["']?\]?[ \t]*[:=][ \t]*(?P<quote>["']?)(?P<value>[^\s"'`,;&]+)"""
)
_LEGIBLE = re.compile(r"[\t\n\r -~]{16,}")  # too long to arise often among numbers
_declared: set[str] = set()


def declare(names: Iterable[str]) -> None:
    """From now on this process and its workers mask the values of these variables."""
    _declared.update(names)


def _names() -> set[str]:
    return _declared | set(filter(None, os.environ.get(VARIABLE, "").split(",")))


def for_workers() -> dict[str, str]:
    return {VARIABLE: ",".join(sorted(_names()))}


def _is_credential(found: re.Match[str]) -> bool:
    """Settings such as `pad_token: <pad>`, `secret: 42` and `OBS_KEY: pixels` hold none."""
    name, value = found["name"].lower(), found["value"]
    if re.match(r"[<{\[($%*]|[~.]*/|[\w./-]+\.[a-z]{2,4}$|(?i:none|null|true|false)\b", value):
        return False  # a placeholder, a file's name or a switch
    if "passw" in name or "passphrase" in name:
        return len(value) >= _SHORTEST
    mixed = bool(re.search(r"\d", value) and re.search("[A-Za-z]", value))
    if name.startswith("_"):
        return mixed and len(value) >= 16
    return len(value) >= (8 if mixed else 16)


@cache
def _looks_secret(name: str, value: str) -> bool:
    found = _NAMED.search(f"{name}={value}")
    return bool(found and found.end("name") == len(name) and _is_credential(found))


def _values() -> list[str]:
    """Of the declared variables, and of any other whose name and value mark it as a secret."""
    declared = _names()
    found = {v.strip() for n, v in os.environ.items() if n in declared or _looks_secret(n, v)}
    return sorted((value for value in found if len(value) >= _SHORTEST), key=len, reverse=True)


def masked(text: str, others: Iterable[str] = ()) -> str:
    for value in (*others, *_values()):
        text = text.replace(value, MASK)
    return text


def mask_file(file: Path, others: Iterable[str] = ()) -> None:
    text = file.read_bytes().decode(errors="surrogateescape")
    if (clean := masked(text, others)) != text:
        file.write_bytes(clean.encode(errors="surrogateescape"))


def _written(text: str, quoted: bool = False) -> Iterator[int]:
    yield from (found.start() for found in _ISSUED.finditer(text))
    for found in _NAMED.finditer(text):
        if (found["quote"] or not quoted) and _is_credential(found):
            yield found.start()


def secrets_in(text: str, is_python: bool = False) -> Iterator[int]:
    """Where each one starts. A short value, such as a user's name, may be there by chance."""
    for value in (value for value in _values() if len(value) >= 8):
        yield from (found.start() for found in re.finditer(re.escape(value), text))
    if "\0" not in text:
        yield from _written(text, quoted=is_python)
        return
    for legible in _LEGIBLE.finditer(text):  # such as the files in a tar archive
        yield from (legible.start() + start for start in _written(legible[0]))


def _texts(value: Any, keys: list[str], name: str) -> Iterator[tuple[list[str], str, str]]:
    """Each text with its keys and its name, which in a command is the option before it."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _texts(inner, [*keys, key], key)
    elif isinstance(value, list):
        for before, inner in zip(["", *map(str, value)], value, strict=False):
            is_option = re.fullmatch(r"--?[\w-]+", before)
            yield from _texts(inner, keys, before if is_option else name)
    elif isinstance(value, str):
        yield keys, name, value


def _is_secret(name: str, text: str) -> bool:
    return any(True for form in (text, f"{name}={text}") for _ in secrets_in(form))


def holds_secret(settings: dict[str, Any]) -> bool:
    return any(_is_secret(name, text) for _, name, text in _texts(settings, [], ""))


def refuse_secrets(document: Any, source: object, under: Iterable[str] = ()) -> None:
    """Git, `dvc.lock` and the results copy settings. The message never repeats the value."""
    keys = list(under)
    for path, name, text in _texts(document, keys, keys[-1] if keys else ""):
        where = ": ".join(filter(None, (str(source), ".".join(path))))
        is_webhook = path[-2:] == ["tracking", "webhook"]
        if is_webhook or "secrets" in (path[:1] if path[:1] != ["defaults"] else path[1:2]):
            is_name = re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", text) and not _ISSUED.search(text)
            if is_name and path[-1] in ("secrets", "webhook"):
                continue
            what, example = (
                ("address", "webhook: MY_HOOK") if is_webhook else ("value", "secrets: [MY_TOKEN]")
            )
            raise InputError(
                f"{where}: write only the name of an environment variable, as in `{example}`, "
                f"and put the {what} into that variable; git and dvc.lock would copy it from here"
            )
        if _is_secret(name, text):
            variable = name if path[-2:-1] == ["variables"] else "MY_TOKEN"
            raise InputError(
                f"{where}: this holds a token or a password, which git, the results and W&B would "
                f"copy; remove it, put it into the environment variable {variable}, and write "
                f"`secrets: [{variable}]` at the top level. Runs read it from their environment"
            )
