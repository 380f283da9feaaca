"""The project as it was at a commit, in a folder of its own, and processes that run its code.

git only reads the repository here. What needs an index gets a temporary one.
"""

import logging
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock

from rlrepro.errors import InputError
from rlrepro.experiments.documents import read_mapping
from rlrepro.experiments.plan import state_folder
from rlrepro.files import read_json, read_json_object, write_json
from rlrepro.processes import Child

log = logging.getLogger(__name__)
HARNESS = Path(__file__).resolve().parents[1]
FOLDER = "revisions"  # in the state folder, and in an export, which has no repository
KEPT_FOR = 7 * 86_400  # seconds after its last use, so that `gc` spares one that is still at work
_OUTPUTS = ("plans", "runs", "results", "reports", "receipts", "dvc.lock", "dvc_plots")


def _git(*arguments: str, folder: Path | None = None, index: Path | None = None) -> str:
    """Under `dvc exp run --temp`, only the original checkout has the branches."""
    if shutil.which("git") is None:
        raise InputError("git is not installed, and revisions need it")
    done = subprocess.run(
        ["git", "-c", "core.splitIndex=false", *arguments],
        cwd=folder or os.environ.get("DVC_ROOT"),
        env=os.environ | ({"GIT_INDEX_FILE": str(index)} if index else {}),
        capture_output=True,
    )
    if done.returncode:
        raise InputError(f"git: {os.fsdecode(done.stderr).strip().removeprefix('fatal: ')}")
    return os.fsdecode(done.stdout).rstrip("\n")


def _names(output: str) -> list[str]:
    return output.split("\0")[:-1]


def commit_of(name: str) -> str:
    """Of a commit, a branch, a tag or a DVC experiment."""
    if name.isalnum() and Path(FOLDER, name).is_dir() and len(name) >= 40:
        return name
    is_shallow = _git("rev-parse", "--is-shallow-repository") == "true"
    try:
        found = _git("rev-parse", "--verify", "--quiet", "--end-of-options", name)
        return _git("rev-parse", "--verify", "--quiet", f"{found}^{{commit}}")
    except InputError:
        refs = _git("for-each-ref", "--format=%(objectname) %(refname)", "refs/exps").splitlines()
    # DVC keeps an experiment at refs/exps/AB/REST_OF_ITS_BASELINE/NAME.
    commits = sorted({ref.split()[0] for ref in refs if ref.split("/", 4)[4:] == [name]})
    if len(commits) == 1:
        return commits[0]
    if commits:
        choices = " or ".join(commit[:10] for commit in commits)
        raise InputError(f"several DVC experiments are called {name}; write {choices}")
    if is_shallow:
        raise InputError(
            f"{name} is not in this clone, which is shallow; run `git fetch --unshallow`, or give "
            "actions/checkout `fetch-depth: 0`"
        )
    raise InputError(f"unknown revision {name!r}; name a commit, branch, tag or DVC experiment")


@contextmanager
def _index_of(commit: str, repository: Path | None = None) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        index = Path(scratch, "index")
        _git("read-tree", "--no-sparse-checkout", commit, folder=repository, index=index)
        yield index


def files_changed_since(commit: str) -> list[str]:
    """From the working folder, with those that are not added yet, and without outputs."""
    here = Path()
    with _index_of(commit, here) as index:
        _git("update-index", "-q", "--refresh", folder=here, index=index)
        edited = _git("diff-files", "-z", "--name-only", folder=here, index=index)
        options = ("-z", "--others", "--exclude-standard", "--full-name", ":/")
        added = _git("ls-files", *options, folder=here, index=index)
    top = Path(_git("rev-parse", "--show-toplevel", folder=here))
    paths = (Path(os.path.relpath(top / name)) for name in _names(edited + added))
    return sorted(
        path.as_posix()
        for path in paths
        if path.parts[0] not in (*_OUTPUTS, ".rlrepro") and "__pycache__" not in path.parts
    )


@dataclass(frozen=True)
class Checkout:
    commit: str
    folder: Path  # what the working folder was
    top: Path  # what the whole repository was
    originals: tuple[Path, ...]  # where that repository is now
    borrowed: tuple[Path, ...] = ()  # links to what git ignores, such as data

    def moved(self, entry: str) -> str:
        """An entry of the import path, as it was. Libraries and rlrepro stay as installed."""
        path = Path(entry).resolve()
        top = next(filter(path.is_relative_to, self.originals), None)
        python = Path(sys.prefix).resolve()
        is_library = top in python.parents and path.is_relative_to(python)
        if top is None or is_library or path == HARNESS.parent:
            return entry
        return str(self.top / path.relative_to(top))

    def child(
        self,
        factory: str,
        *args: Any,
        environ: Mapping[str, str | None] | None = None,
        preload: Sequence[str] = (),
    ) -> Child:
        """A process that finds the project's modules and files as they were."""
        entries = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
        moved = {"PYTHONPATH": os.pathsep.join(map(self.moved, entries)) or None}
        path = [str(self.folder), *map(self.moved, sys.path)]
        environ = {**(environ or {}), **moved}
        return Child(factory, *args, environ=environ, cwd=self.folder, path=path, preload=preload)


def checkout(commit: str) -> Checkout:
    return _checkout(commit, Path.cwd().resolve(), state_folder(Path()))


def folder_at(commit: str | None) -> Path:
    """The working folder, or what it was."""
    return checkout(commit).folder if commit else Path()


@cache
def _checkout(commit: str, here: Path, home: Path) -> Checkout:
    if (packed := here / FOLDER / commit).is_dir():
        return Checkout(commit, packed, packed, (here,))
    top = Path(_git("rev-parse", "--show-toplevel")).resolve()
    within, place = Path(_git("rev-parse", "--show-prefix")), home / FOLDER / commit
    place.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(place.with_suffix(".lock")):
        if not place.is_dir():
            shutil.rmtree(partial := place.with_suffix(".partial"), ignore_errors=True)
            _extract(top, commit, partial)
            (partial / within).mkdir(parents=True, exist_ok=True)
            partial.rename(place)
        borrowed = _supply_data(top, place, within)
    own_top = here.parents[len(within.parts) - 1] if within.parts else here
    return Checkout(commit, place / within, place, (own_top, top), borrowed)


def remove_unused(home: Path) -> None:
    """git can make them again."""
    for note in (home / FOLDER).glob("[!.]*.json"):
        with FileLock(note.with_suffix(".lock")):
            if note.with_suffix("").is_dir() and time.time() - note.stat().st_mtime > KEPT_FOR:
                # Under another name first, since a part of it must never pass for the whole.
                shutil.rmtree(note.with_suffix("").rename(note.with_suffix(".partial")))
                note.unlink()
    for partial in (home / FOLDER).glob("*.partial"):  # left by a kill, unless it is being filled
        with FileLock(partial.with_suffix(".lock")):
            shutil.rmtree(partial, ignore_errors=True)


def _extract(repository: Path, commit: str, target: Path) -> None:
    with _index_of(commit, repository) as index:
        prefix = f"--prefix={target.as_posix()}/"
        _git("checkout-index", "--all", prefix, folder=repository, index=index)
        entries = _names(_git("ls-files", "-z", "--stage", folder=repository, index=index))
    for entry in (entry for entry in entries if entry.startswith("160000")):  # submodules
        if (repository / (name := entry.partition("\t")[2]) / ".git").exists():
            _extract(repository / name, entry.split()[1], target / name)


def _supply_data(top: Path, place: Path, within: Path) -> tuple[Path, ...]:
    """Link what git ignores. What DVC held in another version comes from its cache instead."""
    note = place.with_suffix(".json")
    tracked = _names(_git("ls-tree", "-rz", "--name-only", "--full-tree", place.name))
    records = [name for name in tracked if name.endswith((".dvc", "dvc.lock"))]
    then, now = (_held_by_dvc(root, records, within) for root in (place, top))
    other = {path: digest for path, digest in then.items() if now.get(path) != digest}
    options = ("-z", "--others", "--ignored", "--exclude-standard", "--directory")
    ignored = map(Path, _names(_git("ls-files", *options, folder=top)))
    before = set(map(Path, read_json_object(note).get("links", ())))

    def linkable(path: Path) -> Iterator[Path]:
        is_clutter = any(part.startswith((".", "__pycache__")) for part in path.parts)
        if is_clutter or path in other or path.is_relative_to(within / "results"):
            return
        if any(path in held.parents for held in other):
            for inner in (top / path).iterdir():
                yield from linkable(path / inner.name)
        elif path in before or not os.path.lexists(place / path):
            yield path

    found = {link for path in ignored for link in linkable(path)}
    links = {link for link in found if found.isdisjoint(link.parents)}
    write_json(note, {"format": 1, "links": sorted(link.as_posix() for link in before | links)})
    for link in before - links:
        if (place / link).is_symlink():
            (place / link).unlink()
    for link in (link for link in links if not os.path.lexists(place / link)):
        (place / link).parent.mkdir(parents=True, exist_ok=True)
        (place / link).symlink_to(top / link)
    for path, digest in other.items():
        if not (place / path).exists():
            _copy_from_cache(top / within, digest, place / path, place.name)
    return tuple(place / link for link in sorted(links) if (place / link).is_symlink())


def _held_by_dvc(top: Path, records: list[str], within: Path) -> dict[Path, str]:
    """Digests of the data that `.dvc` files and locks record, apart from rlrepro's outputs."""
    held = {}
    for record in (Path(name) for name in records if (top / name).is_file()):
        content = read_mapping(top / record)
        for stage in (content, *content.get("stages", {}).values()):
            for out in stage.get("outs", ()):
                path = Path(os.path.normpath(record.parent / out["path"]))
                is_ours = any(path.is_relative_to(within / name) for name in _OUTPUTS)
                if "md5" in out and not (is_ours or path.anchor or ".." in path.parts):
                    held[path] = out["md5"]
    return held


def _copy_from_cache(project: Path, digest: str, target: Path, commit: str) -> None:
    """Never from a remote. Data that is missing stays absent, and fails the runs that need it."""
    from dvc.repo import Repo

    with Repo(str(project)) as repo:
        cached = repo.cache.local.oid_to_path
    files = {Path(): Path(cached(digest))}
    if digest.endswith(".dir") and files[Path()].is_file():
        files = {Path(e["relpath"]): Path(cached(e["md5"])) for e in read_json(files[Path()])}
    if not all(map(Path.is_file, files.values())):
        log.warning("DVC's cache lacks %s of %.10s; run `dvc fetch -A`.", target.name, commit)
        return
    partial = target.with_name(f".{target.name}.partial")
    for name, file in files.items():
        (partial / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, partial / name)
    partial.rename(target)
