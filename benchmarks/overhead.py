"""What the train stage spends per run, at 20 and at 200 tiny runs, locally and on a cluster."""

import logging
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from distributed import LocalCluster

from rlrepro.cli.train import train
from rlrepro.experiments.schema import Experiment
from rlrepro.planning.planner import plan_of
from rlrepro.workers.pool import open_pool

WORKERS = 2
TINY = {
    "env": {"id": "CartPole-v1"},
    "agent": {"n_steps": 16, "batch_size": 16, "n_epochs": 1},
    "steps": 16,
    "evaluation": {"validation_episodes": 0},
}


def cpu_seconds() -> float:
    total = time.process_time()
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += sum(child.cpu_times()[:2])
    return total


def measure(name: str, address: str | None) -> None:
    plans = {
        runs: plan_of(Experiment(base=TINY, arms={"a": {}}, seeds=runs), Path("tiny.yaml"))
        for runs in (8, 20, 200)
    }
    costs = {}
    with (
        tempfile.TemporaryDirectory() as out,
        open_pool(plans[8], Path(out, ".rlrepro"), WORKERS, address) as pool,
    ):
        for runs, plan in plans.items():  # the first starts the workers, and is not reported
            wall, cpu = time.perf_counter(), cpu_seconds()
            train(plan, Path(out), pool, fresh=True)
            costs[runs] = ((time.perf_counter() - wall) / runs, (cpu_seconds() - cpu) / runs)
    for clock, few, many in zip(("wall", "CPU"), costs[20], costs[200], strict=True):
        print(f"| {name} | {clock} | {few * 1000:.0f} | {many * 1000:.0f} | {many / few:.2f} |")


if __name__ == "__main__":
    print(
        "| Pool | Clock | ms per run, of 20 | ms per run, of 200 | Ratio |\n|---|---|---|---|---|"
    )
    measure("Local", None)
    with LocalCluster(
        n_workers=WORKERS,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.ERROR,
    ) as cluster:
        measure("Dask", cluster.scheduler_address)
