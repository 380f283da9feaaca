"""What a run depends on, and the key under which it is stored."""

import hashlib
import importlib.metadata
import platform
import sys
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from rlrepro.experiments.agent_settings import LearnerSettings
from rlrepro.experiments.command_settings import CommandSettings
from rlrepro.experiments.plan import Arm, Plan, RunId
from rlrepro.experiments.revisions import folder_at
from rlrepro.experiments.settings import Settings
from rlrepro.experiments.sources import Source
from rlrepro.files import value_digest
from rlrepro.store import certificate
from rlrepro.store.defaults import changed_settings
from rlrepro.training import behaviour
from rlrepro.training.engines.table import ENGINES
from rlrepro.training.simulators import catalogue


@dataclass(frozen=True)
class Job:
    """One run. Arms and tasks that differ only in how they are tested share a key."""

    id: RunId
    settings: Settings
    key: str
    depends_on: dict[str, Any]  # all that the key covers, but for the settings and the seed
    sources: tuple[Source, ...]
    source: "Job | None" = None  # the run that it starts from

    @property
    def root(self) -> Path:
        """The project's folder, in which the run reads."""
        return folder_at(self.settings.revision)


def behaviour_versions(settings: Settings) -> dict[str, int]:
    if isinstance(settings.agent, CommandSettings):
        return {"command": behaviour.COMMAND}
    versions = {"loop": behaviour.LOOP}
    if isinstance(settings.agent, LearnerSettings):
        versions[settings.agent.engine] = ENGINES[settings.agent.engine].behaviour
    if settings.uses_compiled_simulator:
        versions["simulators"] = catalogue.BEHAVIOUR
    return versions


def dependencies(arm: Arm, as_certified: bool = False) -> dict[str, Any]:
    depends_on: dict[str, Any] = {
        "sources": {name: source.digest for name, source in arm.sources.items()},
        "libraries": arm.libraries,
        "behaviour": behaviour_versions(arm.settings) | arm.behaviour,
    }
    if len(terms := list(arm.settings.reward.terms)) > 1:
        depends_on["order of reward terms"] = terms  # they are summed in it
    if arm.trainer_libraries:
        depends_on["libraries of the command"] = arm.trainer_libraries
    if arm.start:
        depends_on["init_from"] = value_digest(training_inputs(arm.start.arm, as_certified))[:16]
    return depends_on if as_certified else depends_on | certificate.mark("training")


def training_inputs(arm: Arm, as_certified: bool = False) -> dict[str, Any]:
    """All that an arm's runs depend on, but for the seed."""
    return {"settings": changed_settings(arm.settings), **dependencies(arm, as_certified)}


def testing_inputs(arm: Arm) -> dict[str, Any]:
    """All that the scores of an arm's finished runs depend on."""
    return {
        "settings": changed_settings(arm.settings, of_training=False),
        "sources": {name: source.digest for name, source in arm.test_sources.items()},
        "libraries": arm.test_libraries,
        "behaviour": {"scoring": behaviour.SCORING} | arm.test_behaviour,
        **certificate.mark("testing"),
    }


def key_of(digest: str, seed: int) -> str:
    return hashlib.sha256(f"{digest} {seed}".encode()).hexdigest()[:24]


def jobs_of_arm(arm: Arm, seeds: tuple[int, ...], as_certified: bool = False) -> list[Job]:
    shared = dependencies(arm, as_certified)
    digest = value_digest({"settings": changed_settings(arm.settings), **shared})
    sources = tuple(arm.sources.values())
    jobs = [
        Job(RunId(arm.name, arm.task, seed), arm.settings, key_of(digest, seed), shared, sources)
        for seed in seeds
    ]
    if arm.start is None:
        return jobs
    starts = jobs_of_arm(arm.start.arm, seeds, as_certified)
    return [replace(job, source=start) for job, start in zip(jobs, starts, strict=True)]


def jobs_of(plan: Plan, as_certified: bool = False) -> list[Job]:
    """Every run that the plan may ask for. With sequential seeds it needs only some of them."""
    seeds = plan.experiment.seed_list
    return [job for arm in plan.every_arm() for job in jobs_of_arm(arm, seeds, as_certified)]


def platform_name() -> str:
    return f"{sys.platform}-{platform.machine().lower()}"


@cache
def build() -> dict[str, str]:
    """What keeps runs apart in the store, yet stays out of outputs, which must match everywhere."""
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    torch = importlib.metadata.version("torch")
    return {"platform": platform_name(), "python": python, "torch": torch}
