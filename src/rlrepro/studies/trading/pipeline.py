"""All the study's stages in order, without DVC."""

from pathlib import Path

from rlrepro import InputError
from rlrepro.studies.trading import prepare
from rlrepro.studies.trading.backtest import write_backtest
from rlrepro.studies.trading.settings import Market, read_market
from rlrepro.toolkit.commands import require_extra
from rlrepro.toolkit.stages import Outline, read_outline, run_stages


def read_study(file: Path) -> tuple[Market, Path, Outline]:
    """An experiment's market, the data folder that is named after it, and the experiment."""
    require_extra("trading", "arch", "sklearn")
    outline = read_outline(file)
    folders = {arm.test_env.kwargs.get("data") for arm in outline.settings}
    if len(folders) > 1 or not isinstance(folder := folders.pop(), str):
        raise InputError(f"{file}: give all arms one base.env.kwargs.data: data/trading/MARKET")
    return read_market(outline.params, Path(folder).name), Path(folder), outline


def run_study(file: Path, workers: int | None = None) -> None:
    market, data, outline = read_study(file)
    if data not in outline.inputs:
        raise InputError(f"{file}: list {data} under `inputs`, or new bars would retrain nothing")
    prepare.write_bars(market, data)
    prepare.write_setups(market, data)
    prepare.write_advice(market, data, outline, workers)
    run_stages(("plan", "train", "evaluate"), file, workers=workers)
    write_backtest(market, data, outline, file, workers)
    run_stages(("report",), file)
