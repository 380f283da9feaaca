"""Where a learner's time goes: its share of the core's peak, and what the harness adds to a step.

Only `processes` is measured by the wall's clock, and it needs two idle cores.
"""

import argparse
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import median
from typing import Any

import numba
import numpy as np
import psutil
from _measuring import show
from algorithms import COMPILED, Target, arm, pendulum, started

from rlrepro.experiments.settings import Settings
from rlrepro.training.kernels.lanes import LANES, fma, repeat, store
from rlrepro.training.pins import pins
from rlrepro.training.reads.recording import Known, Recording, recorder

LANDER, CART_POLE = {"env": {"id": "LunarLander-v3"}}, {"env": {"id": "CartPole-v1"}}
PPO, A2C, DQN = (
    {"use": {"agent": n}} for n in ("ppo-lander", "zoo-a2c-lander", "zoo-dqn-cartpole")
)
UPDATES = {
    "PPO, `ppo-lander`": (PPO, LANDER),
    "A2C, Zoo's for the lander": (A2C, LANDER),
    "DQN, Zoo's for CartPole": (DQN, CART_POLE),
    "SAC, 64 wide": (pendulum("sac", 64, 100, 10_000),),
    "TD3, 64 wide": (pendulum("td3", 64, 100, 10_000),),
    "SAC, 256 wide": (pendulum("sac", 256, 256, 10_000),),
}
STEPS = {
    "SAC, Pendulum": (pendulum("sac", 64, 100, 10_000),),
    "TD3, Pendulum": (pendulum("td3", 64, 100, 10_000),),
    "DQN, Zoo's for CartPole": (DQN, CART_POLE, {"steps": 5000}),
    "PPO, CartPole": (CART_POLE, {"env": {"n_envs": 1}, "steps": 20_480}),
    "PPO, `ppo-lander`": (PPO, LANDER, {"steps": 16_384}),
    "A2C, Zoo's for the lander": (A2C, LANDER, {"steps": 16_000}),
}
TURN = 0.004  # seconds, at least
_MULTIPLY_ADDS = 100_000  # in each chain


def _chains(twelve: bool) -> Any:
    """Independent multiply-adds. Twelve chains fill AVX-512's pipes, and six AVX2's registers."""

    @numba.njit
    def run(out: Any) -> int:
        x = repeat(out[0, 0])
        a, b, c, d, e, f = x + 1, x + 2, x + 3, x + 4, x + 5, x + 6
        g, h, i, j, k, m = -a, -b, -c, -d, -e, -f
        for _ in range(_MULTIPLY_ADDS):
            a, b, c = fma(x, x, a), fma(x, x, b), fma(x, x, c)
            d, e, f = fma(x, x, d), fma(x, x, e), fma(x, x, f)
            if twelve:
                g, h, i = fma(x, x, g), fma(x, x, h), fma(x, x, i)
                j, k, m = fma(x, x, j), fma(x, x, k), fma(x, x, m)
        store(out, 1, 0, a + b + c + d + e + f + g + h + i + j + k + m)
        return 2 * LANES * _MULTIPLY_ADDS * (12 if twelve else 6)

    return lambda: run(np.ones((2, LANES), np.float32))


def _rate(work: Callable[[], float]) -> float:
    """Operations a CPU second, in one turn."""
    start, operations = time.thread_time(), 0.0
    while (spent := time.thread_time() - start) < TURN:
        operations += work()
    return operations / spent


def _passes(network: Any) -> tuple[int, int, int]:
    """A row's multiply-adds without padding: forwards, back to the first layer's outputs, all."""
    each = [(rows - 1) * outputs for _, rows, _, outputs in network.layout.layers.tolist()]
    return sum(each), sum(each[1:]), 2 * sum(each) + sum(each[1:])


def _operations(algorithm: str, engine: Any) -> float:
    """Of the matrix products that one update cannot do without."""
    model = engine.model
    if algorithm in ("ppo", "a2c"):
        networks = model.networks if algorithm == "ppo" else engine.networks
        rows = model.n_steps * model.n_envs * getattr(model, "n_epochs", 1)
        return 2 * rows * (_passes(networks.policy)[2] + _passes(networks.value)[2])
    rows = model.batch_size * model.gradient_steps
    if algorithm == "dqn":
        forward, _, trained = _passes(engine.network.members[0])
        return 2 * rows * (forward + trained)
    act, _, train_policy = _passes(engine.policy.members[0])
    judge, slope, train_critic = _passes(engine.critics.members[0])
    critics = act + 2 * (judge + train_critic)
    if algorithm == "sac":
        return 2 * rows * (critics + train_policy + 2 * judge + slope)
    return 2 * rows * (critics + (train_policy + judge + slope) / model.policy_delay)


@contextmanager
def _run(settings: Settings) -> Iterator[Any]:
    """A run as a worker has it, with its reads watched."""
    from rlrepro.training import loop

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with recorder().watching(Recording(folder, settings, 0, Known({}, frozenset()), (folder,))):
            envs, engine = loop.build(settings, 0, folder)
            with closing(envs), closing(loop.Logs(folder, {})) as logs:
                yield loop.Run(settings, 0, folder, envs, engine, logs, loop.Progress(folder))


class Learner:
    def __init__(self) -> None:
        self._chains = _chains(False), _chains(True)

    def rates(self, settings: Settings, turns: int) -> list[tuple[float, float]]:
        """In each turn, the update's operations a second, and then the core's."""
        with _run(settings) as run:
            while not run._take_rounds()[0]:  # until it learns
                run._advance({})
            operations = _operations(settings.agent.algorithm, run.engine)

            def update() -> float:
                run.engine.update()
                return operations

            return [(_rate(update), max(map(_rate, self._chains))) for _ in range(turns + 1)][1:]

    def costs(self, settings: Settings) -> dict[str, float]:
        """Microseconds a step, by part of one run."""
        spent: Counter[str] = Counter()

        def clock(owner: Any, method: str, part: str) -> None:
            call, now = getattr(owner, method), time.thread_time

            def timed(*args: Any, **kwargs: Any) -> Any:
                start = now()
                result = call(*args, **kwargs)
                spent[part] += now() - start
                return result

            setattr(owner, method, timed)

        with _run(settings) as run:
            engine = run.engine
            for env in run.envs.batch._envs:
                clock(env, "step", "environment")
                clock(env, "reset", "environment")
            clock(engine, "_train" if run.multi_round else "update", "update")
            clock(run, "_take_rounds", "rounds")
            clock(run, "learn", "all")
            run.learn(lambda: None)
            costs = {part: 1e6 * s / run.envs.state.steps for part, s in spent.items()}
        costs["logs and checkpoints"] = costs.pop("all") - costs["rounds"]
        costs["harness"] = costs.pop("rounds") - costs["environment"] - costs["update"]
        return costs

    def seconds(self, settings: Settings) -> tuple[float, float, float, str]:
        """By the wall: to start and to train. Then this process's CPU time, and the weights."""
        start = time.perf_counter()
        with _run(settings) as run:
            begun, cpu = time.perf_counter(), time.process_time()
            summary = run.finish(run.learn(lambda: None))
            trained = time.perf_counter() - begun, time.process_time() - cpu
        return begun - start, *trained, summary["weights"]


def peak(learner: Any, rounds: int) -> Iterator[Target]:
    rows, shares = [], {}
    for name, layers in UPDATES.items():
        turns = learner.call("rates", arm(*layers, COMPILED, {"steps": 100_000}), 20 * rounds)
        ours, core = map(max, zip(*turns, strict=True))
        shares[name], typical = ours / core, median(a / b for a, b in turns)
        figures = f"{ours / 1e9:.0f}", f"{core / 1e9:.0f}", f"{ours / core:.0%}", f"{typical:.0%}"
        rows.append([name, *figures])
    columns = ["Update", "Best GFLOPS", "The core's", "Share", "Median share in a turn"]
    show("Share of the core's peak", columns, rows)
    share = shares["PPO, `ppo-lander`"]
    yield "PPO's update at 70% of the peak", f"{share:.0%}", share >= 0.7


def gymnasium(learner: Any, rounds: int) -> Iterator[Target]:
    rows, parts = [], ("environment", "update", "harness", "logs and checkpoints")
    for name, layers in STEPS.items():
        runs = [learner.call("costs", arm(*layers)) for _ in range(rounds + 1)][1:]
        costs = {part: median(run[part] for run in runs) for part in parts}
        rows.append([name, *(f"{cost:.1f}" for cost in costs.values())])
        yield f"The harness under 15 µs: {name}", f"{costs['harness']:.1f}", costs["harness"] < 15
    show("Microseconds a step of a Gymnasium environment", ["", *parts], rows)


def processes(learner: Any, rounds: int) -> Iterator[Target]:
    task = PPO, {"env": {"id": "BipedalWalker-v3"}, "steps": 61_440, "checkpoint_every": 10**6}
    learner.call("seconds", arm(*task, {"steps": 1}))  # imports and kernels
    arms = [arm(*task, {"env": {"processes": count}}) for count in (0, 2)]
    runs = [[learner.call("seconds", settings) for settings in arms] for _ in range(rounds)]
    if len({run[-1] for turn in runs for run in turn}) > 1:
        raise RuntimeError("env.processes changed the weights")
    medians = [[median(turn[a][part] for turn in runs) for part in range(3)] for a in range(2)]
    rows = [[n, *(f"{s:.2f}" for s in row)] for n, row in zip((0, 2), medians, strict=True)]
    columns = ["env.processes", "Seconds to start", "Seconds to train", "The learner's CPU seconds"]
    show("ppo-lander on BipedalWalker, to the same weights", columns, rows)
    ratio = medians[0][1] / medians[1][1]
    yield "Two processes, 1.6 times as fast", f"{ratio:.2f}", ratio >= 1.6


PARTS = {part.__name__: part for part in (peak, gymnasium, processes)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--rounds", type=int, default=3, help="turns of each measurement")
    options = parser.parse_args()
    print(f"{psutil.cpu_count()} CPUs, load {psutil.getloadavg()[0]:.1f}")
    with closing(started("learner:Learner", environ=pins())) as learner:
        targets = [t for name in options.parts for t in PARTS[name](learner, options.rounds)]
    rows = [[asked, measured, "met" if met else "missed"] for asked, measured, met in targets]
    show("Targets", ["Target", "Measured", ""], rows)


if __name__ == "__main__":
    main()
