"""Games among trained policies: those that rate checkpoints, and those that pick one to ship."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from pathlib import Path
from statistics import fmean
from typing import Any

import rlrepro
from rlrepro import FinishedRun, InputError
from rlrepro.studies.rocket.league.bots import BOTS
from rlrepro.studies.rocket.league.network import Network, read_run
from rlrepro.studies.rocket.playing import play_game, read_policy
from rlrepro.toolkit.files import read_versioned, write_atomically, write_json, write_table
from rlrepro.toolkit.stages import map_in_workers, read_outline, unseen_seed

Row = dict[str, Any]
# The player, the rival, the seed and the kickoffs. A name is a bot, and a path a snapshot.
Pairing = tuple[str | Path, str | Path, int, int]
VALIDATION_BOTS = ("aimer", "mechanic")  # never the keeper, which is kept for the test
VALIDATION_SECONDS = 60
VALIDATION = 0x7A11D  # sets these games' seeds apart from those of training and of the test


@dataclass(frozen=True)
class Rules:
    checkpoints: int  # rated in each run, evenly spaced, the last among them
    kickoffs: int  # in each pairing; each is played from both sides
    final_kickoffs: int  # the same for a run's last checkpoint, and twice this between bots
    seconds: float
    overtime: float


def play_pairing(pairing: Pairing, rules: Rules) -> list[Row]:
    """A row for each game."""
    player, rival, seed, kickoffs = pairing
    pair = [who if isinstance(who, str) else read_policy(who) for who in (player, rival)]
    rows = []
    for number in range(kickoffs):
        for side, order in (("blue", 1), ("orange", -1)):
            game = play_game(
                pair[::order], unseen_seed(seed, number), rules.seconds, rules.overtime
            )
            goals, conceded = game[::order]
            rows.append({"kickoff": number, "side": side, "goals": goals, "conceded": conceded})
    return rows


def spaced(steps: list[int], count: int) -> list[int]:
    """
    >>> spaced([10, 20, 30, 40, 50, 60], 3), spaced([10, 20], 5)
    ([20, 40, 60], [10, 20])
    """
    return sorted({steps[-(-len(steps) * rank // count) - 1] for rank in range(1, count + 1)})


def _steps(snapshots: Path) -> list[int]:
    return sorted(int(folder.name) for folder in snapshots.glob("*") if folder.name.isdecimal())


def _snapshots(run: FinishedRun) -> tuple[str, Path]:
    """The digest of a run's weights, and the folder of its snapshots."""
    if not _steps(run.folder / "snapshots"):
        raise InputError("it kept no snapshots to rate; set base.snapshots: true")
    return read_versioned(run.folder / "run.json")["weights"], run.folder / "snapshots"


def _pairings(arm: str, seed: int, snapshots: Path, rules: Rules) -> Iterator[tuple[Row, Pairing]]:
    """Each rated checkpoint meets the bots, and the rated checkpoints before it."""
    steps = spaced(_steps(snapshots), rules.checkpoints)
    for place, step in enumerate(steps):
        rivals: dict[str, str | Path] = {bot: bot for bot in BOTS}
        rivals |= {f"{arm}/{seed}/{earlier}": snapshots / str(earlier) for earlier in steps[:place]}
        kickoffs = rules.final_kickoffs if step == steps[-1] else rules.kickoffs
        head = {"arm": arm, "seed": seed, "step": step, "player": f"{arm}/{seed}/{step}"}
        for name, rival in rivals.items():
            yield head | {"rival": name}, (snapshots / str(step), rival, seed, kickoffs)


def tournament(
    file: Path, overrides: Sequence[str], out: Path, rules: Rules, workers: int | None = None
) -> Path:
    outline = read_outline(file, overrides)
    if outline.tasks:
        raise InputError(f"{file}: the tournament rates the runs of one task; remove `tasks`")
    runs = rlrepro.map_runs(_snapshots, file, overrides, out, workers=workers)
    pairings: list[tuple[Row, Pairing]] = [
        ({"player": player, "rival": rival}, (player, rival, 0, 2 * rules.final_kickoffs))
        for rival, player in combinations(BOTS, 2)
    ]
    for run, (_, snapshots) in runs.items():
        pairings += _pairings(run.arm, run.seed, snapshots, rules)
    heads, pairs = zip(*pairings, strict=True)
    played = map_in_workers(partial(play_pairing, rules=rules), pairs, workers=workers)
    rows = [head | game for head, games in zip(heads, played, strict=True) for game in games]
    weights = {f"{run.arm}/{run.seed}": digest for run, (digest, _) in runs.items()}
    folder = out / "results" / f"{outline.name}-tournament"
    write_table(folder / "games.csv", rows, 7, ("arm", "seed", "step"))
    write_json(folder / "tournament.json", {"format": 1, **vars(rules), "weights": weights})
    return folder


def margin(pair: tuple[Network, Network | str], kickoffs: int) -> float:
    """The first player's mean goal difference. Each kickoff is played from both sides."""
    games = [
        play_game(pair[::order], (VALIDATION, number), VALIDATION_SECONDS, 0)[::order]
        for number in range(kickoffs)
        for order in (1, -1)
    ]
    return fmean(ours - theirs for ours, theirs in games)


def export(runs: Path, out: Path, kickoffs: int, workers: int | None = None) -> str:
    """Each run's last policy plays every other and the bots. Gives the name of the best."""
    folders = sorted(file.parent for file in runs.glob("*/*/policy.json"))
    if not folders:
        raise InputError(f"{runs} holds no trained run; name a folder such as runs/rocket-keeper")
    networks = {folder.relative_to(runs).as_posix(): read_run(folder) for folder in folders}
    pairs = [
        *combinations(networks, 2),
        *((name, bot) for name in networks for bot in VALIDATION_BOTS),
    ]
    players = [(networks[name], networks.get(rival) or rival) for name, rival in pairs]
    margins: dict[str, list[float]] = {name: [] for name in (*networks, *VALIDATION_BOTS)}
    played = map_in_workers(
        partial(margin, kickoffs=kickoffs), players, workers=workers, label=lambda _: "a pairing"
    )
    for (name, rival), difference in zip(pairs, played, strict=True):
        margins[name].append(difference)
        margins[rival].append(-difference)
    scores = {name: round(fmean(margins[name]), 3) for name in networks}
    chosen = max(scores, key=scores.__getitem__)
    about = {"experiment": runs.resolve().name, "chosen": chosen, "validation": scores}
    write_atomically(out, networks[chosen].as_json(**about))
    return chosen
