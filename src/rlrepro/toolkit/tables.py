"""Tables as users save them, read as `rlrepro compare` reads them."""

import pandas as pd

from rlrepro.errors import InputError
from rlrepro.results.readers.sheets import CellError, spelt_numbers
from rlrepro.results.readers.text_files import read_cells

__all__ = ["read_cells", "read_numbers"]


def read_numbers(cells: pd.DataFrame, decimal: str | None = None) -> pd.DataFrame:
    """Texts as numbers, with NaN for empty ones. A refusal names the cell by index and column.

    `decimal` is "." or ",". Without it, the cells must show which mark they all use.

    >>> read_numbers(pd.DataFrame({"price": ["1.234,5", "2,25", ""]}))["price"].tolist()
    [1234.5, 2.25, nan]
    """
    try:
        values = spelt_numbers(cells.fillna("").to_numpy(object), decimal, doubt_points=False)
    except CellError as error:
        fix = "; give `decimal`" if error.kind == "ambiguous" else ""
        row, column = cells.index[error.row], cells.columns[error.column]
        raise InputError(f"{row}: {error}, in {column}{fix}") from None
    return pd.DataFrame(values, cells.index, cells.columns)
