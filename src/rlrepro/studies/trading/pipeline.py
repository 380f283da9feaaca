"""The stages of either version of the study, and all of them in order, without DVC."""

from pathlib import Path

from rlrepro import InputError
from rlrepro.studies.trading import backtest, prepare
from rlrepro.studies.trading.settings import Basket, Market, read_any_market
from rlrepro.studies.trading.v1 import prepare as prepare_v1
from rlrepro.toolkit.commands import require_extra
from rlrepro.toolkit.stages import Outline, read_outline, run_stages


def _market_of(outline: Outline, file: Path) -> tuple[Market | Basket, Path]:
    """The market is the one that the experiment's data folder is named after."""
    data = backtest.data_folder(outline, file)
    market = read_any_market(outline.params, data.name)
    if isinstance(market, Basket):
        require_extra("trading", "arch", "sklearn")
    return market, data


def write_advice(file: Path, workers: int | None = None) -> None:
    outline = read_outline(file)
    market, data = _market_of(outline, file)
    if not isinstance(market, Basket):
        raise InputError(f"{data.name} has `bars`, so its advisers come from `regime` and `risk`")
    prepare_v1.advice(market, data, outline, workers)


def write_backtest(file: Path, workers: int | None = None) -> None:
    outline = read_outline(file)
    if not all(arm.env.id.endswith("Setups-v1") for arm in outline.settings):
        backtest.write_backtest(file, workers)
        return
    market, data = _market_of(outline, file)
    if not isinstance(market, Basket):
        raise InputError(f"{data.name} has `bars`, and Setups-v1 needs `instruments`")
    from rlrepro.studies.trading.v1.backtest import write_backtest as write

    write(market, data, outline, file, workers)


def run_study(file: Path, workers: int | None = None) -> None:
    outline = read_outline(file)
    market, data = _market_of(outline, file)
    if data not in outline.inputs:
        raise InputError(f"{file}: list {data} under `inputs`, or new bars would retrain nothing")
    if isinstance(market, Basket):
        prepare_v1.bars(market, data)
        prepare_v1.setups(market, data)
        prepare_v1.advice(market, data, outline, workers)
    else:
        prepare.prepare_all(market, backtest.market_folder(outline, file))
    run_stages(("plan", "train", "evaluate"), file, workers=workers)
    write_backtest(file, workers)
    run_stages(("report",), file)
