"""The parts of the speed benchmark in which contenders take turns on one core."""

import argparse
import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from statistics import median
from typing import Any

from _contenders import Timing
from _measuring import ONE_THREAD, Contender, has_avx512, show
from _peers import peer_python
from _speed_tasks import LANDER, Target, recipe, zoo

from rlrepro.files import read_rows
from rlrepro.training.pins import pins

STOCK = "Stable-Baselines3"
LONGER = 8  # a compiled run's steps, in turns of the others, so that its set-up counts as little


def _rate(runs: list[Timing]) -> float:
    return sum(t.steps for t in runs) / sum(t.cpu for t in runs)


def product(options: argparse.Namespace, scratch: Path) -> Iterator[Target]:
    rows = []
    with Contender("Products") as both:
        for width in (64, 256):
            shares = []
            for batch in (64, 256, 1024):
                ours, mkl = both.call("gigaflops", batch, width)
                rows.append([width, batch, f"{ours:.0f}", f"{mkl:.0f}", f"{ours / mkl:.0%}"])
                shares.append(ours / mkl)
            measured = f"{min(shares):.0%} to {max(shares):.0%}"
            yield Target(f"85% of unpinned MKL, width {width}", measured, min(shares) >= 0.85)
    show("Matrix product, in GFLOPS", ["Width", "Rows", "Fused", "MKL", "Fused / MKL"], rows)


def lander_alone(options: argparse.Namespace, scratch: Path) -> Iterator[Target]:
    """Each simulator replays the actions that a trained policy took in it, resets included."""
    compiled, plain = recipe(scratch), recipe(scratch, env=LANDER)
    timings: dict[str, list[Timing]] = {"compiled": [], "Gymnasium": []}
    with Contender("Pilot", compiled) as pilot, Contender("Bare") as bare:
        for seed in range(options.rounds):
            actions, _, mean_return = pilot.call("fly", compiled, seed, LONGER * options.steps)
            timings["compiled"].append(pilot.call("replay", compiled, seed, actions))
            bare.call("load", *pilot.call("fly", plain, seed, options.steps)[:2])
            timings["Gymnasium"].append(bare.call("run", plain, seed))
    rows = [[name, f"{1e6 / _rate(runs):.2f}"] for name, runs in timings.items()]
    show(f"The lander alone, at a return of {mean_return:.0f}", ["", "CPU µs a step"], rows)
    ratio = _rate(timings["compiled"]) / _rate(timings["Gymnasium"])
    yield Target("The compiled lander, 8 times Gymnasium's", f"{ratio:.1f} times", ratio >= 8)


def _take_turns(task: str, options: argparse.Namespace) -> dict[str, tuple[list[Timing], float]]:
    """Each contender's turns and peak memory."""
    plain = zoo(task, options.steps)
    entries = {
        "compiled": (["Harness"], {}, zoo(task, LONGER * options.steps, simulator="compiled")),
        "fused": (["Harness"], {}, plain),
        "bare environment": (["Bare"], {}, plain),
        STOCK: (["Library"], {}, plain),
    }
    if options.stock_engine:
        entries["stock engine"] = (["Harness"], pins(), zoo(task, options.steps, "sb3"))
    timings, peaks = {name: [] for name in entries}, dict.fromkeys(entries, 0.0)
    with ExitStack() as stack:
        contenders = {}
        for name, (kind, environ, settings) in entries.items():
            contenders[name] = stack.enter_context(Contender(*kind, environ=environ))
            if kind == ["Harness"]:  # imports and kernels
                contenders[name].call("run", settings.model_copy(update={"steps": 1}), 0)
        for seed in range(options.rounds):
            for name, contender in contenders.items():
                if name == "bare environment":
                    contender.call("load", *contenders["fused"].call("record", plain, seed))
                timing, peak = contender.measure("run", entries[name][2], seed)
                timings[name].append(timing)
                peaks[name] = max(peak, peaks[name])
    return {name: (timings[name], peaks[name]) for name in entries}


def throughput(options: argparse.Namespace, scratch: Path) -> Iterator[Target]:
    rows = []
    for task in options.tasks:
        results = _take_turns(task, options)
        rates = {name: _rate(runs) for name, (runs, _) in results.items()}
        for name, (runs, peak) in results.items():
            wall = sum(t.steps for t in runs) / sum(t.wall for t in runs)
            figures = f"{rates[name]:,.0f}", f"{wall:,.0f}", f"{rates[name] / rates[STOCK]:.2f}"
            rows.append([task, name, *figures, f"{peak:.0f}"])
        if task.endswith("lander"):
            compiled, fused = rates["compiled"] / rates[STOCK], rates["fused"] / rates[STOCK]
            bare = rates["fused"] / rates["bare environment"]
            yield Target(
                f"20 times stock, compiled {task}", f"{compiled:.1f} times", compiled >= 20
            )
            yield Target(f"4 times stock, Gymnasium's {task}", f"{fused:.2f} times", fused >= 4)
            yield Target(f"65% of the bare environment, {task}", f"{bare:.0%}", bare >= 0.65)
    columns = ["Task", "Contender", "Steps per CPU s", "Steps per wall s", "This / stock"]
    show(f"Throughput: {options.rounds} x {options.steps:,} steps", [*columns, "Peak MB"], rows)


def rejax(options: argparse.Namespace, scratch: Path) -> Iterator[Target]:
    """The same networks and hyperparameters. Compilation is left out on both sides."""
    settings = zoo("CartPole, the lander's settings", LONGER * options.steps, simulator="compiled")
    given = settings.steps, settings.env.n_envs, settings.agent.model_dump(mode="json")
    script = Path(__file__).with_name("_rejax_ppo.py")
    command = [peer_python("rejax"), script, *map(json.dumps, given)]
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    timings: dict[str, list[Timing]] = {"compiled": [], "Rejax": []}
    with (
        Contender("Harness") as fused,
        subprocess.Popen(command, env=os.environ | ONE_THREAD, **pipes) as peer,
    ):
        fused.call("run", settings.model_copy(update={"steps": 1}), 0)
        for seed in range(options.rounds):
            print(seed, file=peer.stdin, flush=True)
            timings["Rejax"].append(Timing(**json.loads(peer.stdout.readline())))
            timings["compiled"].append(fused.call("run", settings, seed))
    rows = [[name, f"{_rate(runs):,.0f}"] for name, runs in timings.items()]
    show(f"CartPole: {options.rounds} x {settings.steps:,} steps", ["", "Steps per CPU s"], rows)
    ratio = _rate(timings["compiled"]) / _rate(timings["Rejax"])
    times = 3 if has_avx512() else 2.2
    yield Target(f"{times} times Rejax, compiled CartPole", f"{ratio:.2f} times", ratio >= times)


def _stock_runs(options: argparse.Namespace, file: Path) -> list[Timing]:
    """Runs the seeds that `file` does not have yet."""
    file.touch()
    for seed in range(len(read_rows(file)), options.stock_seeds):
        with Contender("Library") as stock:
            timing = stock.call("race", zoo("lander", 10**9), seed, options.patience)
        with file.open("a") as rows:
            print(json.dumps(asdict(timing)), file=rows)
    return [Timing(**row) for row in read_rows(file)[: options.stock_seeds]]


def time_to_200(options: argparse.Namespace, scratch: Path) -> Iterator[Target]:
    """A stock run that is cut off gives a lower bound. A fused one that fails counts as endless."""
    settings = recipe(scratch)
    with Contender("Harness") as fused:
        fused.call("run", settings.model_copy(update={"steps": 1}), 0)
        ours = [fused.call("race", settings, seed) for seed in range(options.seeds)]
    theirs = _stock_runs(options, options.stock_runs or scratch / "stock.jsonl")

    def row(name: str, seed: int, t: Timing) -> list[Any]:
        return [name, seed, t.reached, f"{t.steps:,}", f"{t.cpu:.2f}", f"{t.wall:.1f}"]

    rows = [row("compiled, ppo-lander", *run) for run in enumerate(ours)]
    rows += [row(f"{STOCK}, Zoo", *run) for run in enumerate(theirs)]
    show("Time to 200", ["Contender", "Seed", "Reached", "Steps", "CPU s", "Wall s"], rows)
    ratio = median(t.cpu for t in theirs) / median(
        t.cpu if t.reached else float("inf") for t in ours
    )
    bound = "" if all(t.reached for t in theirs) else "at least "
    yield Target("200 reached 100 times sooner", f"{bound}{ratio:.0f} times", ratio >= 100)
