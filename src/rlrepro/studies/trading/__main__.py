"""The study's commands: `python -m rlrepro.studies.trading --help`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from rlrepro.studies.trading.settings import Costs, Layout, Market, read_any_market, read_market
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
    commission: Annotated[float, typer.Option(help="Basis points of each fill.")] = 0.5,
    slippage: Annotated[float, typer.Option(help="Basis points of each fill.")] = 2.0,
    seeds: Annotated[int, typer.Option(min=2, max=100, help="Each has its own advisers.")] = 5,
    workers: Workers = None,
) -> None:
    """Walk forward through a file of bars, with periods that fit its length, to a report."""
    from rlrepro.studies.trading.pipeline import run_study
    from rlrepro.studies.trading.v1.own_bars import declare

    layout = _layout(path, timezone, columns, dates, decimal, stamped)
    costs = validated(Costs, {"commission": commission, "slippage": slippage}, path)
    run_study(declare(path, name, layout, calendar, costs, seeds), workers)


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
    from rlrepro.studies.trading.market.bars import MERGE, read_bars

    bars = read_bars(path, _layout(path, timezone, columns, dates, decimal, stamped), calendar)
    print(bars[list(MERGE)].to_string(max_rows=10))
    print(f"{len(bars):,} bars in {bars['day'].nunique():,} sessions")


@app.command()
def prepare(market: Name, params: Params = PARAMS) -> None:
    """Run the stages that need no experiment file. For Setups-v1, `advice` comes next."""
    from rlrepro.studies.trading.prepare import prepare_all
    from rlrepro.studies.trading.v1.prepare import bars, setups

    settings = read_any_market(params, market)
    if isinstance(settings, Market):
        prepare_all(settings, DATA / market)
    else:
        bars(settings, DATA / market)
        setups(settings, DATA / market)


def _run_stage(name: str, market: str, params: Path) -> None:
    from rlrepro.studies.trading import prepare
    from rlrepro.studies.trading.v1 import prepare as prepare_v1

    settings = (read_market if name in ("regime", "risk") else read_any_market)(params, market)
    getattr(prepare if isinstance(settings, Market) else prepare_v1, name)(settings, DATA / market)


def _add_stage(name: str, summary: str) -> None:
    def command(market: Name, params: Params = PARAMS) -> None:
        _run_stage(name, market, params)

    app.command(name, help=summary, rich_help_panel=STAGES)(command)


_add_stage("bars", "Fetch, read or simulate the bars.")
_add_stage("setups", "Detect the setups and compute their inputs.")
_add_stage("regime", "For Setups-v0: train the regime engine.")
_add_stage("risk", "For Setups-v0: train the risk ensemble.")


@app.command(rich_help_panel=STAGES)
def advice(file: File, workers: Workers = None) -> None:
    """For Setups-v1: train the advisers and classifiers of each fold and seed."""
    from rlrepro.studies.trading.pipeline import write_advice

    write_advice(file, workers)


@app.command(rich_help_panel=STAGES)
def backtest(file: File, workers: Workers = None) -> None:
    """After `rlrepro evaluate`: replay the tests, and record what the report needs of them."""
    from rlrepro.studies.trading.pipeline import write_backtest

    write_backtest(file, workers)


if __name__ == "__main__":
    os.environ.update(pins())  # before torch is imported
    run_app(app, "python -m rlrepro.studies.trading")
