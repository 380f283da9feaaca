"""A zip file that is whole or absent, and has the same bytes for the same content."""

import os
import shutil
import zipfile
from collections.abc import Mapping
from pathlib import Path

from rlrepro.errors import InputError
from rlrepro.files import open_atomically

Content = bytes | str | Path
MARK = b"rlrepro export, format 1"


def check_target(target: Path) -> None:
    """Only an earlier export is replaced."""
    if blocking := [parent for parent in target.parents if parent.is_file()]:
        raise InputError(f"--to: {blocking[0]} is a file, not a folder; name another place")
    if target.is_dir():
        raise InputError(f"--to: {target} is a folder; name a file, such as artifact.zip")
    if os.path.lexists(target) and not _is_an_export(target):
        raise InputError(f"--to: {target} is not an export, so it is not replaced; name a new file")


def _is_an_export(file: Path) -> bool:
    try:
        with zipfile.ZipFile(file) as archive:
            return archive.comment == MARK
    except (OSError, zipfile.BadZipFile):
        return False


def write_archive(target: Path, files: Mapping[str, Content]) -> None:
    with open_atomically(target) as file, zipfile.ZipFile(file, "w") as archive:
        archive.comment = MARK
        for name in sorted(files):
            _add(archive, name, files[name])


def _add(archive: zipfile.ZipFile, name: str, content: Content) -> None:
    entry = zipfile.ZipInfo(name)  # dated 1980, so that it tells neither when nor where
    entry.compress_type, entry.external_attr = zipfile.ZIP_DEFLATED, 0o100644 << 16
    if not isinstance(content, Path):
        archive.writestr(entry, content)
        return
    state = content.stat()
    entry.file_size = state.st_size
    entry.external_attr |= (state.st_mode & 0o111) << 16
    with content.open("rb") as source, archive.open(entry, "w") as copy:
        shutil.copyfileobj(source, copy)
