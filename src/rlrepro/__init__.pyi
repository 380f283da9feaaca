# For type checkers and editors, which cannot follow the lazy imports of __init__.py.

from rlrepro.analysis.verdicts import judge as judge
from rlrepro.cli.map_runs import map_runs as map_runs
from rlrepro.cli.run import run as run
from rlrepro.errors import InputError as InputError
from rlrepro.errors import RunError as RunError
from rlrepro.reports.document import Section as Section
from rlrepro.reports.notebooks import figures as figures
from rlrepro.results.loading import Results as Results
from rlrepro.results.loading import load_results as load_results
from rlrepro.results.testing import FinishedRun as FinishedRun
from rlrepro.training.environments.wrappers import MergeFrames as MergeFrames
from rlrepro.training.policy import load as load
from rlrepro.training.simulators.interface import Simulator as Simulator

__version__: str
