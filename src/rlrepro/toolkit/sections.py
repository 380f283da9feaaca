"""The choices and intervals of the report, for sections that should agree with it."""

from rlrepro.analysis.verdicts import mean_interval
from rlrepro.formatting import listing
from rlrepro.results.loading import median_seed

__all__ = ["listing", "mean_interval", "median_seed"]
