"""Reinforcement-learning experiments that anyone can check.

The public API is the names in `__all__`, here, in `rlrepro.charts` and in the modules of
`rlrepro.toolkit`. Every other module is private.
"""

from importlib import import_module
from typing import Any

__version__ = "0.3.0"

# Imported on first use, so that `rlrepro --help` loads neither torch nor pandas.
_HOMES = {
    "FinishedRun": "rlrepro.results.testing",
    "InputError": "rlrepro.errors",
    "MergeFrames": "rlrepro.training.environments.wrappers",
    "Results": "rlrepro.results.loading",
    "RunError": "rlrepro.errors",
    "figures": "rlrepro.reports.notebooks",
    "load": "rlrepro.training.policy",
    "map_runs": "rlrepro.cli.map_runs",
    "run": "rlrepro.cli.run",
    "Section": "rlrepro.reports.document",
    "Simulator": "rlrepro.training.simulators.interface",
    "judge": "rlrepro.analysis.verdicts",
    "load_results": "rlrepro.results.loading",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rlrepro' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
