"""The experiment file: its question, claims and seeds, around the arms' settings."""

import math
from collections import Counter
from typing import Annotated, Any, Literal

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    field_validator,
    model_validator,
)

from rlrepro.experiments.claims import Hypothesis, Items, Target, fewest_seeds
from rlrepro.experiments.fields import (
    AnyCase,
    Count,
    ImportPath,
    Integer,
    Metric,
    Name,
    Number,
    OneOrMany,
    Positive,
    Record,
    Text,
    as_switch,
    lower_case,
)

MAX_RUNS = 10_000
ALWAYS_SECRET = ("RLREPRO_WEBHOOK", "WANDB_API_KEY")
Seed = Annotated[Integer, Field(ge=0, lt=2**32)]


class SequentialSeeds(Record):
    """Seeds trained in batches, until every hypothesis is decided."""

    first: Annotated[Count, Field(ge=2)] = 10
    """Seeds before the first look."""
    batch: Count = 10
    """Seeds added before each further look."""
    at_most: Annotated[Count, Field(le=MAX_RUNS)]
    """Seeds at the last look."""
    start: Seed = 0
    """The lowest seed. Raise it for an attempt on seeds that have not been seen."""

    @model_validator(mode="after")
    def _ordered(self) -> "SequentialSeeds":
        if self.first > self.at_most:
            raise ValueError(f"first is {self.first}, which is above at_most; lower it")
        if self.start + self.at_most > 2**32:
            raise ValueError("seeds are limited to 32 bits; lower start")
        return self


class Reference(Record):
    """The returns that count as 0 and as 1 where tasks are put on one scale."""

    low: Number
    """Such as a random policy's."""
    high: Number
    """Such as an expert's, or the threshold."""

    @model_validator(mode="after")
    def _ordered(self) -> "Reference":
        if self.low >= self.high:
            raise ValueError("low must be below high")
        return self


class Task(Record):
    """One task of a suite. Its other keys are an [arm's](#arm), laid between `base` and the arm."""

    model_config = ConfigDict(extra="allow")

    reference: Reference | None = None
    """Its reference returns. Without them its returns are never averaged with other tasks'."""


def _seeds_kind(value: Any) -> str:
    return "<sequential>" if isinstance(value, dict | SequentialSeeds) else "<listed>"


Seeds = Annotated[
    Annotated[tuple[Seed, ...], Tag("<listed>")] | Annotated[SequentialSeeds, Tag("<sequential>")],
    Discriminator(_seeds_kind),
]


class ReportSettings(Record):
    """Additions to the report."""

    sections: Annotated[tuple[ImportPath, ...], OneOrMany] = ()
    """Functions that each add a section."""
    film: str | None = None
    """Choose the videos only among test episodes whose last `info` has this number."""
    labels: Annotated[tuple[str, ...], OneOrMany] = ()
    """Numbers in `info` that name something, such as a level. The report shows no means of them."""


def _wandb_mode(value: Any) -> Any:
    return "disabled" if as_switch(value) is False else lower_case(value)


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
    webhook: str | None = None
    """The name of an environment variable. Its value is an address that is sent each notification
    as JSON."""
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
    """The budget of every arm that has `tune`, and of `rlrepro tune`."""

    space: dict[str, Range] = {}
    """For `rlrepro tune` alone: ranges by dotted key, such as `agent.gamma`."""
    arm: str | None = None
    """For `rlrepro tune` alone: the arm to start from. By default the first."""
    task: str | None = None
    """The one task of a suite to search on. By default all, scaled by their references."""
    per_task: bool | Annotated[tuple[str, ...], OneOrMany] = False
    """Tune once for each task of a suite, each time with the whole budget, and not once for all.
    A list names the arms for which that holds."""
    trials: Annotated[Count, Field(le=MAX_RUNS)] = 24
    """Settings to try. A space of no more choices than this is searched in full."""
    batch: Count = 4
    """Trials proposed together. It shapes the search, as the number of workers does not."""
    seeds: Annotated[Count, Field(le=100)] = 2
    """Training seeds per trial, none of them the experiment's."""
    stop_early: bool | None = None
    """Give each further seed only to the best third of the trials that had the one before. By
    default that is done for an arm's `tune`, and not for `space`."""
    metric: Metric = "return"
    """`auc`, or a metric of the validation episodes."""
    direction: Annotated[Literal["higher", "lower"], AnyCase] = "higher"
    """Which way is better."""
    seed: Seed = 0
    """The sampler's seed."""

    @property
    def is_in_full(self) -> bool:
        """Whether the space has only choices, and no more combinations than there are trials."""
        return 0 < math.prod(len(span.choices) for span in self.space.values()) <= self.trials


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
    """Levels to report as met, missed or open."""
    items: Items | None = None
    """Test items that all runs share. Intervals then cover their luck as well as the seeds'."""
    alpha: Annotated[Number, Field(gt=0, lt=1)] = 0.05
    """The chance, over all hypotheses together, of a false verdict."""
    seeds: Seeds = (0, 1, 2, 3, 4)
    """A count (10 means 0 to 9), a list, or batches that are added until the answer is clear. By
    default there are five, or as many more as a verdict needs."""
    base: dict[str, Any] = {}
    """Settings that all arms share. Its `use` names presets by group."""
    tasks: dict[Name, Task] = {}
    """A suite: every arm is trained and tested on each of these."""
    arms: Annotated[dict[Name, dict[str, Any] | None], Field(min_length=1)]
    """Each arm's changes to `base`. An arm may have its own `use`, a `grid`, [ranges](#range) to
    `tune`, and under `tasks` changes for single tasks."""
    varies: Annotated[tuple[str, ...], OneOrMany] = ()
    """Keys in which the arms' environments are meant to differ, such as `env.kwargs.speedometer`
    in an ablation of what the agent observes. No caution is given for them."""
    inputs: Annotated[tuple[str, ...], OneOrMany] = ()
    """Files and folders that runs depend on, from the working folder. An edit retrains."""
    libraries: Annotated[tuple[str, ...], OneOrMany] = ()
    """Further installed distributions whose versions runs depend on."""
    secrets: Annotated[tuple[str, ...], OneOrMany] = ()
    """Names of environment variables that hold [secrets](tracking.md#secrets). Runs can read them,
    and their values enter no key and no output."""
    scores: Annotated[tuple[ImportPath, ...], OneOrMany] = ()
    """Functions that each take a finished run, and return further scores of it by name."""
    joined: Annotated[tuple[ImportPath, ...], OneOrMany] = ()
    """Functions that each take the runs of one arm and seed on all tasks, and return
    [scores of the whole](extending.md#a-metric). Claims name them `joined.NAME`."""
    compress: bool = False
    """Store the long tables of the results [as `.csv.bz2`](formats.md#results), at about
    a quarter of their size."""
    report: ReportSettings = ReportSettings()
    """Additions to the report."""
    tracking: TrackingSettings = TrackingSettings()
    """Trackers and notifications."""
    search: Search | None = None
    """The budget for [tuning](tuning.md)."""
    cluster: str | None = None
    """The address of a Dask scheduler to send runs to."""

    @property
    def secret_variables(self) -> frozenset[str]:
        """The names of all the variables whose values must reach no key and no output."""
        return frozenset(filter(None, (*self.secrets, self.tracking.webhook, *ALWAYS_SECRET)))

    @property
    def scoring(self) -> dict[str, list[str]]:
        """The functions that score finished runs, by their key."""
        joined = {"joined": list(self.joined)} if self.joined else {}
        return {"scores": list(self.scores)} | joined

    @property
    def seed_list(self) -> tuple[int, ...]:
        """Every seed that may be trained, in the order in which they are added."""
        if isinstance(self.seeds, SequentialSeeds):
            return tuple(range(self.seeds.start, self.seeds.start + self.seeds.at_most))
        return self.seeds

    @property
    def looks(self) -> tuple[int, ...]:
        """The numbers of seeds at which the hypotheses are judged. A fixed design has one."""
        if isinstance(self.seeds, SequentialSeeds):
            last = self.seeds.at_most
            return (*range(self.seeds.first, last, self.seeds.batch), last)
        return (len(self.seeds),)

    @property
    def is_sequential(self) -> bool:
        """Whether there are several looks, so that the scores decide how many seeds are run."""
        return len(self.looks) > 1

    @model_validator(mode="after")
    def _enough_seeds(self) -> "Experiment":
        if "seeds" not in self.model_fields_set:
            fewest = fewest_seeds(self.alpha / max(len(self.hypotheses), 1))
            self.__dict__["seeds"] = tuple(range(max(fewest, len(self.seed_list))))  # it is frozen
        return self

    @field_validator("varies")
    @classmethod
    def _of_the_environment(cls, keys: tuple[str, ...]) -> tuple[str, ...]:
        for key in keys:
            if not key.startswith("env."):
                raise ValueError(f"{key!r} is not under env; write a key such as env.kwargs.noise")
        return keys

    @field_validator("format", mode="before")
    @classmethod
    def _readable(cls, version: Any) -> Any:
        if isinstance(version, int) and version > 1:
            raise ValueError(f"this rlrepro reads format 1; upgrade it to read format {version}")
        return version

    @field_validator("seeds", mode="before")
    @classmethod
    def _count_or_list(cls, value: Any) -> Any:
        if isinstance(value, list | tuple | dict | SequentialSeeds):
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
    def _distinct(cls, seeds: Any) -> Any:
        if isinstance(seeds, SequentialSeeds):
            return seeds
        if not seeds:
            raise ValueError("the list is empty; give at least one seed")
        seed, count = Counter(seeds).most_common(1)[0]
        if count > 1:
            raise ValueError(f"seed {seed} is listed twice, and would count twice; remove one")
        return tuple(sorted(seeds))
