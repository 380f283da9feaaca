"""Episodes and runs that lack a score, and what they could have been.

A metric may rightly belong to some episodes only, such as those of one kind. So a value counts as
missing where a rival's run with the same seed has more of them.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd

from rlrepro.analysis.estimates import Sample
from rlrepro.analysis.scopes import Scope
from rlrepro.formatting import count, listing

End = Literal["min", "max"]
ENDS: tuple[End, End] = ("min", "max")
TOO_MANY = 0.5  # of an arm's values; the typical run could then be any


def why_too_many(scope: Scope, arms: Sequence[str], rivals: Sequence[str]) -> str:
    for task in scope.tasks:
        for arm in arms:
            lost, lacking = _lost(scope, task, arm), _lacking(scope, task, arm, rivals)
            where = f" on {task}" * bool(task)
            if lost and lost > TOO_MANY * (runs := lost + len(scope.scores(arm, task))):
                return f"{arm} has no score for {lost} of its {runs} seeds{where}"
            if lacking.mean() > TOO_MANY:
                return (
                    f"{arm} lacks {scope.metric} in {lacking.mean():.0%} of the episodes in which "
                    f"another arm has it{where}"
                )
    return ""


def any_missing(scope: Scope, arms: Sequence[str], rivals: Sequence[str]) -> bool:
    return any(
        _lost(scope, task, arm) or _lacking(scope, task, arm, rivals).any()
        for task in scope.tasks
        for arm in arms
    )


def filled(scope: Scope, arm: str, rivals: Sequence[str], end: End) -> Sample:
    """The arm's scores, had each missing value been the lowest that was seen, or the highest."""
    tasks = []
    for task in scope.tasks:
        scores, lacking = scope.scores(arm, task), _lacking(scope, task, arm, rivals)
        if lacking.any():
            scores = scores + lacking * (_values(scope, task, rivals).agg(end) - scores)
        if lost := _lost(scope, task, arm):
            seen = pd.concat([scope.scores(rival, task) for rival in rivals])
            scores = pd.concat([scores, pd.Series([seen.agg(end)] * lost)])
        tasks.append(scope.scaled(task, scores.to_numpy()))
    return Sample(tasks, scope.families)


def measured_share(scope: Scope, arm: str) -> float:
    """Of the arm's test episodes, those that have the metric."""
    values = pd.concat([_values(scope, task, [arm]) for task in scope.tasks])
    return float(values.notna().mean()) if len(values) else 1.0


def cautions(scope: Scope, arms: Sequence[str]) -> list[str]:
    """None where every run has the metric in the same episodes."""
    lines = []
    for arm in arms:
        if reason := why_too_many(scope, [arm], arms):
            lines.append(f"{reason}, so it is not compared.")
        elif lost := sum(_lost(scope, task, arm) for task in scope.tasks):
            lines.append(
                f"{arm} has no score for {count(lost, 'seed')}. It is ranked as if each had the "
                "worst score seen, and told apart only where no score of theirs would change that."
            )
    if any(_uneven(_values(scope, task, arms)) for task in scope.tasks):
        shares = listing([f"{100 * measured_share(scope, arm):.3g}% ({arm})" for arm in arms])
        lines.append(
            f"{scope.metric.removeprefix('info.')} is measured in only some test episodes, and not "
            f"the same ones in every run: {shares}. The scores say nothing of the others."
        )
    return lines


def _uneven(values: pd.Series) -> bool:
    if not values.isna().any():
        return False
    masks = values.isna().groupby(level=["arm", "seed"]).agg(tuple)
    if len(masks.index.unique("arm")) > 1:  # a seed may choose which episodes have it, for all arms
        return bool(masks.groupby(level="seed").nunique().max() > 1)
    return bool(masks.nunique() > 1)


def _lost(scope: Scope, task: str, arm: str) -> int:
    """Runs of another tool that left no score."""
    return int(scope.tasks[task].traits.get(arm, {}).get("lost_seeds", 0))


def _values(scope: Scope, task: str, arms: Sequence[str]) -> pd.Series:
    """By arm and seed, a value for each episode or item. Empty unless the task lacks some."""
    found = scope.tasks[task].behind(scope.metric)
    if found is None or not found[0][found[1]].isna().any():
        return pd.Series(dtype=float)
    table, column = found
    rows = table[table["arm"].isin(arms)]
    rows = rows if scope.seeds is None else rows[rows["seed"].isin(scope.seeds)]
    return rows.set_index(["arm", "seed"])[column].astype(float)


def _lacking(scope: Scope, task: str, arm: str, rivals: Sequence[str]) -> np.ndarray:
    """For each of the arm's runs, the share of its values that is missing."""
    values = _values(scope, task, rivals)
    if values.empty or arm not in values.index.get_level_values("arm"):
        return np.zeros(1)
    seeds = scope.scores(arm, task).index
    shares = values.notna().groupby(level=["seed", "arm"]).mean().unstack()
    shares = shares.fillna(shares.mean())
    return np.asarray((1 - shares[arm] / shares.max(axis=1)).reindex(seeds).fillna(0))
