"""From files of logs to runs: which files make a run, and which runs an arm and a task."""

import re
from pathlib import Path

from rlrepro.errors import InputError
from rlrepro.formatting import listing
from rlrepro.results.readers.foreign_runs import ForeignRun
from rlrepro.results.readers.logs import LATEST, Log, score, was_learning
from rlrepro.results.readers.run_names import distinct_names, environment_in, split_name

# Folders that tools make inside a run's own.
_INSIDE_A_RUN = re.compile(r"tb|tensorboard|tb_?logs?|eval|evaluations?|monitors?|train", re.I)


def run_of(file: Path) -> Path:
    """Its folder, since `0.monitor.csv` and `1.monitor.csv` are environments of one run.

    A file with a name of its own, such as `ppo_seed1.monitor.csv`, is a run of its own.
    """
    folder = file.resolve().parent
    standard = r"[._-]?(monitor|evaluations|progress)?\.(csv|tsv|txt|npz)$|events\.out\.tfevents.*"
    own = re.sub(standard, "", file.name, flags=re.I)
    if not re.fullmatch(r"(env|rank)?[-_]?\d*", own):
        return folder / own
    if "tfevents" in file.name:  # Stable-Baselines3 puts them in tb/PPO_1, below the run's files
        for above in folder.parents[:2]:
            if any(above.glob("*monitor.csv")) or (above / "evaluations.npz").is_file():
                return above
    return folder.parent if _INSIDE_A_RUN.fullmatch(folder.name) else folder


def logged_runs(
    logs: dict[tuple[Path, str | None], Log], last: int | None, suite: bool
) -> list[ForeignRun]:
    """`logs` are by run, and by the arm that the user has named for it, if any."""
    if last is None:
        last = LATEST if any(map(was_learning, logs.values())) else 0
    environments = {run: _environment(run, log) for (run, _), log in logs.items()}
    places = {run: run.parent / split_name(run.name)[0] for run, _ in logs}
    bare = {run: _without(places[run], environments[run]) for run in places}
    # Environments are tasks where an arm has several. Otherwise they only describe the arms.
    pairs = {(arm or bare[run], environments[run]) for run, arm in logs if environments[run]}
    if suite := bool(pairs) and (suite or len(pairs) > len(dict(pairs))):
        places = bare
    names = distinct_names(list(dict.fromkeys(places[run] for run, arm in logs if arm is None)))
    runs = []
    for (run, arm), log in logs.items():
        if (scored := score(log, last)) is None:
            raise InputError(
                f"{run} holds no episode, evaluation or known scalar of returns; its scalars are "
                f"{listing(list(log.scalars), limit=30) or 'none'}. Choose one with "
                "--column NAME=score"
            )
        environment, tables = environments[run], scored[2]
        steps = max((rows["step"].max() for rows in tables.values() if "step" in rows), default=0)
        task = (environment or "") if suite else ""
        name, seed = arm or names[places[run]], split_name(run.name)[1]
        runs.append(ForeignRun(name, seed, run, *scored, task, environment, int(steps)))
    return runs


def _environment(run: Path, log: Log) -> str | None:
    if len(log.environments) > 1:
        raise InputError(
            f"{run} holds monitor files of {listing(sorted(log.environments))}, which cannot be "
            "one run; give each run a folder"
        )
    named = (environment_in(place.name) for place in (run, *run.parents[:2]))
    return next(filter(None, [*log.environments, *named]), None)


def _without(place: Path, environment: str | None) -> Path:
    """
    >>> _without(Path("runs/Hopper-v4__ppo"), "Hopper-v4").as_posix()
    'runs/ppo'
    """
    if not environment:
        return place
    pattern = rf"^{re.escape(environment)}[-_. ]*|[-_. ]*{re.escape(environment)}"
    return Path(*(re.sub(pattern, "", part) for part in place.parts))
