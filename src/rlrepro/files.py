"""Files that are either whole or absent, with the same bytes on every platform."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from rlrepro.errors import InputError

Json = dict[str, Any]


@contextmanager
def open_atomically(path: Path, durable: bool = True) -> Iterator[BinaryIO]:
    """A file that replaces `path` in one step, so that a kill or a full disk leaves the old one.

    A `durable` one outlasts a power cut too, for which the disk takes milliseconds.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            if durable:
                os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes | str, durable: bool = True) -> None:
    with open_atomically(path, durable) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def write_json(path: Path, value: Any) -> None:
    write_atomically(path, json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def read_json_object(path: Path) -> dict[str, Any]:
    """Empty if the file is absent or damaged, for callers that only look for evidence in it."""
    with suppress(OSError, json.JSONDecodeError, UnicodeDecodeError):
        return content if isinstance(content := read_json(path), dict) else {}
    return {}


def read_versioned(path: Path, latest: int = 1) -> dict[str, Any]:
    stored: dict[str, Any] = read_json(path)
    if stored["format"] > latest:
        raise InputError(f"{path} has format {stored['format']}; upgrade rlrepro to read it")
    return stored


def read_rows(path: Path) -> list[dict[str, Any]]:
    """The complete rows of a JSON Lines log, which a run may still be writing."""
    return [json.loads(line) for line in path.read_bytes().split(b"\n")[:-1]]


def stays_inside(name: str) -> bool:
    """A record's list of files may be damaged, and must not reach beyond its folder."""
    return not Path(name).anchor and ".." not in Path(name).parts


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def value_digest(value: Any) -> str:
    """A digest of JSON data that does not depend on the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
