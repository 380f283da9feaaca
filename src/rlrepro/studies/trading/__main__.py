"""The study's commands: `python -m rlrepro.studies.trading --help`."""

import logging
import os
import sys
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer
from pydantic import ValidationError

from rlrepro.cli.options import File, Workers
from rlrepro.errors import InputError, RunError
from rlrepro.studies.trading.settings import Layout, Market, explain, read_market
from rlrepro.training.pins import pins

PARAMS = Path("experiments/trading/params.yaml")
DATA = Path("data/trading")

app = typer.Typer(
    help="The trading study. It places no orders.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
Name = Annotated[str, typer.Argument(metavar="MARKET", help="A key of `markets` in params.yaml.")]
Params = Annotated[Path, typer.Option(help="The file that lists the markets.")]


@app.command()
def run(file: File, workers: Workers = None) -> None:
    """Run an experiment from bars to report, without DVC."""
    from rlrepro.studies.trading.pipeline import run_study

    run_study(file, workers)


@app.command()
def inspect(
    path: Annotated[Path, typer.Argument(help="A CSV or Parquet file, or a folder of them.")],
    timezone: Annotated[str | None, typer.Option(help="The zone of times without one.")] = None,
    columns: Annotated[str | None, typer.Option(help="Such as time,open,high,low,...")] = None,
    dates: Annotated[str | None, typer.Option(help="day-first or month-first.")] = None,
    decimal: Annotated[str | None, typer.Option(help="The decimal mark.")] = None,
    stamped: Annotated[str | None, typer.Option(help="start or end.")] = None,
    calendar: Annotated[str, typer.Option(help="Trading hours, such as 24/7.")] = "XNYS",
) -> None:
    """Show how a file of bars is read. The options are keys of a market's `bars`."""
    from rlrepro.studies.trading.market.bars import MERGE, read_bars

    given = {"timezone": timezone, "columns": columns, "dates": dates, "decimal": decimal}
    try:
        layout = Layout.model_validate(given | {"stamped": stamped})
    except ValidationError as error:
        raise InputError(explain(error)) from error
    bars = read_bars(path, layout, calendar)
    print(bars[list(MERGE)].to_string(max_rows=10))
    print(f"{len(bars):,} bars in {bars['day'].nunique():,} sessions")


@app.command()
def prepare(market: Name, params: Params = PARAMS) -> None:
    """Run the four stages that come before the policy."""
    from rlrepro.studies.trading.prepare import prepare_all

    prepare_all(read_market(params, market), DATA / market)


def _add_stage(name: str, summary: str) -> None:
    def command(market: Name, params: Params = PARAMS) -> None:
        from rlrepro.studies.trading import prepare

        stage: Callable[[Market, Path], None] = getattr(prepare, name)
        stage(read_market(params, market), DATA / market)

    app.command(name, help=summary, rich_help_panel="Stages, one by one")(command)


_add_stage("bars", "Fetch, read or simulate the bars.")
_add_stage("setups", "Detect the setups and compute their inputs.")
_add_stage("regime", "Phase one: train the regime engine.")
_add_stage("risk", "Phase two: train the risk ensemble.")


@app.command(rich_help_panel="Stages, one by one")
def backtest(file: File, workers: Workers = None) -> None:
    """After `rlrepro evaluate`: record the test's daily returns and trades."""
    from rlrepro.studies.trading.backtest import write_backtest

    write_backtest(file, workers)


def main() -> None:
    os.environ.update(pins())  # before torch is imported
    logger = logging.getLogger("rlrepro")
    logger.addHandler(logging.StreamHandler(sys.stdout))
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        if not (find_spec("exchange_calendars") and find_spec("pyarrow")):
            raise InputError("this study needs its extra: pip install 'rlrepro[trading]'")
        app(prog_name="python -m rlrepro.studies.trading")
    except (InputError, RunError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)


if __name__ == "__main__":
    main()
