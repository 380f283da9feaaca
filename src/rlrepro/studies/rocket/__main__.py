"""The study's own commands: `python -m rlrepro.studies.rocket --help`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from rlrepro import InputError
from rlrepro.toolkit.commands import File, Out, Overrides, Workers, new_app, require_extra, run_app

app = new_app("The Rocket League study's own stages, and commands for its trained policy.")
Policy = Annotated[
    Path | None,
    typer.Option(help="An exported policy, or a run's folder. By default, the one that ships."),
]
Seconds = Annotated[int, typer.Option(min=1, max=3600, help="The length of a game.")]
Overtime = Annotated[int, typer.Option(min=0, max=3600, help="The longest sudden death.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace what is already there.")]


@app.callback()
def _check() -> None:
    require_extra("rocket", "RocketSim", "platformdirs")


@app.command()
def meshes() -> None:
    """Download the arena's collision meshes with pip, unless they are there already."""
    from rlrepro.studies.rocket.meshes import fetch

    print(f"The arena meshes are in {fetch()}.")


@app.command()
def mechanics(
    trials: Annotated[int, typer.Option(min=1, max=100_000, help="Per variant.")] = 200,
    out: Out = Path(),
) -> None:
    """Measure every mechanic, and plain driving, in its seeded scenarios."""
    from rlrepro.studies.rocket.scenarios import measure

    for row in measure(out, trials):
        print("{variant}: {successes} of {trials}; plain driving {plain_successes}".format(**row))


@app.command()
def tournament(
    file: File,
    overrides: Overrides = None,
    checkpoints: Annotated[int, typer.Option(min=1, max=1000, help="Rated in each run.")] = 5,
    kickoffs: Annotated[
        int, typer.Option(min=1, max=10_000, help="Per pairing, each played from both sides.")
    ] = 3,
    final_kickoffs: Annotated[
        int, typer.Option(min=1, max=10_000, help="The same for a run's last checkpoint.")
    ] = 12,
    seconds: Seconds = 60,
    overtime: Overtime = 30,
    out: Out = Path(),
    workers: Workers = None,
) -> None:
    """Play the games from which the report rates each run's checkpoints."""
    from rlrepro.studies.rocket import tournament as stage

    rules = stage.Rules(checkpoints, kickoffs, final_kickoffs, seconds, overtime)
    print(f"The games are in {stage.tournament(file, overrides or (), out, rules, workers)}.")


@app.command()
def export(
    runs: Path,
    out: Path,
    kickoffs: Annotated[int, typer.Option(min=1, max=10_000, help="Per pairing.")] = 4,
    workers: Workers = None,
) -> None:
    """Write the policy in RUNS that does best in validation games to OUT."""
    from rlrepro.studies.rocket.tournament import export

    print(f"{out} holds the policy of {export(runs, out, kickoffs, workers)}.")


@app.command()
def play(
    rival: Annotated[
        str, typer.Argument(help="parked, chaser, aimer, mechanic, keeper, veteran or module:name.")
    ] = "keeper",
    video: Annotated[Path, typer.Option(help="The MP4 file for the first game.")] = Path(
        "game.mp4"
    ),
    policy: Policy = None,
    games: Annotated[int, typer.Option(min=1, max=10_000)] = 1,
    seed: Annotated[int, typer.Option(min=0, help="Of the first game.")] = 0,
    seconds: Seconds = 60,
    overtime: Overtime = 30,
    overwrite: Overwrite = False,
) -> None:
    """Play a trained policy against RIVAL, and write a video."""
    from rlrepro.studies.rocket.playing import film_game, play_game, read_policy

    if video.suffix.lower() != ".mp4" or video.is_dir():
        raise InputError(f"--video must name an .mp4 file, not {video}")
    if video.exists() and not overwrite:
        raise InputError(f"{video} exists; name another with --video, or give --overwrite")
    network, margins = read_policy(policy), []
    for number in range(seed, seed + games):
        if number == seed:
            ours, theirs = film_game(network, rival, number, seconds, overtime, video)
        else:
            ours, theirs = play_game((network, rival), number, seconds, overtime)
        print(f"Seed {number}: agent {ours}, {rival} {theirs}")
        margins.append(ours - theirs)
    won, drawn = sum(margin > 0 for margin in margins), margins.count(0)
    print(f"Won {won}, drew {drawn} and lost {games - won - drawn}. The first game is in {video}.")


@app.command()
def rlbot(
    folder: Path,
    policy: Policy = None,
    python: Annotated[
        str | None, typer.Option(help="The Python that RLBot starts. By default, this one.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a trained policy to FOLDER as a bot for RLBot v5."""
    if sys.platform == "darwin":
        raise InputError("RLBot runs only on Windows and Linux, so write the bot's folder there")
    require_extra("rocket", "rlbot")
    from rlrepro.studies.rocket.ingame.bot import write_folder
    from rlrepro.studies.rocket.playing import read_policy

    write_folder(folder, read_policy(policy), python or sys.executable, overwrite)
    print(f"Add {folder / 'bot.toml'} in RLBot. This bot has not been run in the game itself.")


if __name__ == "__main__":
    run_app(app, "python -m rlrepro.studies.rocket")
