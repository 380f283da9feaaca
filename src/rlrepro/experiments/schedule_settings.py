"""How a hyperparameter that changes during a run is written."""

from itertools import pairwise
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Discriminator, Tag, model_validator

from rlrepro.errors import suggestion
from rlrepro.experiments.fields import Fraction, ImportPath, NonNegative, Record, Whole, lower_case


class Linear(Record):
    """A straight line over the budget."""

    schedule: Literal["linear"]
    """The kind of schedule."""
    start: NonNegative
    """The value in the first update."""
    end: NonNegative = 0.0
    """The value at the end of the budget."""


class Exponential(Record):
    """max(floor, start * decay ** updates)."""

    schedule: Literal["exponential"]
    """The kind of schedule."""
    start: NonNegative
    """The value in the first update."""
    decay: Fraction
    """The factor applied after each update."""
    floor: NonNegative = 0.0
    """The lowest value."""


class Cosine(Record):
    """A linear rise from zero, then half a cosine over the rest of the budget."""

    schedule: Literal["cosine"]
    """The kind of schedule."""
    start: NonNegative
    """The value at the end of the warm-up."""
    end: NonNegative = 0.0
    """The value at the end of the budget."""
    warmup: Whole = 0
    """Steps of warm-up."""


class Piecewise(Record):
    """Straight lines between points, and level before the first and after the last."""

    schedule: Literal["piecewise"]
    """The kind of schedule."""
    points: tuple[tuple[Fraction, NonNegative], ...]
    """`[[progress, value], ...]`, where progress is the share of the budget that is spent. Two
    points at one progress make a jump."""

    @model_validator(mode="after")
    def _ordered(self) -> "Piecewise":
        if not self.points or any(a[0] > b[0] for a, b in pairwise(self.points)):
            raise ValueError("list the points by rising progress, as in [[0, 1e-3], [0.5, 1e-4]]")
        return self


class Function(Record):
    """Any function of the progress. A bare import path will do."""

    schedule: Literal["function"]
    """The kind of schedule."""
    function: ImportPath
    """`(progress, **kwargs) -> value`, where progress rises from 0 to 1 over the budget."""
    kwargs: dict[str, Any] = {}
    """Further arguments of the function."""


class Adaptive(Record):
    """GAE's lambda, `high` while the critic explains nothing and `low` when it explains all."""

    schedule: Literal["adaptive"]
    """The kind of schedule."""
    low: Fraction = 0.9
    """Lambda at an explained variance of 1."""
    high: Fraction = 0.98
    """Lambda at an explained variance of 0 or less."""
    smoothing: Fraction = 0.9
    """Weight of the past in the moving average of the explained variance."""

    @model_validator(mode="after")
    def _ordered(self) -> "Adaptive":
        if self.low > self.high:
            raise ValueError("low is above high; swap them")
        return self


Schedule = Linear | Exponential | Cosine | Piecewise | Function | Adaptive


def _schedule_of(*kinds: str) -> BeforeValidator:
    def tidy(value: Any) -> Any:
        if "function" in kinds and isinstance(value, str) and ":" in value:
            value = {"schedule": value}
        if not isinstance(value, dict):
            return value
        if ":" in str(value.get("schedule")):
            value = value | {"schedule": "function", "function": value["schedule"]}
        kind = lower_case(value.get("schedule"))
        if kind == "constant":
            if set(value) not in ({"schedule", "start"}, {"schedule", "value"}):
                raise ValueError("a constant schedule takes `start` alone; or write just a number")
            return value.get("start", value.get("value"))
        if kind not in kinds:
            problem = f"unknown schedule {kind!r}" if kind else "`schedule` is missing"
            raise ValueError(f"{problem}; {suggestion(kind, ['constant', *kinds])}")
        return {**value, "schedule": kind}

    return BeforeValidator(tidy)


def _schedule_kind(value: Any) -> str:
    kind = value.get("schedule") if isinstance(value, dict) else getattr(value, "schedule", None)
    return f"<{kind or 'constant'}>"


def _is_schedule(value: Any) -> bool:
    return "schedule" in value if isinstance(value, dict) else isinstance(value, Schedule)


Scheduled = Annotated[
    Annotated[NonNegative, Tag("<constant>")]
    | Annotated[Linear, Tag("<linear>")]
    | Annotated[Exponential, Tag("<exponential>")]
    | Annotated[Cosine, Tag("<cosine>")]
    | Annotated[Piecewise, Tag("<piecewise>")]
    | Annotated[Function, Tag("<function>")],
    Discriminator(_schedule_kind),
    _schedule_of("linear", "exponential", "cosine", "piecewise", "function"),
]


def _at_most_one(given: Schedule | float) -> Schedule | float:
    levels = [getattr(given, key, 0) for key in ("start", "end", "floor")]
    levels += [value for _, value in getattr(given, "points", ())]
    if (highest := given if isinstance(given, float) else max(levels)) > 1:
        raise ValueError(f"a discount is at most 1, not {highest:g}")
    return given


Discount = Annotated[Scheduled, AfterValidator(_at_most_one)]
# A schedule where the key `schedule` says so, and otherwise any value.
Argument = Annotated[
    Annotated[Any, Tag("<value>")] | Annotated[Scheduled, Tag("<schedule>")],
    Discriminator(lambda value: "<schedule>" if _is_schedule(value) else "<value>"),
]
Lambda = Annotated[
    Annotated[Fraction, Tag("<constant>")] | Annotated[Adaptive, Tag("<adaptive>")],
    Discriminator(_schedule_kind),
    _schedule_of("adaptive"),
]
