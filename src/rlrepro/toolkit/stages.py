"""Stages of your own, before, between and after rlrepro's."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rlrepro.cli.map_runs import map_in_workers
from rlrepro.cli.run import run_stages
from rlrepro.experiments.arms import resolve_tasks
from rlrepro.experiments.reading import name_of, pipeline_folder, read_experiment
from rlrepro.experiments.seeds import Stream, derive
from rlrepro.experiments.settings import Settings

__all__ = ["Outline", "map_in_workers", "read_outline", "run_stages", "unseen_seed"]


@dataclass(frozen=True)
class Outline:
    """What an experiment file says, known without its environment or its data."""

    name: str
    params: Path  # its pipeline's params.yaml
    inputs: tuple[Path, ...]
    tasks: tuple[str, ...]  # empty unless it is a suite
    settings: tuple[Settings, ...]  # of each arm on each task
    seeds: tuple[int, ...]  # all that it may train


def read_outline(file: Path, overrides: Sequence[str] = ()) -> Outline:
    experiment = read_experiment(file, overrides)
    tasks = resolve_tasks(experiment, file)
    return Outline(
        name=name_of(file),
        params=pipeline_folder(file) / "params.yaml",
        inputs=tuple(map(Path, experiment.inputs)),
        tasks=tuple(filter(None, tasks)),
        settings=tuple(settings for arms in tasks.values() for settings in arms.values()),
        seeds=experiment.seed_list,
    )


def unseen_seed(run_seed: int, number: int, lane: int = 3) -> int:
    """The seed of a further test episode. No run is trained or validated on it.

    Lanes 0 to 2 are those of the experiment's own test episodes.

    >>> unseen_seed(0, 5) == unseen_seed(0, 5) != unseen_seed(0, 6)
    True
    """
    return derive(run_seed, Stream.TEST, lane, number)
