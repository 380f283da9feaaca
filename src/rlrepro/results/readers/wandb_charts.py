"""A chart that W&B has exported: its axis, then each `RUN - METRIC` with `__MIN` and `__MAX`."""

import numpy as np

from rlrepro.errors import InputError
from rlrepro.formatting import listing
from rlrepro.results.readers.columns import Labels, Scores
from rlrepro.results.readers.headings import role
from rlrepro.results.readers.hints import Hints, option
from rlrepro.results.readers.sheets import Sheet

_BANDS = ("__MIN", "__MAX")


def is_chart(sheet: Sheet) -> bool:
    return any(" - " in name and name.upper().endswith(_BANDS) for name in sheet.header)


def chart_layout(sheet: Sheet, hints: Hints) -> tuple[Labels, Scores, dict[int, str], list[str]]:
    """Its axis, its curves, the name of the run in each, and what a reader should know."""
    by_metric: dict[str, dict[int, str]] = {}
    axis, others = _axis(sheet, hints)
    for column, name in enumerate(sheet.header):
        run, _, metric = name.rpartition(" - ")
        if column in (axis, *others) or name.upper().endswith(_BANDS) or metric == "_step":
            continue
        if hints.columns.get(name) != "ignore" and hints.columns.get(metric) != "ignore":
            by_metric.setdefault(metric, {})[column] = run.removeprefix("Group: ") or name
    metrics = [m for m in by_metric if hints.columns.get(m) == "score"] or list(by_metric)
    if len(metrics) != 1:
        raise InputError(
            f"{sheet.path} is a W&B chart of {listing(metrics) or 'nothing'}; choose one metric "
            f"with {option('--column', (metrics or ['NAME'])[0], 'score')}"
        )
    runs, banded = by_metric[metrics[0]], []
    for column, run in runs.items():
        name = sheet.header[column]  # runs may share it, and then their bands stand in their order
        ends = [[c for c, own in enumerate(sheet.header) if own == name + end] for end in _BANDS]
        band = [c for own in ends for c in own[sheet.header[:column].count(name) :][:1]]
        if band and (np.ptp(sheet.numbers(band), axis=1) > 0).any():
            banded.append(run)
    notes = [
        f"In {sheet.path.name}, each curve of {listing(banded)} is a mean of several values, and "
        "counts as one seed. To compare seeds, export the chart with its runs ungrouped."
    ]
    labels = Labels([], [], [], [], [axis], [], [], list(runs))
    return labels, Scores(list(runs), "arms"), runs, notes * bool(banded)


def _axis(sheet: Sheet, hints: Hints) -> tuple[int, list[int]]:
    """The column of steps, and the others that are no curves, as a spreadsheet may have added."""
    roles = {
        column: hints.columns.get(sheet.name(column)) or role(name)
        for column, name in enumerate(sheet.header)
        if " - " not in name
    }
    plain = [column for column, said in roles.items() if said not in ("ignore", "remark", "index")]
    if len(plain) > 1:
        name = sheet.name(min(plain[::-1], key=lambda column: roles[column] == "step"))
        raise InputError(
            f"{sheet.path} is a W&B chart, and {name!r} is neither its axis nor a curve; give "
            f"{option('--column', name, 'ignore')}"
        )
    axis = (plain or list(roles) or [0])[0]
    return axis, [column for column in roles if column != axis]
