"""The command line: parse, call a stage, print. Commands import their stage when they run."""

from typing import Annotated

import typer

import rlrepro
from rlrepro.cli import compare, doctor, export, import_zoo, init, stages, tune, upkeep, watch
from rlrepro.cli.running import new_app, run_app

app = new_app(
    "Reinforcement-learning experiments that anyone can check.",
    epilog="Example: rlrepro run experiments/cartpole.yaml\n\n"
    "Exit status: 0 done, whatever the verdict; 1 a run or a check failed; 2 bad input.",
    completion=True,
)
for command in (
    init.init,
    stages.run,
    compare.compare,
    tune.tune,
    import_zoo.import_zoo,
    watch.watch,
    upkeep.add,
    upkeep.verify,
    export.export,
    doctor.doctor,
    upkeep.gc,
    upkeep.secrets,
):
    app.command()(command)
for stage in stages.ONE_BY_ONE:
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
