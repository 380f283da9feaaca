"""What RLBot starts: `python -m rlrepro.studies.rocket.ingame POLICY`."""

from pathlib import Path

from rlrepro.toolkit.commands import new_app, run_app

app = new_app("The program behind a folder from `python -m rlrepro.studies.rocket rlbot`.")


@app.command()
def drive(policy: Path) -> None:
    """Connect to RLBot's server, and drive a car with POLICY until the match ends."""
    from rlrepro.studies.rocket import meshes
    from rlrepro.studies.rocket.ingame.bot import StudyBot
    from rlrepro.studies.rocket.league.network import read_file

    meshes.find()
    network = read_file(policy)
    StudyBot(lambda: network).run(wants_match_communications=False, wants_ball_predictions=False)


if __name__ == "__main__":
    run_app(app, "python -m rlrepro.studies.rocket.ingame")
