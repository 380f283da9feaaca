"""Games outside an experiment: between a policy and a bot, and on video."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import imageio.v2 as imageio
import numpy as np

from rlrepro import InputError
from rlrepro.studies.rocket.league.bots import new_bot
from rlrepro.studies.rocket.league.drawing import draw
from rlrepro.studies.rocket.league.match import Match
from rlrepro.studies.rocket.league.network import Network, read_file, read_run
from rlrepro.studies.rocket.league.physics import STEPS_PER_SECOND
from rlrepro.studies.rocket.league.seat import Player
from rlrepro.studies.rocket.league.starts import kickoff
from rlrepro.toolkit.files import write_atomically

SHIPPED = Path(__file__).with_name("policy.json")


def read_policy(path: Path | None) -> Network:
    """An exported file or a run's folder, or else the policy that ships."""
    path = path or SHIPPED
    if not path.exists():
        raise InputError(f"there is no {path}; name an exported policy, or a run's folder")
    return read_run(path) if path.is_dir() else read_file(path)


def new_player(who: str | Network) -> Player:
    return new_bot(who) if isinstance(who, str) else who


def play_game(
    sides: Sequence[str | Network],
    seed: int | Sequence[int],
    seconds: float,
    overtime: float,
    watch: Callable[[Match], None] | None = None,
) -> list[int]:
    """Blue's goals and orange's, in a game from a seeded kickoff."""
    rng = np.random.default_rng(seed)
    match = Match(kickoff(rng, 2), rng, seconds, overtime, first_goal=False)
    match.play([new_player(who) for who in sides], watch)
    return match.goals


def film_game(
    network: Network, rival: str, seed: int, seconds: float, overtime: float, video: Path
) -> list[int]:
    """The video appears only once it is whole."""
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch, "game.mp4")
        with imageio.get_writer(draft, fps=STEPS_PER_SECOND, macro_block_size=2) as writer:

            def record(match: Match) -> None:
                writer.append_data(draw(match, ("agent", rival)))

            goals = play_game((network, rival), seed, seconds, overtime, record)
        write_atomically(video, draft.read_bytes())
    return goals
