"""Words and numbers that the sections of both versions of the study share."""

import numpy as np

NOT_RECORDED = (
    "The daily returns and trades of these runs have not been recorded. Run "
    "python -m rlrepro.studies.trading backtest FILE, and then rlrepro report FILE."
)


def span(interval: tuple[float, float] | None) -> str:
    if interval is None:
        return "one seed"
    low, high = interval
    return f"{low:.2f} to {high:.2f}" if low < high else "no spread"


def percent(share: float) -> str:
    return "none" if np.isnan(share) else f"{share:.1%}"
