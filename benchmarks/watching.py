"""What watching its reads adds to a run: CPU time with it over CPU time without, in turns.

Each pair of runs is made in two warm workers, of which one has no hooks at all.
"""

import statistics
import tempfile
import time
from contextlib import chdir, closing
from pathlib import Path

from rlrepro.experiments.schema import Experiment
from rlrepro.planning.planner import plan_of
from rlrepro.processes import Child
from rlrepro.store.keys import Job, jobs_of
from rlrepro.training.pins import pins
from rlrepro.training.reads.recording import Known, Recording, recorder

PAIRS = 11
ENVIRONMENT = """
import os, pathlib, gymnasium

class Reading(gymnasium.Wrapper):
    def reset(self, **arguments):
        self.bonus = float(pathlib.Path("bonus.txt").read_text()) * int(os.getenv("BONUS", 1))
        return super().reset(**arguments)
"""
CART_POLE = {"id": "CartPole-v1", "simulator": "gymnasium"}
CASES = {
    "Fused PPO, compiled CartPole": {
        "env": {"id": "CartPole-v1", "simulator": "compiled"},
        "steps": 100_000,
    },
    "Fused PPO, a wrapper that reads a file and a variable in each episode": {
        "env": CART_POLE | {"wrappers": ["reading:Reading"]},
        "steps": 25_000,
    },
    "Stock PPO, CartPole": {"env": CART_POLE, "agent": {"engine": "sb3"}, "steps": 2048},
}


class Trainer:
    def timed(self, job: Job, watched: bool) -> float:
        from rlrepro.training.loop import train

        with tempfile.TemporaryDirectory() as scratch:
            folder, start = Path(scratch), time.process_time()
            if watched:
                known = Known(job.sources, frozenset(job.depends_on["libraries"]))
                recording = Recording(folder, job.settings, 0, known, (folder,))
                with recorder().watching(recording):
                    train(job.settings, 0, folder, recording.settle)
                recording.finish()
            else:
                train(job.settings, 0, folder)
            return time.process_time() - start


def main() -> None:
    print("| Run | CPU seconds | Median ratio | Quartiles |\n|---|--:|--:|---|")
    with tempfile.TemporaryDirectory() as project, chdir(project):
        Path("reading.py").write_text(ENVIRONMENT)
        Path("bonus.txt").write_text("1")
        plain, watching = (Child("watching:Trainer", environ=pins()) for _ in range(2))
        with closing(plain), closing(watching):
            plain.receive(), watching.receive()
            for name, base in CASES.items():
                [job] = jobs_of(plan_of(Experiment(base=base, arms={"a": {}}, seeds=1), Path("a")))
                pairs = []
                for _ in range(PAIRS + 1):  # at once, so that both meet the same machine
                    plain.send("timed", job, False)
                    watching.send("timed", job, True)
                    pairs.append((plain.receive(), watching.receive()))
                low, middle, high = statistics.quantiles(b / a for a, b in pairs[1:])
                seconds = statistics.median(a for a, _ in pairs[1:])
                print(f"| {name} | {seconds:.2f} | {middle:.3f} | {low:.3f} to {high:.3f} |")


if __name__ == "__main__":
    main()
