"""The study's commands: `python -m rlrepro.studies.trading --help`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from rlrepro.studies.trading.settings import BarSettings, Costs, Layout, read_market
from rlrepro.toolkit.commands import File, Workers, new_app, pins, require_extra, run_app
from rlrepro.toolkit.settings import validated

PARAMS = Path("experiments/trading/params.yaml")
DATA = Path("data/trading")

app = new_app("The trading study. It places no orders.")
Name = Annotated[str, typer.Argument(metavar="MARKET", help="A key of `markets` in params.yaml.")]
Params = Annotated[Path, typer.Option(help="The file that lists the markets.")]
Bars = Annotated[Path, typer.Argument(help="A CSV, Parquet or Feather file, or a folder.")]
Timezone = Annotated[str | None, typer.Option(help="The zone of times without one.")]
Columns = Annotated[str | None, typer.Option(help="Such as time,open,high,low,...")]
Dates = Annotated[str | None, typer.Option(help="day-first or month-first.")]
Decimal = Annotated[str | None, typer.Option(help="The decimal mark.")]
Stamped = Annotated[str | None, typer.Option(help="start or end.")]
HOURS = "Trading hours, such as 24/7."
SEEDS = "By default as many as a verdict needs."
SPARSE = "Go on although many bars are missing."
RULE = "Your own function from bars to setups, such as rules.py:breakout."
STAGES = "Stages, one by one"


@app.callback()
def _check() -> None:
    require_extra("trading", "exchange_calendars", "pyarrow")


@app.command()
def run(file: File, workers: Workers = None) -> None:
    """Run an experiment from bars to report, without DVC."""
    from rlrepro.studies.trading.pipeline import run_study

    run_study(file, workers)


@app.command()
def study(
    path: Bars,
    name: Annotated[str | None, typer.Option(help="By default the file's.")] = None,
    timezone: Timezone = None,
    columns: Columns = None,
    dates: Dates = None,
    decimal: Decimal = None,
    stamped: Stamped = None,
    calendar: Annotated[str | None, typer.Option(help=HOURS)] = None,
    allow_sparse: Annotated[bool, typer.Option("--allow-sparse", help=SPARSE)] = False,
    rule: Annotated[str | None, typer.Option(help=RULE)] = None,
    commission: Annotated[float, typer.Option(help="Basis points of each fill.")] = 0.5,
    slippage: Annotated[float, typer.Option(help="Basis points of each fill.")] = 2.0,
    seeds: Annotated[int | None, typer.Option(min=2, max=100, help=SEEDS)] = None,
    workers: Workers = None,
) -> None:
    """Walk forward through a file of bars, with periods that fit its length, to a report."""
    from rlrepro.studies.trading.own_bars import declare
    from rlrepro.studies.trading.pipeline import run_study

    layout = _layout(path, timezone, columns, dates, decimal, stamped)
    given = {"file": path.as_posix(), "calendar": calendar, "allow_sparse": allow_sparse or None}
    source = layout.model_dump() | given
    bars = validated(BarSettings, {key: v for key, v in source.items() if v is not None}, path)
    costs = validated(Costs, {"commission": commission, "slippage": slippage}, path)
    run_study(declare(bars, name, rule, costs, seeds), workers)


def _layout(path: Path, *given: str | None) -> Layout:
    return validated(Layout, dict(zip(Layout.model_fields, given, strict=True)), path)


@app.command()
def inspect(
    path: Bars,
    timezone: Timezone = None,
    columns: Columns = None,
    dates: Dates = None,
    decimal: Decimal = None,
    stamped: Stamped = None,
    calendar: Annotated[str, typer.Option(help=HOURS)] = "XNYS",
) -> None:
    """Show how a file of bars is read. The options are keys of a market's `bars`."""
    from rlrepro.studies.trading.market.bars import MERGE, MIN_COVERAGE, read_bars
    from rlrepro.studies.trading.market.calendars import coverage

    table = read_bars(path, _layout(path, timezone, columns, dates, decimal, stamped), calendar)
    print(table[list(MERGE)].to_string(max_rows=10))
    print(f"{len(table):,} bars in {table['day'].nunique():,} sessions")
    print(f"{coverage(table):.1%} of their slots have a bar, and a study needs {MIN_COVERAGE:.0%}")


@app.command()
def prepare(market: Name, params: Params = PARAMS) -> None:
    """Run the stages that need no experiment file. `advice` comes next."""
    bars(market, params)
    setups(market, params)


@app.command(rich_help_panel=STAGES)
def bars(market: Name, params: Params = PARAMS) -> None:
    """Fetch, read or simulate the bars."""
    from rlrepro.studies.trading.prepare import write_bars

    write_bars(read_market(params, market), DATA / market)


@app.command(rich_help_panel=STAGES)
def setups(market: Name, params: Params = PARAMS) -> None:
    """Detect the setups and compute their inputs."""
    from rlrepro.studies.trading.prepare import write_setups

    write_setups(read_market(params, market), DATA / market)


@app.command(rich_help_panel=STAGES)
def advice(file: File, workers: Workers = None) -> None:
    """Train the advisers and classifiers of each fold and seed."""
    from rlrepro.studies.trading.pipeline import read_study
    from rlrepro.studies.trading.prepare import write_advice

    write_advice(*read_study(file), workers)


@app.command(rich_help_panel=STAGES)
def backtest(file: File, workers: Workers = None) -> None:
    """After `rlrepro evaluate`: replay the tests, and record what the report needs of them."""
    from rlrepro.studies.trading.backtest import write_backtest
    from rlrepro.studies.trading.pipeline import read_study

    write_backtest(*read_study(file), file, workers)


if __name__ == "__main__":
    os.environ.update(pins())  # before torch is imported
    run_app(app, "python -m rlrepro.studies.trading")
