"""Results that a revision holds, and how the code behind several results differs."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rlrepro.errors import InputError
from rlrepro.experiments.revisions import commit_of, folder_at
from rlrepro.files import Json
from rlrepro.formatting import listing
from rlrepro.results.description import read_description, recorded_arms
from rlrepro.results.loading import Results
from rlrepro.training.reads import lists


def as_path(argument: str) -> str:
    """`REV` or `REV:PATH`, perhaps after `ARM=`, as `ARM=FOLDER`. Anything else stays as it is."""
    arm, _, rest = argument.rpartition("=")
    revision, _, path = rest.partition(":")
    if any(map(os.path.exists, (argument, rest, argument.partition("=")[2]))):
        return argument
    try:
        root = folder_at(commit_of(revision))
    except InputError as error:
        if "shallow" in str(error) or "several" in str(error):
            raise InputError(f"there is no file or folder {argument}, and {error}") from None
        return argument
    wanted = Path("results", Path(path).stem) if path.endswith((".yaml", ".yml")) else Path(path)
    found = sorted((root / (wanted if path else "results")).glob("**/experiment.json"))
    if not found:
        raise InputError(
            f"{rest} holds no committed results; commit results/, or use `rlrepro check`, "
            "which trains what it needs"
        )
    if len(found) > 1:
        choices = [f"{revision}:{file.parent.relative_to(root).as_posix()}" for file in found]
        raise InputError(f"{rest} holds several experiments; name one, as in {listing(choices, 3)}")
    return f"{arm or revision}={found[0].parent}"


def _code(entry: Json) -> dict[str, str]:
    reads = {name: str(then) for _, name, then in lists.entries(entry.get("reads", {}))}
    return reads | entry["sources"] | entry.get("libraries", {})


def with_code(parts: Sequence[tuple[str, str, Results]]) -> list[tuple[str, str, Results]]:
    """Files and libraries that differ between the experiments join the settings, under `code`."""
    codes = []
    for _, _, results in parts:  # a task is known by its settings, since `--where` drops its name
        entries = recorded_arms(read_description(results.folder)).items()
        codes.append({a: _code(e) for (a, _), e in entries if e["settings"] == results.settings[a]})
    versions: dict[tuple[str, str], set[str]] = {}
    for (_, task, _), by_arm in zip(parts, codes, strict=True):
        for name, version in (pair for code in by_arm.values() for pair in code.items()):
            versions.setdefault((task, name), set()).add(version)
    described = []
    for (prefix, task, results), by_arm in zip(parts, codes, strict=True):
        settings = dict(results.settings)
        for arm, code in by_arm.items():
            if own := {name: v for name, v in code.items() if len(versions[task, name]) > 1}:
                settings[arm] = settings[arm] | {"code": own}
        described.append((prefix, task, replace(results, settings=settings)))
    return described
