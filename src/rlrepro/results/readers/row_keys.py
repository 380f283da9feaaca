"""The run that each row of a score table belongs to, with every column accounted for.

A column that is neither a label nor a score could tell apart rows that we would pool, as a learning
rate or a metric's name does. It is left out only where the table shows that it does not.
"""

import re

import numpy as np
import pandas as pd

from rlrepro.errors import InputError
from rlrepro.formatting import listing
from rlrepro.results.readers import headings
from rlrepro.results.readers.columns import Labels, Scores, no_heading, sample
from rlrepro.results.readers.hints import Hints, option
from rlrepro.results.readers.sheets import MISSING, Sheet, is_number


def row_keys(sheet: Sheet, labels: Labels, scores: Scores, hints: Hints) -> pd.DataFrame:
    """For each row its `arm`, `task` and `run`, as text, and its `step` and `episode`."""
    keys = pd.DataFrame(
        {role: _joined(sheet, getattr(labels, role)) for role in ("arm", "task", "seed")}
    )
    keys["group"] = keys.groupby(["arm", "task"], sort=False, observed=True).ngroup()
    keys["step"] = np.nan_to_num(sheet.numbers(labels.step[:1])[:, 0]) if labels.step else 0.0
    keys["episode"] = _joined(sheet, labels.episode).codes
    unseeded = (keys["seed"] == "").to_numpy()
    if not labels.seed and _is_one_run(sheet, labels, scores, keys, hints):
        keys["run"] = 0
    else:
        keys["run"] = np.where(unseeded, -1 - np.arange(len(sheet)), keys["seed"].cat.codes)
    keys["run"] = keys.groupby(["group", "run"], sort=False).ngroup()
    if labels.step and labels.episode and not hints.columns.get(sheet.name(labels.step[0])):
        falls = (keys.groupby("run")["step"].diff() < 0).any()
        if falls and not keys.duplicated(["run", "episode"]).any():
            keys["step"] = 0.0  # each episode's length
    return keys


def _joined(sheet: Sheet, columns: list[int]) -> pd.Categorical:
    """A number among several labels is given its heading, as in `PPO/lr=0.1`."""
    codes, names = np.zeros(len(sheet), dtype=int), [""]
    for column in columns:
        own, texts = sheet.coded(column)
        labels = [_label(sheet.header[column], text, len(columns) == 1) for text in texts]
        codes, pairs = pd.factorize(codes * len(labels) + own)
        parts = [(names[pair // len(labels)], labels[pair % len(labels)]) for pair in pairs]
        names = ["/".join(filter(None, part)) for part in parts]
    places, distinct = pd.factorize(np.array(names, dtype=object))
    return pd.Categorical.from_codes(places[codes], pd.Index(distinct, dtype=object))


def _label(heading: str, text: str, alone: bool) -> str:
    role = headings.role(heading)
    if role == "seed" and text.lower() in MISSING:
        return ""
    text = text if text.isdecimal() else re.sub(r"^(\d+)\.0+$", r"\1", text)
    return text if (alone and role != "setting") or not is_number(text) else f"{heading}={text}"


def _is_one_run(
    sheet: Sheet, labels: Labels, scores: Scores, keys: pd.DataFrame, hints: Hints
) -> bool:
    """Without seeds, whether an arm's rows are the course of one run, or a run each."""
    roles = [role for role in ("episode", "step") if getattr(labels, role)]
    names = {role: sheet.name(getattr(labels, role)[0]) for role in roles}
    if scores.across == "seeds" or any(hints.columns.get(name) for name in names.values()):
        return bool(roles)
    varying = [role for role in roles if (keys.groupby("group")[role].nunique() > 1).any()]
    if not varying:
        return False
    role, name = varying[0], names[varying[0]]
    course = not keys.duplicated(["group", *varying]).any()
    column = getattr(labels, role)[0]
    if course and len(varying) == 1 and all(map(is_number, sample(sheet, column))):
        counts = pd.Series(sheet.numbers([column])[:, 0])
        course = all(_is_course(own.to_numpy()) for _, own in counts.groupby(keys["group"]))
    if not course:
        last = sheet.texts(column)[np.argmax(keys[role])]
        raise InputError(
            f"{sheet.path} has no seeds, and its {name!r} does not count through one run. If each "
            f"row is a run, give {option('--column', name, 'ignore')}; if an arm's rows are one "
            f"run, {option('--column', name, role)}; or keep a row of each run with "
            f"{option('--where', name, last)}"
        )
    return True


def _is_course(counts: np.ndarray) -> bool:
    """Unlike the steps at which several runs ended, which are alike or in no order."""
    gaps = np.diff(np.sort(counts))
    if len(counts) > 20 or (gaps == 1).all():
        return True
    ordered = (np.diff(counts) > 0).all() or (np.diff(counts) < 0).all() or np.ptp(gaps) == 0
    return bool(ordered and counts.min() <= 0.75 * counts.max())


def account_for_the_rest(
    sheet: Sheet, labels: Labels, scores: Scores, keys: pd.DataFrame, hints: Hints
) -> list[str]:
    """The columns that are left out though they vary. Raises if one of them might matter."""
    used = {*labels.arm, *labels.task, *labels.seed, *labels.episode, *labels.step}
    repeated = keys.duplicated(["run", "step", "episode"], keep=False).to_numpy()
    if repeated.any() and len(scores.columns) > 1 and scores.across == "arms" and not hints.across:
        for column in scores.columns:
            if _orders_rows(sheet, column, keys, rising=False):
                raise _doubt(sheet, column, keys, repeated)
    left_out = []
    for column in sorted(set(range(len(sheet.header))) - used - set(scores.columns)):
        if hints.columns.get(sheet.name(column)) == "ignore":
            continue
        codes = pd.Series(sheet.coded(column)[0])
        if not sheet.header[column] and column not in labels.index:
            raise no_heading(sheet, column)
        if not (codes.groupby(keys["group"]).nunique() > 1).any():
            continue  # it describes the arm
        if not _is_harmless(sheet, column, labels, keys, codes, bool(repeated.any())):
            raise _doubt(sheet, column, keys, repeated)
        if column not in (*labels.index, *labels.remark):
            left_out.append(sheet.name(column))
    if repeated.any() and labels.seed and not hints.columns.get(name := sheet.name(labels.seed[0])):
        returning = keys.duplicated(["run", "step", "episode"]) & (keys["run"].diff() != 0)
        for line in sheet.lines[returning.to_numpy()][:1]:
            raise InputError(
                f"{sheet.path}, line {line} repeats the {name!r} of an earlier row of its arm. If "
                f"such rows are episodes of one run, give {option('--column', name, 'seed')}; if "
                f"each is a run, {option('--column', name, 'ignore')}"
            )
    return left_out


def _is_harmless(
    sheet: Sheet, column: int, labels: Labels, keys: pd.DataFrame, codes: pd.Series, repeated: bool
) -> bool:
    heading, cells = sheet.header[column], sample(sheet, column)
    role, numeric = headings.role(heading), all(map(is_number, cells))
    measured = headings.is_measurement(heading) or role in ("step", "episode")
    if repeated:  # rows that share a seed are its episodes, unless this column says otherwise
        rising = column not in labels.index
        quantity = (measured and numeric) or column in (*labels.index, *labels.remark)
        return quantity and not _orders_rows(sheet, column, keys, rising and numeric)
    truths = {cell.lower() for cell in cells} <= {"true", "false", "yes", "no"}
    if column in labels.remark or (measured and (numeric or truths)):
        return True
    by_run = pd.DataFrame({"group": keys["group"], "run": keys["run"], "value": codes})
    if len(by_run.drop_duplicates(["run", "value"])) > keys["run"].nunique():
        # It changes in the course of a run, unless two runs that differ in it were joined.
        gaps = keys["step"].groupby(keys["run"]).diff()
        turns_back = (gaps < 0).any() and (gaps > 0).any()
        recurs = role == "setting" and (codes.groupby(keys["run"]).diff() < 0).any()
        return not (turns_back or recurs)
    if role == "setting":
        return False
    if by_run.drop_duplicates(["run", "value"]).duplicated(["group", "value"]).any():
        return False  # some runs of an arm share a value
    naming = column in labels.index or role == "seed" or headings.key(heading) == "name"
    precise = numeric and np.median([len(re.sub(r"\D", "", c).strip("0")) for c in cells]) > 3
    return bool(naming or labels.seed or precise)


def _orders_rows(sheet: Sheet, column: int, keys: pd.DataFrame, rising: bool) -> bool:
    """Whether every run has the same few values, as in a sweep, or rising ones, as over time."""
    rows = keys[["run", "step", "episode"]].assign(value=sheet.texts(column))
    if rows.duplicated().any():
        return False
    heading = sheet.header[column]
    numbering = headings.role(heading) == "index" and headings.key(heading) != "n"
    sets = rows.groupby("run")["value"].agg(frozenset)
    if len(sets) > 1 and sets.nunique() == 1 and not numbering:
        return True
    return rising and _rises_in_each(sheet, column, keys["run"])


def _rises_in_each(sheet: Sheet, column: int, runs: pd.Series) -> bool:
    if (values := sheet.plain([column])) is None:
        return False
    gaps = pd.Series(values[:, 0]).groupby(runs).diff().dropna()
    return len(gaps) > 3 and bool((gaps > 0).all())


def _doubt(sheet: Sheet, column: int, keys: pd.DataFrame, repeated: np.ndarray) -> InputError:
    name, texts = sheet.name(column), sheet.texts(column)
    spread = pd.Series(texts).groupby(keys["group"]).transform("nunique").to_numpy()
    row = int(np.argmax(spread))
    values = list(pd.unique(texts[keys["group"] == keys["group"][row]]))
    of_arm = f" of {arm}" if (arm := keys["arm"][row]) else ""
    pooled = "episodes of one run" if repeated.any() else "seeds of one arm"
    return InputError(
        f"{sheet.path}: rows{of_arm} differ in {name!r} ({listing(values, limit=4)}), and so may "
        f"not be {pooled}. Split them with {option('--column', name, 'arm')} (or task, seed, "
        f"episode or step), keep some with {option('--where', name, values[0])}, or pool them with "
        f"{option('--column', name, 'ignore')}"
        + _on_axis(sheet, keys["run" if repeated.any() else "group"])
    )


def _on_axis(sheet: Sheet, runs: pd.Series) -> str:
    for column, name in enumerate(sheet.header):
        known = headings.role(name) or headings.is_return(name)
        if not known and _rises_in_each(sheet, column, runs):
            return (
                f" instead. If {name!r} counts through a run, {option('--column', name, 'step')} "
                f"scores it by its last row, and {option('--column', name, 'episode')} by them all"
            )
    return ""
