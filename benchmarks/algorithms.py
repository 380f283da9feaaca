"""A2C, DQN, SAC, TD3, a user's objective, native kernels and checkpoints, against their targets.

Contenders take turns on one core, and each figure is a median of CPU time.
"""

import argparse
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import psutil
from _measuring import ONE_THREAD, has_avx512, show
from _off_policy_peers import NOISE, RATE, WARM_UP
from _peers import peer_python

from rlrepro.experiments.fields import merged
from rlrepro.experiments.schema import Experiment
from rlrepro.experiments.settings import Settings
from rlrepro.planning.planner import plan_of
from rlrepro.processes import Child
from rlrepro.training.pins import pins

Target = tuple[str, str, bool]  # what is asked, what was measured, and whether it is met
COMPILED = {"env": {"simulator": "compiled"}}
STOCK = {"agent": {"engine": "sb3"}}
NATIVE = {"agent": {"kernels": "native"}}
FUSED, ON_GYMNASIUM, PLAIN = "fused", "fused, on Gymnasium's environment", "Stable-Baselines3"


class Entry(NamedTuple):
    settings: Settings
    kind: str = "_contenders:Harness"
    args: tuple[Any, ...] = ()


def arm(*layers: dict[str, Any]) -> Settings:
    base = {"agent": {"device": "cpu"}, "evaluation": {"validation_episodes": 0}}
    for layer in layers:
        base = merged(base, layer)
    return plan_of(Experiment(base=base, arms={"a": None}), Path("bench.yaml")).arm("a").settings


def plain(*layers: dict[str, Any]) -> Entry:
    return Entry(arm(*layers), "_algorithm_contenders:Plain")


def peer(name: str, *layers: dict[str, Any]) -> Entry:
    return Entry(arm(*layers), "_algorithm_contenders:Peer", (peer_python(name), name))


def started(kind: str, *args: Any, environ: dict[str, Any]) -> Child:
    child = Child(kind, *args, environ=environ)
    child.receive()
    return child


def race(title: str, entries: dict[str, Entry], rounds: int) -> dict[str, float]:
    """Each contender's microseconds a step. rlrepro has a worker's pins, and the others none."""
    costs: dict[str, list[float]] = {name: [] for name in entries}
    with ExitStack() as stack:
        children = {}
        for name, (settings, kind, args) in entries.items():
            environ = pins(settings.agent.kernels) if kind.endswith("Harness") else ONE_THREAD
            children[name] = stack.enter_context(closing(started(kind, *args, environ=environ)))
            if not args:  # imports and compilation
                steps = getattr(settings.agent, "learning_starts", 0) + 8
                if settings.env.simulator == "compiled":  # a short run skips a kernel
                    steps = settings.steps
                children[name].call("run", settings.model_copy(update={"steps": steps}), 0)
        for seed in range(rounds):
            for name, child in children.items():
                timing = child.call("run", entries[name].settings, seed)
                costs[name].append(1e6 * timing.cpu / timing.steps)
    rows = [
        [
            name,
            f"{entries[name].settings.steps:,}",
            f"{median(c):,.1f}",
            f"{min(c):,.1f} to {max(c):,.1f}",
        ]
        for name, c in costs.items()
    ]
    show(title, ["Contender", "Steps", "µs a step", "Range"], rows)
    return {name: median(cost) for name, cost in costs.items()}


def faster(what: str, costs: dict[str, float], other: str, times: float) -> Target:
    ratio = costs[other] / costs[FUSED]
    also = (
        f", and {costs[other] / costs[ON_GYMNASIUM]:.2f} on Gymnasium's"
        if ON_GYMNASIUM in costs
        else ""
    )
    return f"{what}: {times:g} times {other}", f"{ratio:.2f}{also}", ratio >= times


def pendulum(algorithm: str, width: int, batch_size: int, steps: int) -> dict[str, Any]:
    agent = {"algorithm": algorithm, "batch_size": batch_size, "learning_rate": RATE}
    agent |= {"learning_starts": WARM_UP if width == 64 else 0}
    agent |= {"policy_kwargs": {"net_arch": [width, width]}}
    agent |= {"action_noise": {"sigma": NOISE}} if algorithm == "td3" else {}
    return {"env": {"id": "Pendulum-v1"}, "agent": agent, "steps": steps}


def narrow(algorithm: str, rounds: int) -> Iterator[Target]:
    task, what = pendulum(algorithm, 64, 100, 10_000), f"{algorithm.upper()}, 64 wide"
    entries = {FUSED: Entry(arm(task, COMPILED)), ON_GYMNASIUM: Entry(arm(task))}
    entries |= {"RLtools": peer("rltools", task), "Rejax": peer("rejax", task)}
    entries["SBX"] = peer("sbx", task, {"steps": 1000})
    entries[PLAIN] = plain(task, {"steps": 500, "agent": {"learning_starts": 0}})
    costs = race(f"{what}, batches of 100, on Pendulum", entries, rounds)
    yield faster(what, costs, "RLtools", 2 if has_avx512() else 1.3)
    yield from (faster(what, costs, name, 1) for name in ("Rejax", "SBX"))
    if algorithm == "sac":
        yield faster(what, costs, PLAIN, 19)


def wide(rounds: int) -> Iterator[Target]:
    task, once = pendulum("sac", 256, 256, 300), {"checkpoint_every": 10_000}
    entries = {
        FUSED: Entry(arm(task, once, COMPILED)),
        ON_GYMNASIUM: Entry(arm(task, once)),
        "stock, native": Entry(arm(task, once, NATIVE)),
        "SBX": peer("sbx", task),
        PLAIN: plain(task),
        "stock, pinned": Entry(arm(task, once, STOCK, {"steps": 100})),
    }
    costs = race("SAC, 256 wide, batches of 256, on Pendulum", entries, rounds)
    yield faster("SAC, 256 wide", costs, PLAIN, 2.5)
    yield faster("SAC, 256 wide", costs, "SBX", 1)
    ratio = costs["stock, native"] / costs[PLAIN]
    yield f"Native kernels: at most 1.1 times the time of {PLAIN}", f"{ratio:.2f}", ratio <= 1.1


def zoo(preset: str, env: str, steps: int, rounds: int) -> Iterator[Target]:
    task = {"use": {"agent": preset}, "env": {"id": env}, "steps": steps}
    task |= {"checkpoint_every": 10_000}
    entries = {
        FUSED: Entry(arm(task, COMPILED)),
        ON_GYMNASIUM: Entry(arm(task)),
        PLAIN: plain(task),
    }
    yield faster(preset, race(preset, entries, rounds), PLAIN, 4)


def objective(rounds: int) -> Iterator[Target]:
    task = {"use": {"agent": "ppo-lander"}, "env": {"id": "LunarLander-v3"}, "steps": 32_768}
    task |= {"checkpoint_every": 40_000}
    own = {"agent": {"objective": "_algorithm_contenders:clip_higher"}}
    entries = {"built in": Entry(arm(task)), "own": Entry(arm(task, own))}
    costs = race("ppo-lander on Gymnasium's lander, by objective", entries, rounds)
    share = costs["built in"] / costs["own"]
    yield "A user's objective: 60% of the fused speed", f"{share:.0%}", share >= 0.6


def checkpoints(rounds: int) -> Iterator[Target]:
    frames = 12_000
    task = {"env": {"id": "_algorithm_contenders:Frames-v0"}, "steps": frames}
    task |= {"agent": {"algorithm": "dqn", "learning_starts": frames}}
    buffer, kind = 2 * frames * 4 * 84 * 84, "_algorithm_contenders:Checkpointing"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with closing(started(kind, environ=pins())) as child:
            worker = child.call("run", arm(task, {"steps": 40}))[1]
            runs = {"no checkpoint": child.call("run", arm(task, {"checkpoint_every": frames}))}
            runs["nine checkpoints"] = child.call("run", arm(task), folder)
            written = sum(file.stat().st_size for file in folder.glob("checkpoints/*.blocks"))
            runs["resumed from the last"] = child.call("run", arm(task), folder)
    show(
        f"{frames:,} frames of 84 by 84 by 4, with no update: a buffer of {buffer / 1e6:.0f} MB "
        f"in a worker of {worker / 1e6:.0f} MB. Checkpoints wrote {written / 1e6:.0f} MB of it.",
        ["Run", "CPU seconds", "Peak MB so far"],
        [[name, f"{cpu:.1f}", f"{peak / 1e6:.0f}"] for name, (cpu, peak) in runs.items()],
    )
    ratio = (max(peak for _, peak in runs.values()) - worker) / buffer
    yield "Peak memory beyond the worker: under 1.3 times the buffer", f"{ratio:.2f}", ratio < 1.3


PARTS = {
    "sac": lambda rounds: narrow("sac", rounds),
    "td3": lambda rounds: narrow("td3", rounds),
    "wide": wide,
    "dqn": lambda rounds: zoo("zoo-dqn-cartpole", "CartPole-v1", 8_000, rounds),
    "a2c": lambda rounds: zoo("zoo-a2c-lander", "LunarLander-v3", 30_000, rounds),
    "objective": objective,
    "checkpoints": checkpoints,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--rounds", type=int, default=3, help="turns of each contender")
    options = parser.parse_args()
    if hasattr(os, "sched_setaffinity"):  # JAX would use every core that it sees
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print(f"{psutil.cpu_count()} CPUs, load {psutil.getloadavg()[0]:.1f}")
    targets = [target for name in options.parts for target in PARTS[name](options.rounds)]
    rows = [[asked, measured, "met" if met else "missed"] for asked, measured, met in targets]
    show("Targets", ["Target", "Measured", ""], rows)


if __name__ == "__main__":
    main()
