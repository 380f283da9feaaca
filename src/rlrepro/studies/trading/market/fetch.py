"""Get public bars from a pinned commit, and check that they are the expected ones."""

import logging
import os
import subprocess
from pathlib import Path

from rlrepro import InputError, RunError
from rlrepro.studies.trading.settings import Fetch
from rlrepro.toolkit.files import file_digest, value_digest

log = logging.getLogger(__name__)

LOCAL_COPY = "RLREPRO_TRADING_BARS"


def folder_digest(folder: Path) -> str:
    files = folder.rglob("*.parquet")
    return value_digest({file.relative_to(folder).as_posix(): file_digest(file) for file in files})


def fetch(source: Fetch, scratch: Path) -> Path:
    """The folder of checked files, from the local copy if one is named, or else from a checkout."""
    if copy := os.environ.get(LOCAL_COPY):
        folder = Path(copy)
        if not folder.is_dir():
            raise InputError(f"{LOCAL_COPY} names {copy}, which is not a folder")
        if (instrument := folder / Path(source.folder).name).is_dir():
            folder = instrument
    else:
        _check_out(source, scratch)
        folder = scratch / source.folder
    if (digest := folder_digest(folder)) != source.digest:
        raise InputError(
            f"the Parquet files in {copy or source.repository} have the digest {digest}, not the "
            f"pinned {source.digest}; use {source.folder} of commit {source.commit}, or name "
            "other bars under `file`"
        )
    return folder


def _check_out(source: Fetch, scratch: Path) -> None:
    """A sparse checkout of one commit, which downloads no other folder."""
    log.info("Fetching %s from %s", source.folder, source.repository)
    # DVC and git hooks set variables that would point these commands at the project's repository.
    ours = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    environment = {key: value for key, value in os.environ.items() if key not in ours}
    for arguments in (
        ["init"],
        ["remote", "add", "--", "origin", source.repository],
        ["sparse-checkout", "set", "--", source.folder],
        ["fetch", "--depth=1", "--filter=blob:none", "origin", source.commit],
        ["checkout", source.commit],
    ):
        try:
            subprocess.run(
                ["git", "-C", str(scratch), *arguments],
                check=True,
                capture_output=True,
                text=True,
                env=environment | {"GIT_TERMINAL_PROMPT": "0"},
            )
        except (OSError, subprocess.CalledProcessError) as error:
            reason = str(getattr(error, "stderr", error)).strip()
            raise RunError(
                f"cannot fetch {source.repository} with git: {reason}\n"
                f"Set {LOCAL_COPY} to a local copy of its {source.folder} folder."
            ) from error
