"""Where an instrument's bars, setups and advice are kept."""

from pathlib import Path
from typing import NamedTuple

from rlrepro.studies.trading.trader import book


class Instrument(NamedTuple):
    data: Path  # data/trading/MARKET
    name: str

    @property
    def bars_file(self) -> Path:
        return self.data / "bars" / f"{self.name}.parquet"

    @property
    def setups_file(self) -> Path:
        return self.data / "setups" / f"{self.name}.npz"

    def advice_file(self, fold: int, seed: int | str) -> Path:
        """It holds the regime vectors, the proposals and each classifier's votes."""
        return self.data / "advice" / self.name / f"fold-{fold}-seed-{seed}.npz"

    def read_setups(self) -> book.Setups:
        return book.Setups(**book.read_arrays(self.setups_file))
