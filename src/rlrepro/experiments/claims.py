"""What an experiment file claims: its hypotheses and targets, and the items that they cover."""

import math
import re
from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator, model_validator

from rlrepro.experiments.fields import AnyCase, Bound, Metric, NonNegative, Number, Record, Text

Expectation = Literal["higher", "lower", "equivalent"]
Statistic = Literal["mean", "iqm", "probability_of_improvement"]
EXPECTATIONS, STATISTICS = get_args(Expectation), get_args(Statistic)
CHANCE = "probability_of_improvement"


def statistic_name(name: Any) -> Any:
    """
    >>> statistic_name("Probability of improvement")
    'probability_of_improvement'
    """
    return re.sub("[ -]", "_", name.strip().lower()) if isinstance(name, str) else name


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
    if statistic == "iqm":
        return (
            "bounds guard a mean against rare collapses, which the IQM leaves out; "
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
    """`return`, `length`, `success_rate`, `auc`, `steps_to_threshold`, or a number in an
    episode's last `info`."""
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
    statistic: Annotated[Statistic, BeforeValidator(statistic_name)] = "mean"
    """What is compared: the mean, the interquartile mean, or the chance that a run of the
    treatment beats a run of the control."""
    bounds: tuple[Number, Number] | None = None
    """`[low, high]`. Scores are clipped to these, for a test that assumes nothing else. Over a
    suite they are in units of the references."""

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
    statistic: Annotated[Literal["mean", "iqm"], AnyCase] = "mean"
    """What must reach the level: the mean or the interquartile mean."""
    per: Metric | None = None
    """A count to pool the runs by. The target is then for the total of `metric` over the total of
    this, as in wins per trade."""
    unless: str | None = None
    """An arm that does nothing. Its score is shown too, and if it reaches the level, the target
    does not count as met."""

    @model_validator(mode="after")
    def _can_be_met(self) -> "Target":
        if self.per and self.statistic != "mean":
            raise ValueError("`per` pools all the runs, and the IQM drops half; remove one")
        if self.unless == self.arm:
            raise ValueError("`unless` names the target's own arm; name one that does nothing")
        return self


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
