"""The tournament stage: each run's checkpoints play the scripted bots and their earlier selves."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

import rlrepro
from rlrepro import FinishedRun, InputError
from rlrepro.studies.rocket.game.bots import BOTS
from rlrepro.studies.rocket.game.match import Match
from rlrepro.studies.rocket.game.players import Player, policy_player
from rlrepro.studies.rocket.game.starts import kickoff
from rlrepro.toolkit.files import read_versioned, write_json, write_table
from rlrepro.toolkit.stages import map_in_workers, read_outline, unseen_seed

Row = dict[str, Any]
Sides = Sequence[str | Path]  # blue and orange: a name is a scripted bot, and a path a snapshot


@dataclass(frozen=True)
class Rules:
    checkpoints: int  # rated in each run, evenly spaced, the last among them
    kickoffs: int  # in each pairing; each is played from both sides
    final_kickoffs: int  # the same for a run's last checkpoint, and twice this between bots
    seconds: float
    overtime: float


@cache
def _player(who: str | Path) -> Player:
    return BOTS[who] if isinstance(who, str) else policy_player(rlrepro.load(who))


def _first_game(sides: Sides, seed: int, rules: Rules) -> list[int]:
    rng = np.random.default_rng(seed)
    match = Match(kickoff(rng, 2), rng, rules.seconds, rules.overtime, first_goal=False)
    match.play([_player(who) for who in sides])
    return match.goals


@dataclass(frozen=True)
class Version:
    """A version of the environment: its bots, and the goals of one game."""

    bots: tuple[str, ...]
    play: Callable[[Sides, int, Rules], list[int]]


FIRST = Version(tuple(BOTS), _first_game)


@cache
def _league() -> Version:
    # Imported here, since Gymnasium warns about Rocket-v0 once Rocket-v1 is registered.
    from rlrepro.studies.rocket.league import bots
    from rlrepro.studies.rocket.playing import play_game, read_policy

    networks: dict[Path, Any] = {}

    def play(sides: Sides, seed: int, rules: Rules) -> list[int]:
        for who in sides:
            if isinstance(who, Path) and who not in networks:
                networks[who] = read_policy(who)
        players = [who if isinstance(who, str) else networks[who] for who in sides]
        return play_game(players, seed, rules.seconds, rules.overtime)

    return Version(tuple(bots.BOTS), play)


def play_pairing(
    player: str | Path,
    rival: str | Path,
    seed: int,
    kickoffs: int,
    rules: Rules,
    version: Version = FIRST,
) -> list[Row]:
    """A row for each game."""
    rows = []
    for number in range(kickoffs):
        for side, order in (("blue", 1), ("orange", -1)):
            sides = (player, rival)[::order]
            goals, conceded = version.play(sides, unseen_seed(seed, number), rules)[::order]
            rows.append({"kickoff": number, "side": side, "goals": goals, "conceded": conceded})
    return rows


def spaced(steps: list[int], count: int) -> list[int]:
    """
    >>> spaced([10, 20, 30, 40, 50, 60], 3), spaced([10, 20], 5)
    ([20, 40, 60], [10, 20])
    """
    return sorted({steps[-(-len(steps) * rank // count) - 1] for rank in range(1, count + 1)})


def play_checkpoints(
    run: FinishedRun, rules: Rules, version: Version = FIRST
) -> tuple[str, list[Row]]:
    """The digest of a run's weights, and the games of its rated checkpoints."""
    snapshots, (arm, _, seed) = run.folder / "snapshots", run.id
    kept = sorted(int(folder.name) for folder in snapshots.glob("*"))
    if not kept:
        raise InputError("it kept no snapshots to rate; set base.snapshots: true")
    steps, rows = spaced(kept, rules.checkpoints), []
    for place, step in enumerate(steps):
        rivals: dict[str, str | Path] = {bot: bot for bot in version.bots}
        if place:
            rivals[f"{arm}/{seed}/{steps[place - 1]}"] = snapshots / str(steps[place - 1])
        kickoffs = rules.final_kickoffs if step == steps[-1] else rules.kickoffs
        head = {"arm": arm, "seed": seed, "step": step, "player": f"{arm}/{seed}/{step}"}
        for name, rival in rivals.items():
            games = play_pairing(snapshots / str(step), rival, seed, kickoffs, rules, version)
            rows += [head | {"rival": name} | game for game in games]
    return read_versioned(run.folder / "run.json")["weights"], rows


def play_bots(pair: tuple[str, str], rules: Rules, version: Version = FIRST) -> list[Row]:
    rival, player = pair
    games = play_pairing(player, rival, 0, 2 * rules.final_kickoffs, rules, version)
    return [{"player": player, "rival": rival} | game for game in games]


def tournament(
    file: Path, overrides: Sequence[str], out: Path, rules: Rules, workers: int | None = None
) -> Path:
    outline = read_outline(file, overrides)
    if outline.tasks:
        raise InputError(f"{file}: the tournament rates the runs of one task; remove `tasks`")
    versions = {_league() if s.env.id.endswith("Rocket-v1") else FIRST for s in outline.settings}
    if len(versions) > 1:
        raise InputError(f"{file}: the tournament rates runs of one version of the environment")
    [version] = versions
    runs = rlrepro.map_runs(
        partial(play_checkpoints, rules=rules, version=version),
        file,
        overrides,
        out,
        workers=workers,
    )
    pairs = list(combinations(version.bots, 2))
    bots = map_in_workers(partial(play_bots, rules=rules, version=version), pairs, workers=workers)
    rows = [row for games in (*bots, *(games for _, games in runs.values())) for row in games]
    weights = {f"{run.arm}/{run.seed}": digest for run, (digest, _) in runs.items()}
    folder = out / "results" / f"{outline.name}-tournament"
    write_table(folder / "games.csv", rows, 7, ("arm", "seed", "step"))
    write_json(folder / "tournament.json", {"format": 1, **vars(rules), "weights": weights})
    return folder
