"""The settings of everything that comes before the policy: an entry of `markets` in params.yaml."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from rlrepro import InputError
from rlrepro.toolkit.settings import (
    AnyCase,
    Count,
    NonNegative,
    Positive,
    Record,
    Whole,
    read_mapping,
    safe_name,
    suggestion,
    validated,
)

Names = Annotated[
    tuple[str, ...], BeforeValidator(lambda v: v.split(",") if isinstance(v, str) else v)
]


class Fetch(Record):
    """A folder of a git repository at one commit."""

    repository: str
    """Its address."""
    commit: Annotated[str, Field(pattern=r"^[0-9a-f]{40}$")]
    """The full commit id."""
    folder: str
    """The folder that holds the Parquet files."""
    digest: str
    """The digest that those files must have."""


class Layout(Record):
    """What a file of bars may leave unsaid."""

    timezone: str | None = None
    """The zone of times that carry none, such as `America/New_York`."""
    columns: Names | None = None
    """The columns in order, for a file without a header. Unknown names are ignored."""
    dates: Annotated[Literal["day-first", "month-first"], AnyCase] | None = None
    """How to read 01/02/2024, where no row settles it."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where no price settles it."""
    stamped: Annotated[Literal["start", "end"], AnyCase] | None = None
    """Which end of a bar its time names. By default the start, but the end in NinjaTrader's
    layout. Without volume that layout may be HistData's, and needs this key."""


class Simulation(Record):
    """A market with a planted edge."""

    days: Annotated[Count, Field(le=10_000)] = 750
    """Sessions of 78 bars."""
    seed: Whole = 0
    """The seed of the price history."""
    edge: Annotated[NonNegative, Field(le=1)] = 0.3
    """The planted drift per bar, in deviations of a bar. 0 gives a random walk."""
    regime_days: Count = 25
    """The mean length of a regime."""
    plant: Annotated[Literal["volume", "regimes", "exits", "streaks"], AnyCase] = "volume"
    """What decides where the price drifts. See `market/simulate.py`."""


class BarSettings(Layout):
    """Where the bars come from: one of `fetch`, `file` and `simulate`."""

    fetch: Fetch | None = None
    """Public bars."""
    file: str | None = None
    """A CSV, Parquet or Feather file, or a folder of them."""
    simulate: Simulation | None = None
    """Simulated bars."""
    calendar: str = "XNYS"
    """The trading hours, by their name in exchange_calendars. `24/7` and `24/5` are two."""
    allow_sparse: bool = False
    """Study the bars even if too many are missing for the fills to mean much."""

    @model_validator(mode="after")
    def _one_source(self) -> "BarSettings":
        if sum(source is not None for source in (self.fetch, self.file, self.simulate)) != 1:
            raise ValueError("give exactly one of `fetch`, `file` and `simulate`")
        return self


class PeriodSettings(Record):
    """Lengths in sessions. Training takes all that comes before."""

    validation: Count = 150
    """Sessions on which checkpoints are chosen."""
    test: Count = 252
    """Sessions in each fold's test."""
    purge: Count = 10
    """Sessions left out before validation, and again before the test."""
    folds: Annotated[Count, Field(le=100)] = 1
    """Consecutive test periods to walk forward through. Each has its own advisers and policy."""


class Costs(Record):
    """What each fill costs, in basis points of its value."""

    commission: Annotated[NonNegative, Field(le=1000)] = 0.5
    """Paid to the broker."""
    slippage: Annotated[NonNegative, Field(le=1000)] = 2.0
    """How much worse than the quoted price an order fills."""


class RegimeSettings(Record):
    """Phase one."""

    batches: Count = 80
    """Training batches."""
    epochs: Count | None = None
    """Passes over all training sequences, in place of `batches`."""
    batch_size: Count = 32
    """Sequences in a batch."""
    width: Annotated[Count, Field(multiple_of=4, le=4096)] = 32
    """The width of the Transformer, and of its feed-forward layers."""
    learning_rate: Positive = 1e-2
    """AdamW's highest step size."""
    beta: NonNegative = 0.05
    """Weight of the KL term."""
    seed: Whole = 0
    """Added to each run's, as the seed of weights and batches."""
    device: Annotated[Literal["cpu", "cuda"], AnyCase] = "cpu"
    """Where to train."""


class SizingSettings(Record):
    """Phase two."""

    epochs: Count = 16
    """Passes over the training setups. The best on validation is kept."""
    batch_size: Count = 512
    """Setups in a batch."""
    learning_rate: Positive = 1e-2
    """Adam's step size."""
    sparsity: NonNegative = 0.002
    """Weight of the penalty on each input that a network uses."""


class Market(Record):
    """Several price histories, prepared alike."""

    instruments: Annotated[
        dict[Annotated[str, AfterValidator(safe_name)], BarSettings], Field(min_length=1)
    ]
    """Each one's bars."""
    rule: str | None = None
    """The function that finds the setups, as `rules.py:name` or `module:name`. By default they are
    returns into a gap."""
    periods: PeriodSettings = PeriodSettings()
    costs: Costs = Costs()
    regime: RegimeSettings = RegimeSettings()
    sizing: SizingSettings = SizingSettings()
    portfolio: bool = True
    """Also report an account that holds an equal share of each instrument's."""
    tried: dict[str, Count] = {}
    """The variants that were tried on these prices before, by a description of each group. The
    deflated Sharpe ratio counts them beside the experiment's arms."""


def read_market(params: Path, name: str) -> Market:
    markets = read_mapping(params).get("markets")
    if not isinstance(markets, dict):
        raise InputError(f"{params} has no `markets`; list each market's settings under that key")
    if name not in markets:
        raise InputError(f"{params} has no market {name!r}; {suggestion(name, markets)}")
    try:
        safe_name(name)
    except ValueError as error:
        raise InputError(f"{params}: markets: {error}") from None

    def place(keys: Iterable[str]) -> str:
        return ".".join(["markets", name, *keys])

    return validated(Market, markets[name], params, place)
