"""Runs that release 0.1.0 stored, whose keys hashed source bytes and every default."""

import hashlib
import importlib.metadata
import logging
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from packaging.utils import canonicalize_name

from rlrepro.experiments.imports import source_of
from rlrepro.experiments.plan import Arm, Plan
from rlrepro.experiments.sources import CLUTTER, Source, files_under
from rlrepro.files import file_digest, read_versioned, value_digest, write_atomically, write_json
from rlrepro.store import stored_runs
from rlrepro.store.defaults import first_release_settings
from rlrepro.store.keys import Job, key_of

log = logging.getLogger(__name__)
_LIBRARIES = ("box2d", "gymnasium", "llvmlite", "numba", "numpy", "stable_baselines3", "torch")
# That release's own code, as its keys covered it. It is version 1 of every behaviour.
_CODE = {
    "agents": "f3b7106f2964daf6",
    "environments": "713944ee630a427c",
    "training": "dac07e7ac1e2dfce",
    "evaluation/episodes.py": "86c3192c657508f8",
    "experiments/seeds.py": "2038396dd0c92f74",
}
# The studies' modules whose bytes have changed since, though not what they do: from the digest of
# their present code to that of their bytes then.
_STUDIES = {
    "b906dad5238d51a6": "e0fb034fef487b17",  # logos/env
    "f00a24d069cef7ab": "802c843c129e48f2",  # logos/env/environment.py
    "30513a89a0b71e97": "5e9818a3c4153c11",  # logos/baselines.py
    "488b451bcdce2fc3": "6afc8bede7f76d97",  # rocket/game
    "b6ad855985da3d5d": "d5eb5707d106a44a",  # trading/trader
    "1aee2fe141889765": "4b8370895398af88",  # trading/trader/env.py
}


def _bytes_digest(path: Path, pattern: str) -> str:
    if not path.is_dir():
        return file_digest(path)[:16]
    files = {file.relative_to(path): file for file in path.rglob(pattern) if file.is_file()}
    lines = sorted(
        f"{name.as_posix()} {file_digest(file)}"
        for name, file in files.items()
        if CLUTTER.isdisjoint(name.parts)
    )
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()[:16]


def module_digest(module: str, path: Path) -> str:
    if module.startswith("rlrepro.studies."):
        present = Source.read(path, frozenset(file.resolve() for file in files_under(path)))
        if present.digest in _STUDIES:
            return _STUDIES[present.digest]
    return _bytes_digest(path, "*.py")


def _named_modules(arm: Arm) -> dict[str, Path]:
    outside = (p for p in arm.import_paths if p.replace(":", ".").split(".")[0] not in _LIBRARIES)
    return {name: file for name, file in map(source_of, outside) if file.name and file.exists()}


def _versions(names: Sequence[str]) -> dict[str, str]:
    versions = {}
    for name in set(names) - {"rlrepro"}:
        with suppress(importlib.metadata.PackageNotFoundError):  # a project's own module
            versions[name] = importlib.metadata.version(name).partition("+")[0]
    return versions


def former_keys(plan: Plan, jobs: Sequence[Job]) -> dict[str, str]:
    """By each job's key, the key that release 0.1.0 gave the same run, if it behaved the same."""
    digest_of, of_module, experiment = cache(_bytes_digest), cache(module_digest), plan.experiment

    @cache
    def arm_digest(name: str, task: str) -> str:
        arm = plan.arm(name, task)
        modules = _named_modules(arm)
        sources = {module: of_module(module, file) for module, file in modules.items()}
        sources |= {path.as_posix(): digest_of(path, "*") for path in map(Path, experiment.inputs)}
        packages = [module.split(".")[0] for module in modules]
        libraries = _versions([*_LIBRARIES, *packages, *experiment.libraries])
        asked = {"settings": first_release_settings(arm.settings), "sources": sources}
        return value_digest(asked | {"libraries": libraries, "code": _CODE})

    return {
        job.key: key_of(arm_digest(job.id.arm, job.id.task), job.id.seed)
        for job in jobs
        if "uncertified source" not in job.depends_on
        and set(job.depends_on["behaviour"].values()) == {1}
    }


def present_key(home: Path, key: str) -> str:
    """The key under which the store has taken a run over, or else `key` itself."""
    file = home / "taken-over" / key
    return file.read_text(encoding="utf-8") if file.is_file() else key


def may_stand_for(home: Path, former: str, job: Job) -> bool:
    """A former key missed imported modules, so once it is taken over it cannot follow an edit."""
    return present_key(home, former) in (former, job.key)


def _same_libraries(folder: Path, job: Job) -> bool:
    """Its key missed libraries such as MuJoCo, but its provenance lists them all."""
    file = folder / "provenance.json"
    wanted = job.depends_on["libraries"]
    return all(
        wanted.get(canonicalize_name(name or "")) in (None, str(version).partition("+")[0])
        for attempt in (read_versioned(file)["attempts"] if file.is_file() else ())
        for name, version in attempt["libraries"].items()
    )


def take_over(plan: Plan, home: Path, jobs: Sequence[Job]) -> None:
    """Move that release's runs of `jobs`, finished or not, to their present keys."""
    stored = stored_runs.folders_by_key(home)
    new = {job.key: job for job in jobs if not stored_runs.run_folder(home, job.key).exists()}
    taken = set()
    for key, former in former_keys(plan, list(new.values()) if stored else ()).items():
        for folder in stored.get(former, ()):
            job, target = new[key], folder.with_name(folder.name.replace(former, key))
            if may_stand_for(home, former, job) and _same_libraries(folder, job):
                with stored_runs.run_lock(folder), stored_runs.run_lock(target):
                    if folder.exists() and not target.exists():
                        write_atomically(home / "taken-over" / former, key)
                        _rewrite_record(folder, job)
                        folder.rename(target)
                        taken.add(key)
    if taken:
        log.info("%s: took over %d runs from rlrepro 0.1.0.", plan.name, len(taken))
        _warn_of_unchecked(plan, [new[key] for key in taken])


def _rewrite_record(folder: Path, job: Job) -> None:
    if record := stored_runs.record_in(folder):
        asked = ("format", "key", "seed", "settings", "depends_on", "files")
        summary = {name: value for name, value in record.items() if name not in asked}
        write_json(folder / "run.json", stored_runs.described(job, summary, record["files"]))


def _warn_of_unchecked(plan: Plan, jobs: Sequence[Job]) -> None:
    unchecked = set()
    for arm in (plan.arm(*place) for place in {job.id[:2] for job in jobs}):
        named = (*_named_modules(arm).values(), *map(Path, plan.experiment.inputs))
        covered = {path.resolve() for path in named}
        unchecked |= {
            name
            for name, source in arm.sources.items()
            if covered.isdisjoint((source.path.resolve(), *source.path.resolve().parents))
            and not name.startswith("rlrepro/")
        }
    if unchecked:
        log.warning(
            "That release kept no record of %s. If you have edited such a module since those runs "
            "were trained, run again with --fresh.",
            ", ".join(sorted(unchecked)),
        )
