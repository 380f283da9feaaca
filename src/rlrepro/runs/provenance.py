"""Where, when and from what a run was trained. It stays in the store, out of stage outputs."""

import importlib.metadata
import os
import platform
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from rlrepro.files import read_versioned, write_json
from rlrepro.runs.keys import Job, build, code_digests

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


def origin() -> dict[str, Any]:
    """What all the runs of one command share."""
    commit, diff = git(Path(), "rev-parse", "HEAD"), git(Path(), "diff", "HEAD", "--", *_GENERATED)
    untracked = git(Path(), "ls-files", "--others", "--exclude-standard", "--", *_GENERATED)
    return {
        "code": code_digests(),
        "commit": commit and commit.strip(),
        "diff": diff and diff[:MAX_DIFF],
        "untracked": (untracked or "").splitlines()[:1000],
        "libraries": {d.name: d.version for d in importlib.metadata.distributions()},
    }


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def begin_attempt(folder: Path, job: Job, shared: dict[str, Any]) -> None:
    file = folder / "provenance.json"
    on_gpu = getattr(job.settings.agent, "device", None) == "cuda"
    attempt = {
        "started": _now(),
        "ended": None,
        "host": platform.node(),
        "cpu": _cpu(),
        "gpu": sys.modules["torch"].cuda.get_device_name() if on_gpu else None,
        "image": os.environ.get("RLREPRO_IMAGE"),
        "build": build(),
        "settings": job.settings.model_dump(mode="json"),
        **shared,
    }
    earlier = read_versioned(file)["attempts"] if file.exists() else []
    write_json(file, {"format": 1, "attempts": [*earlier, attempt]})


def end_attempt(folder: Path) -> None:
    record = read_versioned(folder / "provenance.json")
    record["attempts"][-1]["ended"] = _now()
    write_json(folder / "provenance.json", record)
