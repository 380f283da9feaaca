"""Where, when and from what a run was trained. It stays in the store, out of stage outputs."""

import importlib.metadata
import os
import platform
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path
from typing import Any

from rlrepro.files import read_versioned, value_digest, write_json
from rlrepro.store.certificate import source_digests
from rlrepro.store.keys import Job, build

MAX_DIFF = 200_000  # characters
_GENERATED = (":!results", ":!reports", ":!*dvc.lock")


def git(folder: Path, *arguments: str) -> str | None:
    """Git's output, or None without git, outside a repository, or where git has no answer."""
    if shutil.which("git") is None:
        return None
    done = subprocess.run(
        ["git", *arguments], cwd=folder, capture_output=True, encoding="utf-8", errors="replace"
    )
    return done.stdout if done.returncode == 0 else None


def _cpu() -> str:
    described = Path("/proc/cpuinfo")
    lines = described.read_text().splitlines() if described.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.processor())


def origin(commit: str | None = None) -> dict[str, Any]:
    """What all the runs of one command share, in the working folder or at a `commit`."""
    diff = untracked = None
    if commit is None:
        commit = git(Path(), "rev-parse", "HEAD")
        # Otherwise `git diff` would write to the index.
        diff = git(Path(), "-c", "diff.autoRefreshIndex=false", "diff", "HEAD", "--", *_GENERATED)
        untracked = git(Path(), "ls-files", "--others", "--exclude-standard", "--", *_GENERATED)
    # Of two installs, the first on the path is the one that is imported.
    installed = reversed(list(importlib.metadata.distributions()))
    return {
        "code": value_digest(source_digests())[:16],
        "commit": commit and commit.strip(),
        "diff": diff and diff[:MAX_DIFF],
        "untracked": (untracked or "").splitlines()[:1000],
        "libraries": dict(map(_name_and_version, installed)),
    }


def _name_and_version(library: importlib.metadata.Distribution) -> tuple[str, str]:
    about = library.metadata  # parsed anew at each use
    return about["Name"], about["Version"]


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def _cpu_seconds() -> float:
    return sum(os.times()[:4])  # this process's, and those of its children that have ended


@contextmanager
def attempt(folder: Path, job: Job, shared: dict[str, Any]) -> Iterator[None]:
    """Record a start or a resume. One that is killed has no `cpu_seconds`."""
    file = folder / "provenance.json"
    on_gpu = getattr(job.settings.agent, "device", None) == "cuda"
    entry = {
        "started": _now(),
        "ended": None,
        "host": platform.node(),
        "cpu": _cpu(),
        "gpu": import_module("torch").cuda.get_device_name() if on_gpu else None,
        "image": os.environ.get("RLREPRO_IMAGE"),
        "build": build(),
        "settings": job.settings.model_dump(mode="json"),
        **shared,
    }
    earlier = read_versioned(file)["attempts"] if file.exists() else []
    record, before = {"format": 1, "attempts": [*earlier, entry]}, _cpu_seconds()
    write_json(file, record)
    try:
        yield
        entry["ended"] = _now()
    finally:
        entry["cpu_seconds"] = round(_cpu_seconds() - before, 2)
        with suppress(OSError):  # a full disk has an error of its own on the way
            write_json(file, record)
