"""The speed of training in the Rocket League study, beside that of its simulator alone.

The last stage of each experiment trains an untrained policy for a while on one core, in this
process, in turns with the simulator. Speeds are per second of CPU time. A game's step is 8 physics
ticks, and it gives a learned step for each car that learns.
"""

import argparse
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
from _measuring import show

from rlrepro.experiments.settings import Settings
from rlrepro.files import write_atomically
from rlrepro.planning.planner import make_plan
from rlrepro.studies.rocket.league.physics import TICK_SKIP, Controls, new_arena
from rlrepro.training.loop import build
from rlrepro.training.policy import policy_files
from rlrepro.training.schedules import Clock, schedules_of, value_at

EXPERIMENTS = Path(__file__).parents[1] / "experiments"
TARGET = 0.6  # learned steps for each that the simulator alone takes in the same time
EPISODE = 200  # steps


def simulator_seconds(rng: np.random.Generator) -> float:
    """One episode of two cars that drive in circles from a kickoff, with nothing read back."""
    started, arena = time.process_time(), new_arena()
    for team in range(2):
        arena.add_car(team).set_controls(Controls(throttle=1, steer=rng.uniform(-0.5, 0.5)))
    arena.reset_kickoff(seed=int(rng.integers(1000)))
    arena.step(EPISODE * TICK_SKIP)
    return time.process_time() - started


def rates(settings: Settings, steps: int) -> tuple[float, float]:
    """Of training, and of the simulator between its updates."""
    with tempfile.TemporaryDirectory() as scratch:
        envs, engine = build(settings, 0, Path(scratch))
        with closing(envs):
            files = policy_files(engine, settings.agent, envs)
            for name, content in files.items():
                write_atomically(Path(scratch, "snapshots", "0", name), content)
            envs.state.opponents.append(0)
            envs.state.steps = first = settings.steps // 2  # every reward term is on
            clock = Clock(step=first, progress=0.5)
            values = {key: value_at(s, clock) for key, s in schedules_of(settings.agent).items()}

            def learn() -> float:
                started = time.process_time()
                engine.collect(values, 0.5)
                engine.update()
                return time.process_time() - started

            for _ in range(2):  # loads the compiled kernels and the snapshot
                learn()
            rng, began, training, bare = np.random.default_rng(0), envs.state.steps, 0.0, []
            while envs.state.steps < began + steps:
                training += learn()
                bare += [simulator_seconds(rng) for _ in range(10)]
            return (envs.state.steps - began) / training, EPISODE * len(bare) / sum(bare)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=50_000, help="timed for each row")
    steps, rows = parser.parse_args().steps, []
    for name in ("rocket-stagnation", "rocket-keeper"):  # with a rival, and mostly in pairs
        plan = make_plan(EXPERIMENTS / name / f"{name}.yaml", ["base.env.processes=0"])
        arm, *_ = plan.every_arm()
        settings, env = arm.settings, arm.settings.env
        rate, bare = rates(
            settings.model_copy(update={"curriculum": settings.curriculum[-1:]}), steps
        )
        games = rate * (1 - env.pairs / env.n_envs)
        figures = [f"{rate:,.0f}", f"{bare:,.0f}", f"{rate / bare:.0%}", f"{games / bare:.0%}"]
        rows.append([name, *figures, "met" if rate >= TARGET * bare else "missed"])
    columns = ["Experiment", "Learned steps/s", "Simulator, 2 cars", "Share", "In games' steps"]
    show("Rocket League on one core", [*columns, f"Target of {TARGET:.0%}"], rows)


if __name__ == "__main__":
    main()
