"""The experiment file: its question, claims and seeds, around the arms' settings."""

from collections import Counter
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator, model_validator

from rlrepro.experiments.fields import (
    AnyCase,
    Bound,
    Count,
    ImportPath,
    Integer,
    Metric,
    Name,
    NonNegative,
    Number,
    OneOrMany,
    Positive,
    Record,
    Text,
    lower_case,
)

MAX_RUNS = 10_000
Seed = Annotated[Integer, Field(ge=0, lt=2**32)]


class Hypothesis(Record):
    """A claim about the difference between two arms' mean scores, treatment minus control."""

    claim: Text = ""
    """The claim in words. By default it is worded from the other keys."""
    metric: Metric = "return"
    """`return`, `length`, `success_rate`, `auc`, `steps_to_threshold`, or a number in an
    episode's last `info`."""
    treatment: str
    """The arm that the claim is about."""
    control: str
    """The arm that it is compared with."""
    expect: Annotated[Literal["higher", "lower", "equivalent"], AnyCase] = "higher"
    """What the claim says of the treatment's score."""
    margin: NonNegative = 0.0
    """The difference that must be exceeded, or for `equivalent` not exceeded."""

    @model_validator(mode="after")
    def _can_be_supported(self) -> "Hypothesis":
        if self.treatment == self.control:
            raise ValueError("treatment and control are the same arm; name two arms")
        if self.expect == "equivalent" and self.margin == 0:
            raise ValueError("`equivalent` needs a margin above 0: the difference that matters")
        return self


class Target(Bound):
    """A level for one arm's mean score."""

    arm: str
    """The arm."""
    metric: Metric = "return"
    """As in a hypothesis."""


class ReportSettings(Record):
    """Additions to the report."""

    sections: Annotated[tuple[ImportPath, ...], OneOrMany] = ()
    """Functions that each add a section."""
    film: str | None = None
    """Choose the videos only among test episodes whose last `info` has this number."""
    labels: Annotated[tuple[str, ...], OneOrMany] = ()
    """Numbers in `info` that name something, such as a level. The report shows no means of them."""


def _wandb_mode(value: Any) -> Any:
    return "disabled" if str(value).lower() in ("off", "no", "false") else lower_case(value)


class TrackingSettings(Record):
    """Where runs are shown. None of it changes a result."""

    wandb: Annotated[Literal["offline", "online", "disabled"], BeforeValidator(_wandb_mode)] = (
        "offline"
    )
    """Only `online` reaches the network."""
    project: str = "rlrepro"
    """The W&B project."""
    entity: str | None = None
    """The W&B team or user."""
    tensorboard: bool = True
    """Write TensorBoard logs."""
    webhook: Annotated[str, Field(pattern=r"^https?://")] | None = None
    """An address that is sent each notification as JSON."""
    report_every: Positive = 3600.0
    """Seconds between progress reports while training."""


class Range(Record):
    """The values that a search may give one setting: `low` and `high`, or `choices`."""

    low: int | float | None = None
    """The lowest value. If both ends are written as integers, so are the values."""
    high: int | float | None = None
    """The highest value."""
    log: bool = False
    """Search on a logarithmic scale."""
    choices: tuple[Any, ...] = ()
    """The values to choose from."""

    @model_validator(mode="after")
    def _one_form(self) -> "Range":
        if self.choices and self.low is None and self.high is None:
            return self
        if self.choices or self.low is None or self.high is None or self.low >= self.high:
            raise ValueError("give either `choices`, or `low` and a higher `high`")
        if self.log and self.low <= 0:
            raise ValueError("a logarithmic range needs `low` above 0")
        return self


class Search(Record):
    """What `rlrepro tune` searches."""

    space: Annotated[dict[str, Range], Field(min_length=1)]
    """Ranges by dotted key, such as `agent.gamma`."""
    arm: str | None = None
    """The arm to start from. By default the first."""
    trials: Annotated[Count, Field(le=MAX_RUNS)] = 24
    """Settings to try."""
    batch: Count = 4
    """Trials proposed together. It shapes the search, as the number of workers does not."""
    seeds: Annotated[Count, Field(le=100)] = 2
    """Training seeds per trial, none of them the experiment's."""
    metric: Metric = "return"
    """`auc`, or a metric of the validation episodes."""
    direction: Annotated[Literal["higher", "lower"], AnyCase] = "higher"
    """Which way is better."""
    seed: Seed = 0
    """The sampler's seed."""


class Experiment(Record):
    """The top level of an experiment file."""

    format: Literal[1] = 1
    """The version of this format."""
    question: Text = ""
    """What the experiment asks. It opens the report."""
    notes: Text = ""
    """What a reader should know beside the verdict. Plain text."""
    hypotheses: Annotated[tuple[Hypothesis, ...], OneOrMany, Field(max_length=100)] = ()
    """Claims to judge. Each one widens the others' intervals."""
    targets: Annotated[tuple[Target, ...], OneOrMany] = ()
    """Levels to report as met or missed."""
    alpha: Annotated[Number, Field(gt=0, lt=1)] = 0.05
    """The chance, over all hypotheses together, that an interval misses its true difference."""
    seeds: tuple[Seed, ...] = (0, 1, 2, 3, 4)
    """A count (10 means 0 to 9), or a list."""
    base: dict[str, Any] = {}
    """Settings that all arms share. Its `use` names presets by group."""
    arms: Annotated[dict[Name, dict[str, Any] | None], Field(min_length=1)]
    """Each arm's changes to `base`. An arm may have its own `use`, and a `grid`."""
    inputs: Annotated[tuple[str, ...], OneOrMany] = ()
    """Files and folders that runs depend on, from the working folder. An edit retrains."""
    libraries: Annotated[tuple[str, ...], OneOrMany] = ()
    """Further installed distributions whose versions runs depend on."""
    report: ReportSettings = ReportSettings()
    """Additions to the report."""
    tracking: TrackingSettings = TrackingSettings()
    """Trackers and notifications."""
    search: Search | None = None
    """A search for `rlrepro tune`."""
    cluster: str | None = None
    """The address of a Dask scheduler to send runs to."""

    @field_validator("format", mode="before")
    @classmethod
    def _readable(cls, version: Any) -> Any:
        if isinstance(version, int) and version > 1:
            raise ValueError(f"this rlrepro reads format 1; upgrade it to read format {version}")
        return version

    @field_validator("seeds", mode="before")
    @classmethod
    def _count_or_list(cls, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return value
        if isinstance(value, str) and value.strip().isdecimal():
            value = int(value)
        if isinstance(value, bool) or not isinstance(value, int | float) or value % 1 or value < 1:
            raise ValueError(f"write a count such as 10 or a list such as [3, 4], not {value!r}")
        if value > MAX_RUNS:
            raise ValueError(f"the limit is {MAX_RUNS:,} runs; use fewer seeds")
        return range(int(value))

    @field_validator("seeds")
    @classmethod
    def _distinct(cls, seeds: tuple[int, ...]) -> tuple[int, ...]:
        if not seeds:
            raise ValueError("the list is empty; give at least one seed")
        seed, count = Counter(seeds).most_common(1)[0]
        if count > 1:
            raise ValueError(f"seed {seed} is listed twice, and would count twice; remove one")
        return tuple(sorted(seeds))
