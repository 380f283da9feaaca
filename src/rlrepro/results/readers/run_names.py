"""The arm, seed and environment that tools and people write into the names of their runs."""

import re
from pathlib import Path

from rlrepro.results.readers.headings import is_measurement, key

_ALGORITHM = r"(?:[a-z]*ppo|a2c|[a-z]*dqn|sac|td3|ddpg|trpo|tqc|ars|crossq)"
_DATE = r"\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d"
# A name that is one seed of an arm. `batch_64` and `batch_128` must not match.
_SEEDED = [
    re.compile(pattern, re.I)
    for pattern in (
        r"(?P<arm>.+__.+)__(?P<seed>\d+)__\d+",  # CleanRL
        rf"(?:{_DATE}-)?(?:(?P<arm>.*?)[-_. ]+)?(?:seed|s)[-_= ]?(?P<seed>\d+)",
        r"(?:(?P<arm>.*?)[-_. ]+)?(?:run|trial)[-_= ]?\d+",
        rf"(?P<arm>{_ALGORITHM}|.+-v\d+)[-_]\d+",  # Stable-Baselines3 and its Zoo
        r"\d+",
    )
]
_TUNE_TRIAL = re.compile(rf"(?P<name>.+)_[0-9a-f]{{5}}_\d{{5}}_\d+_(?:(?P<varied>.*)_)?{_DATE}")
_ENVIRONMENT = re.compile(r"(?<![A-Za-z0-9])[A-Z][A-Za-z0-9]*-v\d+(?![A-Za-z0-9])")
_PLAIN_FILES = ("data", "eval", "evaluation", "log", "metrics", "output", "test", "evals", "out")


def split_name(name: str) -> tuple[str, int | None]:
    """The arm, which is empty if the name only numbers a run, and the seed if it is stated.

    >>> [split_name(name) for name in ("ppo_s3", "run-2", "batch_64")]
    [('ppo', 3), ('', None), ('batch_64', None)]
    >>> split_name("PPO_a1b2c_00003_3_lr=0.1,seed=7_2024-01-31_12-00-00")
    ('PPO_lr=0.1', 7)
    """
    if trial := _TUNE_TRIAL.fullmatch(name):
        varied = (trial["varied"] or "").split(",")
        seeds = [part for part in varied if re.fullmatch(r"seed=\d+", part)]
        others = ",".join(part for part in varied if part not in seeds)
        return "_".join(filter(None, [trial["name"], others])), int(seeds[0][5:]) if seeds else None
    for pattern in _SEEDED:
        if match := pattern.fullmatch(name):
            arm, seed = match.groupdict().get("arm"), match.groupdict().get("seed")
            return arm or "", int(seed) if seed else None
    return name, None


def arm_of_file(path: Path, one_run: bool) -> tuple[str, int | None]:
    """For a table that names no arm: its file's name, or its folder's if that is `scores.csv`."""
    path, seed = path.resolve(), None
    for name in (path.stem, path.parent.name, path.parent.parent.name):
        if one_run:
            name, stated = split_name(name)
            seed = stated if seed is None else seed
        if name and not is_measurement(name) and key(name) not in _PLAIN_FILES:
            return name, seed
    return path.stem, None


def environment_in(name: str) -> str | None:
    """
    >>> environment_in("Hopper-v4__ppo__1__17"), environment_in("ppo-v2")
    ('Hopper-v4', None)
    """
    return found[0] if (found := _ENVIRONMENT.search(name)) else None


def distinct_names(paths: list[Path]) -> dict[Path, str]:
    """Each path without the beginning and the end that they all share."""
    parts = [path.parts for path in paths]
    while len(parts) > 1 and min(map(len, parts)) > 1:
        if len({path[0] for path in parts}) == 1:
            parts = [path[1:] for path in parts]
        elif len({path[-1] for path in parts}) == 1:
            parts = [path[:-1] for path in parts]
        else:
            break
    lasts = [path[-1] for path in parts]
    names = lasts if len(set(lasts)) == len(lasts) else ["/".join(path) for path in parts]
    return dict(zip(paths, names, strict=True))
