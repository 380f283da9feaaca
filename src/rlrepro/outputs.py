"""Replacing a stage's outputs: all together or not at all, and never a file of the user's.

A stage writes into a hidden folder beside its outputs. One rename marks that folder as ready, and
its files are then moved into place. After a kill, the next command discards a folder that was not
ready and finishes moving one that was.
"""

import filecmp
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rlrepro.errors import InputError
from rlrepro.files import read_json, stays_inside, write_json


def _hidden(folder: Path, label: str, state: str) -> Path:
    return folder / f".rlrepro-{label}.{state}"


def refuse_foreign(folder: Path, wanted: Iterable[str], owned: Iterable[str]) -> None:
    """Raise if writing the `wanted` files would replace anything but the `owned` ones."""
    ours, blocking = set(owned), set()
    for name in wanted:
        if os.path.lexists(folder / name) and (name not in ours or (folder / name).is_dir()):
            blocking.add(folder / name)
        blocking |= {parent for parent in (folder / name).parents if parent.is_file()}
    if blocking:
        shown = ", ".join(map(str, sorted(blocking)[:5]))
        more = f" and {len(blocking) - 5} more" if len(blocking) > 5 else ""
        raise InputError(
            f"rlrepro has no record of writing {shown}{more}, and so will not replace it; "
            "move it away, or give --out another folder"
        )


def recover(folder: Path, label: str) -> None:
    """Finish or discard what a killed `replacing` left. The caller must hold the folder's lock."""
    ready = _hidden(folder, label, "ready")
    if (ready / "stale.json").is_file():
        for file in sorted(file for file in (ready / "new").rglob("*") if file.is_file()):
            target = folder / file.relative_to(ready / "new")
            target.parent.mkdir(parents=True, exist_ok=True)
            file.replace(target)
        for name in read_json(ready / "stale.json"):
            (folder / name).unlink(missing_ok=True)
            with suppress(OSError):  # as far up as the folders are empty and not written anew
                for parent in Path(name).parents[:-1]:
                    if not (ready / "new" / parent).is_dir():
                        (folder / parent).rmdir()
    for leftover in (ready, _hidden(folder, label, "partial")):
        if leftover.exists():
            shutil.rmtree(leftover)


@contextmanager
def replacing(folder: Path, label: str, owned: Iterable[str]) -> Iterator[Path]:
    """Give an empty folder, whose files take the place of the `owned` ones when the block ends.

    `owned` names, from `folder`, what the stage's own record shows that it wrote before. Any other
    file is left alone, or refused if it is in the way. `label` tells apart the stages that share
    a folder.
    """
    recover(folder, label)
    ours = set(filter(stays_inside, owned))
    partial = _hidden(folder, label, "partial")
    new = partial / "new"
    try:
        new.mkdir(parents=True)
        yield new
        made = {path.relative_to(new).as_posix(): path for path in new.rglob("*")}
        files = {name for name, path in made.items() if path.is_file()}
        unchanged = {
            name
            for name in files - ours
            if (folder / name).is_file() and filecmp.cmp(made[name], folder / name, shallow=False)
        }
        refuse_foreign(folder, files, ours | unchanged)
        for name in made.keys() - files:
            (folder / name).mkdir(parents=True, exist_ok=True)
        stale = sorted(name for name in ours - files if (folder / name).is_file())
        write_json(partial / "stale.json", stale)
        partial.rename(_hidden(folder, label, "ready"))
    finally:
        try:
            recover(folder, label)
        except BaseException:  # Ctrl-C or SIGTERM must not stop the moves half-way
            recover(folder, label)
            raise
