"""The stage that ships the policy which does best in validation games."""

from functools import partial
from itertools import combinations
from pathlib import Path
from statistics import fmean

from rlrepro import InputError
from rlrepro.studies.rocket.league.network import Network, read_run
from rlrepro.studies.rocket.playing import play_game
from rlrepro.toolkit.files import write_atomically
from rlrepro.toolkit.stages import map_in_workers

BOTS = ("aimer", "mechanic")  # never the keeper, which is kept for the test
SECONDS = 60
VALIDATION = 0x7A11D  # sets these games' seeds apart from those of training and of the test


def margin(pair: tuple[Network, Network | str], kickoffs: int) -> float:
    """The first player's mean goal difference. Each kickoff is played from both sides."""
    games = [
        play_game(pair[::order], (VALIDATION, number), SECONDS, 0)[::order]
        for number in range(kickoffs)
        for order in (1, -1)
    ]
    return fmean(ours - theirs for ours, theirs in games)


def export(runs: Path, out: Path, kickoffs: int, workers: int | None = None) -> str:
    """Each run's last policy plays every other and `BOTS`. Gives the name of the best."""
    folders = sorted(file.parent for file in runs.glob("*/*/policy.json"))
    if not folders:
        raise InputError(f"{runs} holds no trained run; name a folder such as runs/rocket-league")
    networks = {folder.relative_to(runs).as_posix(): read_run(folder) for folder in folders}
    pairs = [*combinations(networks, 2), *((name, bot) for name in networks for bot in BOTS)]
    players = [(networks[name], networks.get(rival) or rival) for name, rival in pairs]
    margins: dict[str, list[float]] = {name: [] for name in (*networks, *BOTS)}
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
