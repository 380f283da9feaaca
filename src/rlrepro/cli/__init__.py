"""The command line: `commands` parses, and a module for each command and stage does its work."""

from typing import Annotated

import typer

import rlrepro
from rlrepro.cli import commands
from rlrepro.cli.program import new_app, run_app

app = new_app(
    "Reinforcement-learning experiments that anyone can check.",
    epilog="Example: rlrepro run experiments/cartpole.yaml\n\n"
    "Exit status: 0 done, whatever the verdict; 1 a run or a check failed; 2 bad input.",
    completion=True,
)
for command in (
    commands.init,
    commands.run,
    commands.check,
    commands.compare,
    commands.tune,
    commands.import_zoo,
    commands.watch,
    commands.add,
    commands.verify,
    commands.export,
    commands.export_policy,
    commands.doctor,
    commands.gc,
    commands.secrets,
):
    app.command()(command)
for stage in commands.ONE_BY_ONE:
    app.command(rich_help_panel="The stages of `run`, one by one")(stage)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"rlrepro {rlrepro.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Reinforcement-learning experiments that anyone can check."""


def main() -> None:
    run_app(app, "rlrepro")
