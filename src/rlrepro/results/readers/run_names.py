"""The arm, seed and environment that known tools write into the names of their runs."""

import re
from pathlib import Path

from rlrepro.results.readers.headings import is_measurement, is_swept, key, role

ALGORITHM = r"(?:[a-z]*ppo|a2c|[a-z]*dqn|sac|td3|ddpg|trpo|tqc|ars|crossq)"
ENVIRONMENT = r"(?<![A-Za-z0-9])[A-Z][A-Za-z0-9]*-v\d+(?![A-Za-z0-9])"
NUMBER = r"\d+(?:\.\d+)?(?:e-?\d+)?"
_DATE = r"\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d"
# A name that is one seed of an arm. `batch_64` and `batch_128` must not match.
_SEEDED = [
    re.compile(pattern, re.I)
    for pattern in (
        r"(?P<arm>.+__.+)__(?P<seed>\d+)__\d+",  # CleanRL
        rf"(?:{_DATE}-)?(?:(?P<arm>.*?)[-_. ]+)?(?:seed|s)[-_= ]?(?P<seed>\d+)",
        r"(?:(?P<arm>.*?)[-_. ]+)?(?:run|trial)[-_= ]?\d+",
        rf"(?P<arm>{ALGORITHM}|.+-v\d+)[-_]\d+",  # Stable-Baselines3 and its Zoo
        r"\d+",
    )
]
_TUNE_TRIAL = re.compile(rf"(?P<name>.+)_[0-9a-f]{{5}}_\d{{5}}_\d+_(?:(?P<varied>.*)_)?{_DATE}")
_PLAIN = "data|eval(uation)?s?|log|metrics|out(put)?|test|train(ing)?|progress|curve|history"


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


def is_plain(name: str) -> bool:
    """Whether a file's name says what it holds, as `scores` does, and not whose it is."""
    return is_measurement(name) or bool(re.fullmatch(_PLAIN, key(name)))


def abbreviates(name: str, environment: str) -> bool:
    return len(key(name)) > 2 and key(environment).startswith(key(name))


def are_settings(names: list[str]) -> bool:
    """Whether the names differ only in numbers that are values of a setting, and so no seeds.

    >>> are_settings(["batch_32", "batch_64"]), are_settings(["mine_1", "mine_2"])
    (True, False)
    """
    if len({re.sub(NUMBER, "", name) for name in names}) > 1:
        return False
    numbers = [re.findall(rf"([A-Za-z_]*?)[-_= ]?({NUMBER})", name) for name in names]
    return all(
        _is_setting(word.split("_"), number)
        for column in zip(*numbers, strict=False)
        if len(set(column)) > 1
        for word, number in column
    )


def _is_setting(words: list[str], number: str) -> bool:
    named = words[-1] == "v" or "setting" in (role(words[-1]), role("".join(words[-2:])))
    return named or (role(words[-1]) != "seed" and is_swept(number))


def distinct_parts(paths: list[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """Each path without the beginning and the end that they all share."""
    while min(map(len, paths), default=0) > 1:
        if len({path[0] for path in paths}) == 1:
            paths = [path[1:] for path in paths]
        elif len({path[-1] for path in paths}) == 1:
            paths = [path[:-1] for path in paths]
        else:
            break
    return paths


def distinct_names(paths: list[Path]) -> dict[Path, str]:
    parts = distinct_parts([path.parts for path in paths])
    for names in ([own[-1] for own in parts], [own[0] for own in parts]):
        if len(set(names)) == len(names):
            return dict(zip(paths, names, strict=True))
    return dict(zip(paths, map("/".join, parts), strict=True))
