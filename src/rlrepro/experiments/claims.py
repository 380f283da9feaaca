"""What an experiment file claims: its hypotheses and targets, and the items that they cover."""

import math
import re
from collections.abc import Sequence
from statistics import NormalDist
from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator, model_validator

from rlrepro.experiments.fields import (
    AnyCase,
    Bound,
    Integer,
    Metric,
    NonNegative,
    Number,
    Record,
    Text,
)

Expectation = Literal["higher", "lower", "equivalent"]
Statistic = Literal["typical", "mean", "iqm", "probability_of_improvement"]
EXPECTATIONS, STATISTICS = get_args(Expectation), get_args(Statistic)
TYPICAL, CHANCE = "typical", "probability_of_improvement"


def is_joined(metric: str) -> bool:
    """Whether it is a score of a seed's runs on all tasks, from a function under `joined`."""
    return metric.startswith("joined.")


def statistic_name(name: Any) -> Any:
    """
    >>> statistic_name("Probability of improvement")
    'probability_of_improvement'
    """
    return re.sub("[ -]", "_", name.strip().lower()) if isinstance(name, str) else name


def independent_draws(families: Sequence[int], seeds: int | Sequence[int]) -> int:
    """What the seeds of a suite are worth. A family's tasks have related runs, and count as one.

    >>> independent_draws([1] * 26, 3), independent_draws([5], 3), independent_draws([5, 1], 4)
    (78, 3, 5)
    """
    counts = [seeds] * len(families) if isinstance(seeds, int) else seeds
    variance = sum(size**2 / count for size, count in zip(families, counts, strict=True))
    return int(sum(families) ** 2 / variance + 1e-9)


def fewest_seeds(alpha: float, families: Sequence[int] = (1,)) -> int:
    """With fewer, luck alone has one arm win every pair of runs with a chance above `alpha`.

    >>> [fewest_seeds(0.05 / hypotheses) for hypotheses in (1, 3, 6, 12)]
    [5, 6, 7, 8]
    """
    draws, seeds = max(-math.log2(alpha), min(NormalDist().inv_cdf(alpha), 0) ** 2), 2
    while independent_draws(families, seeds) < draws:
        seeds += 1
    return seeds


def _with_statistic(data: Any, key: str) -> Any:
    """Where `key` is given, the statistic is the mean unless another is named."""
    given = isinstance(data, dict) and data.get(key) is not None
    return {"statistic": "mean"} | data if given else data


def why_unsupportable(
    expect: str, margin: float, statistic: str, bounds: tuple[float, float] | None
) -> str:
    """Empty if some scores could support the claim."""
    if expect == "equivalent" and margin == 0:
        return "`equivalent` needs a margin above 0: the difference that matters"
    if statistic == CHANCE and margin >= 0.5:
        return (
            "the margin of a probability of improvement is its distance from 0.5; keep it below 0.5"
        )
    if bounds is None:
        return ""
    if not 0 < bounds[1] - bounds[0] < math.inf:
        return "bounds must be two finite numbers, the lower first"
    if statistic in (TYPICAL, "iqm"):
        return (
            f"bounds guard a mean against rare collapses, which {statistic} leaves out; "
            "remove them, or use the statistic mean"
        )
    if statistic == "mean" and margin >= bounds[1] - bounds[0]:
        return "the margin is as wide as the bounds, so the scores could not matter; lower it"
    return ""


class Hypothesis(Record):
    """A claim about the difference between two arms' scores, treatment minus control."""

    claim: Text = ""
    """The claim in words. By default it is worded from the other keys."""
    metric: Metric = "return"
    """`return`, `length`, `success_rate`, `auc`, `steps_to_threshold`, a number in an
    episode's last `info`, or `joined.NAME`."""
    treatment: str
    """The arm that the claim is about."""
    control: str
    """The arm that it is compared with."""
    expect: Annotated[Expectation, AnyCase] = "higher"
    """What the claim says of the treatment's score."""
    margin: NonNegative = 0.0
    """The difference that must be exceeded, or for `equivalent` not exceeded. Over a suite it is
    in units of the references, and for a probability it is the distance from 0.5."""
    task: str | None = None
    """The one task that the claim is about. By default it is about the whole suite."""
    statistic: Annotated[Statistic, BeforeValidator(statistic_name)] = "typical"
    """What is compared: a typical run, the mean, the interquartile mean, or the chance that a run
    of the treatment beats a run of the control. With `bounds`, the default is the mean."""
    bounds: tuple[Number, Number] | None = None
    """`[low, high]`. Scores are clipped to these, for a test that assumes nothing else. Over a
    suite they are in units of the references."""

    @property
    def arms(self) -> tuple[str, str]:
        return self.treatment, self.control

    @model_validator(mode="before")
    @classmethod
    def _mean_within_bounds(cls, data: Any) -> Any:
        return _with_statistic(data, "bounds")

    @model_validator(mode="after")
    def _can_be_supported(self) -> "Hypothesis":
        if self.treatment == self.control:
            raise ValueError("treatment and control are the same arm; name two arms")
        if reason := why_unsupportable(self.expect, self.margin, self.statistic, self.bounds):
            raise ValueError(reason)
        return self


class Target(Bound):
    """A level for one arm's score."""

    arm: str
    """The arm."""
    metric: Metric = "return"
    """As in a hypothesis."""
    task: str | None = None
    """The one task that the target is for. By default it is for the whole suite, in units of the
    references."""
    statistic: Annotated[Literal["typical", "mean", "iqm"], AnyCase] = "typical"
    """What must reach the level: a typical run, the mean or the interquartile mean."""
    seed: Integer | None = None
    """The seed of one run. The target is then for that policy alone, over its test episodes."""
    per: Metric | None = None
    """A count to pool the runs by. The target is then for the total of `metric` over the total of
    this, as in wins per trade."""
    unless: str | None = None
    """An arm that does nothing. Its score is shown too, and if it reaches the level, the target
    does not count as met."""

    @property
    def arms(self) -> tuple[str]:
        return (self.arm,)

    @model_validator(mode="before")
    @classmethod
    def _mean_if_pooled(cls, data: Any) -> Any:
        return _with_statistic(data, "per")

    @model_validator(mode="after")
    def _can_be_met(self) -> "Target":
        if self.per and self.statistic != "mean":
            raise ValueError(f"`per` pools all the runs, and {self.statistic} does not; remove one")
        if self.unless == self.arm:
            raise ValueError("`unless` names the target's own arm; name one that does nothing")
        return self


Claim = Hypothesis | Target


class Items(Record):
    """The test items that all runs share, such as images or days. A bare `order` will do."""

    order: Annotated[Literal["independent", "time"], AnyCase] = "independent"
    """`time` if neighbouring items may resemble each other."""
    by: str | None = None
    """The number in a test episode's last `info` that names its item. By default episode 0 of
    every run is one item, episode 1 the next, and so on."""

    @model_validator(mode="before")
    @classmethod
    def _bare_order(cls, data: Any) -> Any:
        return {"order": data} if isinstance(data, str) else data
