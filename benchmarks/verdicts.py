"""False verdicts, power and seeds used of every rule, on real scores and on made-up ones.

python benchmarks/verdicts.py [PART ...] [--repeats N]

The parts are seeds, suites, items, targets, statistics, collapses, power and adastop. Real scores
are those of results/, and of scores/ and suites/ in the folder that RLREPRO_PUBLIC_DATA names.
"""

import argparse
import json
import subprocess
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations, product
from pathlib import Path

import _calibration as simulation
import _real_scores as real
import numpy as np
from _calibration import ERRORS, RANGE, SEED, SHAPES, World, play, resampled, worse_side
from _peers import peer_python

from rlrepro.analysis.estimates import Sample
from rlrepro.analysis.rules import Rule
from rlrepro.experiments.claims import CHANCE, STATISTICS, TYPICAL

LOOKS = ((5, 10, 15, 20), (6, 12, 18, 24), (3, 6, 9, 12))
BOUNDS = (-6.0, 6.0)  # of the made-up scores
DEARER = 8  # bets cost more, and get so many times fewer repeats
AGAIN, MORE = 3, 20  # so many of the worst cases are measured again, with so many times the repeats


def table(title: str, header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header)):
        print("|", " | ".join(map(str, row)), "|")
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)


def worst_of(cases: Iterable, measure: Callable, repeats: int) -> list[str]:
    """The worst rate of each error. The worst of many noisy rates is too high, so the cases that
    seem worst are measured again on fresh draws."""
    cases = list(cases)
    rates = np.array([np.atleast_1d(measure(case, repeats)) for case in cases])
    chosen = np.unique(np.argsort(-rates, axis=0, kind="stable")[:AGAIN])
    again = [np.atleast_1d(measure(cases[place], MORE * repeats)) for place in chosen]
    return [f"{rate:.1%}" for rate in np.max(again, axis=0)]


def made_pairs(tasks: int = 1) -> list:
    worlds = (World(shape, tasks, spread) for shape, spread in product(SHAPES, (1, 3)))
    falls = [simulation.collapses(rate) for rate in (0.02, 0.05, 0.15, 0.3)] * (tasks == 1)
    return [simulation.population(world, max(400 // tasks, 16)) for world in worlds] + falls


def worst_errors(
    pairs: Iterable, designs: Iterable, repeats: int, alpha: float = 0.05
) -> list[str]:
    cases = product(pairs, designs)
    return worst_of(cases, lambda case, times: simulation.errors(*case, times, alpha), repeats)


def seeds(repeats: int) -> None:
    designs = {
        "3 or 4 seeds": [(3, 3), (4, 4), (4, 20)],
        "5 to 10 seeds": [(n, n) for n in range(5, 11)],
        "11 to 20 seeds": [(n, n) for n in range(11, 21)],
        "Unequal counts": [(5, 10), (5, 20), (20, 5), (8, 20), (20, 13)],
        "Looks": LOOKS,
    }
    for name, pairs in (("real", list(real.pairs().values())), ("made-up", made_pairs())):
        rows = ([label, *worst_errors(pairs, some, repeats)] for label, some in designs.items())
        table(f"The default rule on {len(pairs)} {name} pairs, at worst", ["Design", *ERRORS], rows)


def suites(repeats: int) -> None:
    designs = [(2, 2), (3, 3), (5, 5), (10, 10), (3, 10), (3, 6, 9)]
    groups = {"real": list(real.suites().values())}
    groups |= {f"made-up, {tasks} tasks": made_pairs(tasks) for tasks in (2, 5, 26)}
    rows = (
        [f"{len(pairs)} {name}", *worst_errors(pairs, designs, repeats // 4)]
        for name, pairs in groups.items()
    )
    table("The default rule on suites, at worst", ["Suites", *ERRORS], rows)
    rows = []
    for statistic, count in product(STATISTICS, (5, 10)):
        arms = (simulation.shared_runs(repeats, count, 5, declared) for declared in (True, False))
        rates = (worse_side(play(Rule(statistic=statistic), two)[0]) for two in arms)
        rows.append([statistic, count, *(f"{rate:.1%}" for rate in rates)])
    header = ["Statistic", "Seeds", "As one family", "As independent tasks"]
    table("False support where five tasks share their runs", header, rows)


def items(repeats: int) -> None:
    def row(name: str, sets: list[dict], count: int) -> list:
        pairs = (two for arms in sets for two in combinations(arms.values(), 2))
        arms = (arm for arms in sets for arm in arms.values())
        of_pairs = worst_of(
            product(pairs, (5, 8)),
            lambda case, times: simulation.real_item_errors(*case, count, times),
            repeats // 4,
        )
        of_arms = worst_of(
            product(arms, (5, 8)),
            lambda case, times: simulation.item_target_errors(*case, count, times),
            repeats // 4,
        )
        return [name, count, *of_pairs, *of_arms]

    rows = (row(*group, count) for group in real.item_sets().items() for count in (10, 30, 300))
    table("The default rule on real items, at worst", ["Items", "", *ERRORS, "wrong target"], rows)
    rows = []
    for memory, count in ((0, 10), (0, 100), (0.3, 50), (0.5, 250), (0.8, 250)):
        order, row_of = "time" if memory else "independent", [count, memory]
        made = [simulation.made_items(shape, memory, repeats, 5, count) for shape in SHAPES]
        for statistic in (TYPICAL, "mean", "iqm"):
            rates = np.max(
                [simulation.false_support_on_items(statistic, v, order) for v in made], 0
            )
            row_of += [f"{rate:.1%}" for rate in rates[: 1 + (statistic == TYPICAL)]]
        rows.append(row_of)
    header = ["Items", "Correlation of neighbours", TYPICAL, "over seeds alone", "mean", "iqm"]
    table("False support on made-up items, at worst", header, rows)


def targets(repeats: int) -> None:
    arms = [[scores] for own in real.arms().values() for scores in own.values()]
    arms += [pair[0] for pair in made_pairs()]
    episodes = real.policies()
    trades = [real.items("trading-parts", name, "volume") for name in ("wins", "trades")]
    ratios = [(trades[0][arm], trades[1][arm]) for arm in ("full", "take-all")]
    kinds = {
        "A typical run, 3 to 20 seeds": (product(arms, [(n,) for n in range(3, 21)]), "target"),
        "With looks": (product(arms, LOOKS), "target"),
        "Over a suite": (product((p[0] for p in real.suites().values()), [(3,), (10,)]), "target"),
        "One policy's typical episode": (product(episodes, [(10,), (30,), (100,)]), "target"),
        "One policy's rate": (product((0.5, 0.6, 0.8, 0.9, 0.99), (10, 30, 100, 300)), "rate"),
        "With per": (((*two, 6, months) for two in ratios for months in (10, 30, 100)), "ratio"),
    }
    rows = []
    for name, (cases, kind) in kinds.items():
        measure = getattr(simulation, f"{kind}_errors")
        rows.append([name, *worst_of(cases, lambda case, n, f=measure: f(*case, n), repeats)])
    table("Targets that are wrongly met or wrongly missed, at worst", ["Target", "Rate"], rows)


def statistics(repeats: int) -> None:
    """With looks, they are at one, two and four times the seeds, and both arms have as many."""
    rules = [(name, None) for name in STATISTICS[1:]] + [("mean", BOUNDS), (CHANCE, BOUNDS)]
    sizes = ((1, 5), (1, 10), (5, 3), (5, 10), (26, 3))

    def row(statistic: str, bounds: tuple[float, float] | None, looking: bool) -> list[str]:
        cells = [statistic + ", bounds" * bool(bounds) + ", looks" * looking]
        for tasks, count in sizes:
            looks = (count, 2 * count, 4 * count) if looking else ()
            rule = Rule(statistic=statistic, bounds=bounds, looks=looks)
            times = 2 * repeats // (DEARER if bounds else 1)
            rates = [
                simulation.false_support(
                    rule, World(shape, tasks, spread), times, max([count, *looks]), more
                )
                for shape, spread, more in product(SHAPES, (1, 3), (1,) if looking else (1, 2))
            ]
            cells.append(f"{max(rates):.1%}")
        return cells

    header = ["Tasks x seeds", *(f"{tasks} x {count}" for tasks, count in sizes)]
    rows = (row(*rule, looking) for rule in rules for looking in (False, True))
    table("False support of the other statistics, on made-up scores at worst", header, rows)

    def of_means(case: tuple, times: int) -> float:
        pair, count = case
        rng = np.random.default_rng([SEED, times])
        arms = tuple(resampled(arm, rng, times, count) for arm in pair)
        level = pair[0][0].mean() - pair[1][0].mean()
        return float((play(Rule(statistic="mean"), arms, level + 1e-9)[0] > 0).mean())

    pairs = [two for pair in real.pairs().values() for two in (pair, pair[::-1])]
    cells = [worst_of(product(pairs, [n]), of_means, repeats)[0] for n in (5, 10, 20)]
    table("False support of the mean on real pairs, at worst", ["5 seeds", 10, 20], [cells])


def collapses(repeats: int) -> None:
    designs = {"10 seeds": ((), 10), "Looks at 5, 10, 20, 40": ((5, 10, 20, 40), 40)}
    rates, rows = (0.02, 0.05, 0.15, 0.3), []
    for (name, (looks, count)), bounds in product(designs.items(), (None, RANGE)):
        rule = Rule(statistic="mean", bounds=bounds, looks=looks)
        sides = (play(rule, simulation.collapsing(rate, repeats, count))[0] for rate in rates)
        rows.append([name + ", bounds" * bool(bounds), *(f"{worse_side(s):.1%}" for s in sides)])
    header = ["Rate of collapse", *(f"{rate:.0%}" for rate in rates)]
    table("False support of the mean, where the means are equal", header, rows)


def outcome(side: np.ndarray, used: np.ndarray) -> str:
    return f"{(side > 0).mean():.0%}, {used.mean():.3g}"


def power(repeats: int) -> None:
    effects, rows = (0.5, 1, 1.5, 3), []
    designs = [(TYPICAL, (5,)), *product(STATISTICS, [(10,), (10, 20, 30, 40)])]
    for statistic, looks in designs:
        draws = (World(effect=effect).draw(repeats, looks[-1], looks[-1]) for effect in effects)
        found = (outcome(*play(Rule(statistic=statistic, looks=looks), arms)) for arms in draws)
        rows.append([statistic, ", ".join(map(str, looks)), *found])
    header = ["Statistic", "Seeds at each look", *(f"{effect} SD" for effect in effects)]
    table("Power, and mean seeds per arm, on normal scores", header, rows)
    rows = []
    for count in (10, 30, 300):
        made = simulation.made_items("normal", 0, repeats, 5, count)
        lead = np.reshape([1, 0], (2, 1, 1, 1))
        found = (
            simulation.false_support_on_items(TYPICAL, made + effect * lead, "independent")[0]
            for effect in effects
        )
        rows.append([count, *(f"{share:.0%}" for share in found)])
    table("Power at 5 seeds, by the deviation between items", ["Items", *header[2:]], rows)
    if scores := real.walker():
        rule, rows = Rule(looks=LOOKS[1]), []
        for claim, arms in walker_draws(scores, 4 * repeats, LOOKS[1][-1]).items():
            rows.append([claim, outcome(*play(rule, arms))])
        table("Walker2d with looks at 6, 12, 18 and 24", ["Claim", "Support, mean seeds"], rows)


def walker_draws(scores: dict, repeats: int, count: int) -> dict[str, tuple[Sample, Sample]]:
    rng = np.random.default_rng(SEED)
    return {
        f"{a} > {b}": tuple(resampled([scores[arm]], rng, repeats, count) for arm in (a, b))
        for a, b in (("SAC", "PPO"), ("PPO", "TRPO"), ("TRPO", "DDPG"), ("DDPG", "DDPG"))
    }


def adastop(repeats: int) -> None:
    if not (scores := real.walker()):
        print("\nAdaStop is skipped, since RLREPRO_PUBLIC_DATA is not set.")
        return
    command, rows = [peer_python("adastop"), Path(__file__).with_name("_adastop.py")], []
    for claim, arms in walker_draws(scores, repeats // 2, 25).items():
        first, second = (arm.tasks[0].tolist() for arm in arms)
        given = json.dumps([{"a": x, "b": y} for x, y in zip(first, second, strict=True)])
        found = json.loads(subprocess.check_output(command, input=given, text=True))
        sides, used = np.array([(one["sides"][0], one["seeds"]["a"]) for one in found]).T
        ours = play(Rule(looks=(5, 10, 15, 20, 25)), arms)
        rows.append([claim, outcome(*ours), outcome(sides, used)])
    table("Support, and mean seeds per arm, with five looks", ["Claim", "Ours", "AdaStop"], rows)


def main() -> None:
    every = (seeds, suites, items, targets, statistics, collapses, power, adastop)
    parts = {part.__name__: part for part in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), metavar="PART")
    parser.add_argument("--repeats", type=int, default=1000)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"unknown part {unknown.pop()!r}; choose from {', '.join(parts)}")
    for name in arguments.parts:
        parts[name](arguments.repeats)


if __name__ == "__main__":
    main()
