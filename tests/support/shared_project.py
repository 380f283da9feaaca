"""One working folder and one worker for a module's tests, each with experiments of its own."""

import json
import logging
import shutil
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

import pytest

from rlrepro.cli.run import run_stages
from rlrepro.planning.planner import make_plan
from rlrepro.results.tables import read_table
from rlrepro.store.keys import jobs_of
from rlrepro.workers.pool import LocalPool
from toy_runs import SEARCH_PATH, write_experiment

SUPPORT = Path(__file__).parent


@dataclass(frozen=True)
class Written:
    """An experiment, whose outputs and store are in a folder of its own."""

    file: Path
    out: Path

    def run(self, *stages, overrides=(), fresh=False):
        run_stages(stages or ("train", "evaluate"), self.file, overrides, self.out, fresh=fresh)
        return self

    def plan(self, *overrides):
        return make_plan(self.file, overrides, self.out)

    def keys(self, arm, *overrides):
        return [job.key for job in jobs_of(self.plan(*overrides)) if job.id.arm == arm]

    def folder(self, *parts):
        return self.out.joinpath("runs", self.file.stem, *map(str, parts))

    def rows(self, table, arm):
        rows = read_table(self.out / "results" / self.file.stem / f"{table}.csv")
        return [row for row in rows if row["arm"] == arm]

    def summary(self):
        return json.loads((self.out / "reports" / self.file.stem / "summary.json").read_bytes())


def experiment(name, arms, out=None, **keys):
    return Written(write_experiment(Path(), arms, name, **keys), out or Path(f"out-{name}"))


@contextmanager
def shared_project(folder, *scripts):
    """Every command in the block gets the same worker, which imports torch only once."""
    for script in scripts:
        shutil.copy(SUPPORT / script, folder)
    log = logging.getLogger("rlrepro")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("PYTHONPATH", SEARCH_PATH)
        with closing(LocalPool(1)) as pool:
            for module in ("workers.pool", "cli.verify", "cli.tune"):
                patch.setattr(f"rlrepro.{module}.open_pool", lambda *_, **__: nullcontext(pool))
            level = log.level
            log.setLevel(logging.INFO)
            yield
            log.setLevel(level)
