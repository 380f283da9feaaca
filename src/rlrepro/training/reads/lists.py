"""A list of reads, the present state of each entry, and the lists that results hold."""

import hashlib
import importlib.metadata
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path

from rlrepro.experiments.sources import code_digest, docstrings, files_under, stamp_of
from rlrepro.files import file_digest, read_json_object, value_digest
from rlrepro.training.reads.watcher import quick_state, variable

# By kind and name, a digest or a word for the state that was read. None is for what was absent.
Reads = dict[str, dict[str, str | None]]

_KINDS = {
    "files": "the file {}",
    "modules": "the module {}",
    "docstrings": "a docstring in {}",
    "folders": "the folder {}",  # with all that is in it
    "listings": "the list of files in {}",
    "paths": "{}",  # only whether it exists
    "variables": "the variable {}",
    "libraries": "the library {}",
}
UNCHECKED = "libraries elsewhere"  # in a place that only the machine that ran them knows


def state(
    kind: str, name: str, environ: Mapping[str, str] = os.environ, root: Path = Path()
) -> str | None:
    """Paths are from `root`."""
    if kind == "variables":
        return None if (value := variable(name, environ)) is None else _concealed(name, value)
    if kind == "libraries":
        return _version(name, root)
    seen = quick_state(kind, str(root), name)
    if seen is None or kind in ("paths", "listings"):
        return seen
    if kind == "folders":
        parts = {
            Path(name, file.relative_to(root / name)).as_posix(): state(
                "modules" if file.suffix == ".py" else "files", str(file)
            )
            for file in files_under(root / name)
        }
        return value_digest(parts)[:16] if parts else None  # git keeps no empty folder
    if seen == "folder":
        return seen
    return _digest(kind, (root / name).absolute(), seen, (root / name).stat().st_ctime_ns)


def stamp(kind: str, name: str) -> str | None:
    """It changes whenever the state does, and is quick to take."""
    return stamp_of(Path(name)) if kind == "folders" else quick_state(kind, ".", name)


@cache
def _digest(kind: str, file: Path, *_stamp: object) -> str:
    if kind == "docstrings":
        return value_digest(docstrings(file))[:16]
    return (code_digest if kind == "modules" else file_digest)(file)[:16]


@cache
def _concealed(name: str, value: str) -> str:
    """The list is committed, so trying out guesses at a value must be slow."""
    return hashlib.scrypt(os.fsencode(value), salt=os.fsencode(name), n=2**14, r=8, p=1).hex()[:12]


def _version(name: str, root: Path) -> str | None:
    """Of `gymnasium` as this Python finds it, or of `vendor/gymnasium` in that folder."""
    folder, _, library = name.rpartition("/")
    path = [str(root / folder)] if folder else sys.path
    found = next(iter(importlib.metadata.distributions(name=library, path=path)), None)
    return found.version.partition("+")[0] if found else None


def entries(reads: Reads) -> Iterator[tuple[str, str, str | None]]:
    return ((kind, name, then) for kind, named in reads.items() for name, then in named.items())


def listed(found: Iterable[tuple[str, str, str | None]]) -> Reads:
    """In one order, however they were read."""
    reads: Reads = {}
    for kind, name, then in sorted(found, key=lambda entry: entry[:2]):
        reads.setdefault(kind, {})[name] = then
    return reads


def united(lists: Iterable[Reads]) -> Reads:
    return listed(entry for reads in lists for entry in entries(reads))


def changed(reads: Reads, root: Path = Path()) -> Iterator[tuple[str, str, str | None, str | None]]:
    """The kind, the name, the recorded state and the present one, wherever those two differ."""
    for kind, name, then in entries(reads):
        if kind != UNCHECKED and (now := state(kind, name, root=root)) != then:
            yield kind, name, then, now


def in_words(kind: str, name: str, then: str | None, now: str | None) -> str:
    """
    >>> in_words("variables", "REWARD", None, "5d41402abc4b")
    'the variable REWARD is new'
    """
    what = "is new" if then is None else "is gone" if now is None else "differs"
    if kind == "libraries" and then and now:
        what = f"was {then}, and is {now}"
    return f"{_KINDS[kind].format(name)} {what}"


def differences(reads: Reads, root: Path = Path()) -> list[str]:
    return [in_words(*change) for change in changed(reads, root)]


def libraries_that_ran(reads: Reads) -> dict[str, str]:
    versions = reads.get("libraries", {}) | reads.get(UNCHECKED, {})
    return {name.rpartition("/")[2]: version for name, version in versions.items() if version}


def recorded_reads(results: Path, commit: str | None = None) -> Reads:
    """What the runs behind a folder of results read in the working folder, or at a `commit`."""
    about = read_json_object(results / "experiment.json")
    tasks = (about.get("tasks") or {"": about}).values()
    arms = (arm for task in tasks for arm in task.get("arms", {}).values())
    return united(
        a.get("reads", {}) for a in arms if a.get("settings", {}).get("revision") == commit
    )


def recorded_files(results: Path, commit: str | None = None, root: Path = Path()) -> list[Path]:
    """The files that those runs need in order to read the same again, as far as they exist."""
    files: set[Path] = set()
    for kind, name, then in entries(recorded_reads(results, commit)):
        if kind == "listings" and then and (root / name).is_dir():
            files.update(file for file in (root / name).iterdir() if file.is_file() and name != ".")
        elif kind == "folders" or (kind in ("files", "modules", "paths") and then != "folder"):
            files.update(files_under(root / name) if then else ())
    return sorted(files)
