"""A user's rule, from bars to setups, and the check that it does not look ahead."""

import logging
import runpy
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rlrepro import InputError
from rlrepro.toolkit.settings import imported, suggestion

log = logging.getLogger(__name__)

SHOWN = ["open", "high", "low", "close", "volume", "day", "minute", "left", "hour"]
CUTS = 100  # after so many of the rule's setups, and after as many other bars
SIDES = {1: "a long setup", -1: "a short setup", 0: "no setup"}
Rule = Callable[[pd.DataFrame], Any]


def checked_setups(name: str, bars: pd.DataFrame) -> np.ndarray:
    """For each bar 1, -1 or 0. No answer may change with the bars that come after it."""
    rule, bars = _loaded(name), bars[SHOWN]
    found = _answers(rule, name, bars)
    if not found.any():
        raise InputError(f"the rule {name} finds no setup in these bars")
    if (found != _answers(rule, name, bars)).any():
        raise InputError(
            f"the rule {name} gives other setups each time, so it cannot be checked for "
            "look-ahead; seed its random numbers inside it, and keep no state between calls"
        )
    log.info("Checking the %d setups of %s for look-ahead", np.count_nonzero(found), name)
    for known, future, changed in _other_futures(bars, found):
        again = _answers(rule, name, changed)[:known]
        if len(differing := np.flatnonzero(again != found[:known])):
            bar = differing[0]
            raise InputError(
                f"the rule {name} looks ahead: at {bars.index[bar]} it gives {SIDES[found[bar]]}, "
                f"but {SIDES[again[bar]]} once the bars after {bars.index[known - 1]} are "
                f"{future}. Use only a bar and those before it: no shift(-1), centred window, "
                "backward fill, or statistic of a whole day or of all the bars"
            )
    return found


def _other_futures(
    bars: pd.DataFrame, found: np.ndarray
) -> Iterator[tuple[int, str, pd.DataFrame]]:
    """The number of bars that stay as they are, what became of the rest, and the new table.

    A look at the next bar shows only at the cut itself, so half of the cuts follow setups. A rule
    that drops the setups that will lose may keep one whose future is missing, but not one whose
    future is turned upside down.
    """
    random, setups = np.random.default_rng(0), np.flatnonzero(found)
    others = setups[0] + np.flatnonzero(found[setups[0] :] == 0)
    drawn = (random.permutation(candidates)[:CUTS] for candidates in (setups, others))
    for last in np.sort(np.concatenate(list(drawn))):
        past, future = bars.iloc[: last + 1], bars.iloc[last + 1 :]
        yield last + 1, "cut off", past
        if found[last]:
            prices = past["close"].iloc[-1] ** 2 / future[["open", "high", "low", "close"]]
            turned = prices.rename(columns={"high": "low", "low": "high"})
            future = future.assign(**turned, volume=future["volume"].to_numpy()[::-1])
            yield last + 1, "turned upside down", pd.concat([past, future])


def _loaded(name: str) -> Rule:
    source, _, function = name.rpartition(":")
    if not source or not function.isidentifier():
        raise InputError(f"the rule {name!r} names no function; write one such as rules.py:name")
    if source.endswith(".py") and not Path(source).is_file():
        raise InputError(f"the rule's file {source} does not exist")
    try:
        names = runpy.run_path(source) if source.endswith(".py") else vars(imported(source))
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"cannot load the rule {name}: {_told(error, source)}") from error
    functions: dict[str, Rule] = {key: value for key, value in names.items() if callable(value)}
    if function not in functions:
        raise InputError(f"{source} has no function {function}; {suggestion(function, functions)}")
    return functions[function]


def _told(error: Exception, source: str) -> str:
    """With the last line of the user's file that was running."""
    stem = source.removesuffix(".py").replace(".", "/").rpartition("/")[2]
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if Path(frame.filename).stem == stem]
    return f"{type(error).__name__}: {error}" + "".join(f" (line {line})" for line in lines[-1:])


def _answers(rule: Rule, name: str, bars: pd.DataFrame) -> np.ndarray:
    """A missing value, as while a window fills, is no setup. Nor is a time that is left out."""
    try:
        given = rule(bars.copy())
    except Exception as error:
        told = _told(error, name.rpartition(":")[0])
        raise InputError(f"the rule {name} fails on {len(bars):,} bars: {told}") from error
    if isinstance(given, pd.Series) and isinstance(given.index, pd.DatetimeIndex):
        if not (given.index.is_unique and given.index.isin(bars.index).all()):
            raise InputError(
                f"the rule {name} answers for times that are not among its bars, or for one "
                "twice; index the answer by the bars that it is given"
            )
        given = given.reindex(bars.index)
    wanted = f"the rule {name} must return 1 (long), -1 (short) or 0 for each of its bars"
    if np.shape(given) != (len(bars),):
        got = f"a {type(given).__name__} of the shape {np.shape(given)}"
        raise InputError(f"{wanted}, and gave {got} for {len(bars):,} bars")
    values = pd.Series(np.asarray(given), dtype=object).fillna(0)
    if len(wrong := values[~values.isin(list(SIDES))]):
        raise InputError(
            f"{wanted}, and gave {wrong.tolist()[0]!r} at {bars.index[wrong.index[0]]}"
        )
    return values.to_numpy(np.int64)
