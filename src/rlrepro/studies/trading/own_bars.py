"""From a user's file of bars to the market and the experiment that study it."""

import io
import re
from importlib.resources import files
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from rlrepro import InputError
from rlrepro.studies.trading.market.bars import read_bars
from rlrepro.studies.trading.prepare import setups_in
from rlrepro.studies.trading.settings import BarSettings, Costs, Market, PeriodSettings
from rlrepro.toolkit.files import write_atomically
from rlrepro.toolkit.settings import safe_name

MIN_SESSIONS = 150
MIN_TEST = 63  # sessions, which touch three months on any calendar
MAX_FOLDS = 4
TESTED_SHARE = 0.57


def fitting_periods(sessions: int) -> PeriodSettings:
    """Over half of the history is tested, in as many folds as have a quarter of a year each.

    >>> fitting_periods(150), fitting_periods(1395).test
    (PeriodSettings(validation=20, test=63, purge=2, folds=1), 198)
    """
    if sessions < MIN_SESSIONS:
        raise InputError(
            f"the bars cover {sessions} sessions, and training, validation and one test need "
            f"{MIN_SESSIONS}; export a longer history"
        )
    folds = min(MAX_FOLDS, int(TESTED_SHARE * sessions) // MIN_TEST)
    test = MIN_TEST if folds == 1 else int(TESTED_SHARE * sessions) // folds
    purge = 2 if sessions < 500 else 10
    return PeriodSettings(validation=max(20, sessions // 10), test=test, purge=purge, folds=folds)


def declare(
    source: BarSettings, name: str | None, rule: str | None, costs: Costs, seeds: int | None
) -> Path:
    """Write `experiments/trading/NAME/`, and give its experiment file.

    Nothing is written for bars that cannot be studied, and no file with other content is replaced.
    """
    path = Path(str(source.file))
    words = path.stem + (f" {rule.rpartition(':')[2]}" if rule else "")
    name = name or re.sub(r"[^A-Za-z0-9]+", "-", words).strip("-")[:50] or "bars"
    try:
        safe_name(name)
    except ValueError as error:
        raise InputError(f"--name: {error}") from None
    if name.lower() in ("params", "dvc"):
        raise InputError(f"{name}.yaml would be taken for a pipeline's file; give another --name")
    given = source.model_dump(mode="json", exclude_unset=True)
    bars = read_bars(path, source, given.get("calendar"))
    try:
        periods = fitting_periods(bars["day"].nunique())
        setups_in(bars, Market(instruments={name: source}, rule=rule, periods=periods), name)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None

    market = {
        "instruments": {name: {"file": source.file} | given},
        **({"rule": rule} if rule else {}),
        "periods": periods.model_dump(),
        "costs": costs.model_dump(),
    }
    folder = Path("experiments", "trading", name)
    file = folder / f"{name}.yaml"
    texts = {
        folder / "params.yaml": _dumped({"markets": {name: market}}),
        file: _dumped(_experiment(path, file, periods, seeds)),
    }
    for target, text in texts.items():
        if target.exists() and target.read_bytes() != text:
            raise InputError(
                f"{target} exists with other settings; give another --name, or run it as it is "
                f"with `python -m rlrepro.studies.trading run {file}`"
            )
    for target, text in texts.items():
        write_atomically(target, text)
    return file


def _experiment(
    path: Path, file: Path, periods: PeriodSettings, seeds: int | None
) -> dict[str, Any]:
    data = f"data/trading/{file.stem}"
    kwargs = {"data": data, "instrument": file.stem}
    shared = YAML(typ="safe").load(files(__package__).joinpath("own_study.yaml").read_bytes())
    return {
        "question": f"Does the three-phase agent find an edge in {path.name}, after costs?",
        "notes": (
            f"A backtest of the bars in {path.name}, and no advice to trade. Each task is a test "
            f"period of {periods.test} sessions. The arms' environments differ only in how a trade "
            "is sized and ended, and in whether the account simply holds: prices, setups and costs "
            "are the same for all. To regenerate every stage, "
            f"run python -m rlrepro.studies.trading run {file.as_posix()}."
        ),
        **({"seeds": seeds} if seeds else {}),
        "inputs": [data],
        "base": {"use": {"trading": "v1"}, "env": {"kwargs": kwargs}},
        "tasks": {f"fold-{n}": {"env": {"kwargs": {"fold": n}}} for n in range(periods.folds)},
        **shared,
    }


def _dumped(content: dict[str, Any]) -> bytes:
    stream = io.BytesIO()
    writer = YAML()
    writer.width = 1000
    writer.dump(content, stream)
    return stream.getvalue()
