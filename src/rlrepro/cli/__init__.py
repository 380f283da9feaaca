"""The command line: parse, call a stage, print. Commands import their stage when they run."""

import io
import logging
import os
import sys
from contextlib import suppress
from typing import Annotated

import typer

import rlrepro
from rlrepro.cli import compare, doctor, init, stages, tune, upkeep, watch
from rlrepro.errors import InputError, RunError

app = typer.Typer(
    help="Reinforcement-learning experiments that anyone can check.",
    epilog="Example: rlrepro run experiments/cartpole.yaml\n\n"
    "Exit status: 0 done, whatever the verdict; 1 a run or a check failed; 2 bad input.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    init.init,
    stages.run,
    compare.compare,
    tune.tune,
    watch.watch,
    upkeep.add,
    upkeep.verify,
    doctor.doctor,
    upkeep.gc,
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


class _Printer(logging.Handler):
    """Looks the streams up for each line, since the progress display swaps them."""

    def emit(self, record: logging.LogRecord) -> None:
        stream = sys.stderr if record.levelno >= logging.WARNING else sys.stdout
        print(self.format(record), file=stream, flush=True)


def _end_with_dvc() -> None:
    """DVC leaves a stage running when it is killed."""
    import psutil

    from rlrepro.processes import exit_with

    ancestors = []
    with suppress(psutil.Error):
        for ancestor in psutil.Process().parents():
            ancestors.append(ancestor.pid)
            if "DVC_STAGE" not in ancestor.environ():  # DVC itself, above any shell that it started
                break
    exit_with(ancestors)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a redirect on Windows cannot encode every name
        sys.stdout.reconfigure(errors="backslashreplace")
    logger = logging.getLogger("rlrepro")
    logger.addHandler(_Printer())
    logger.setLevel(logging.INFO)
    logger.propagate = False
    if "DVC_STAGE" in os.environ:
        _end_with_dvc()
    try:
        app(prog_name="rlrepro")
    except (InputError, RunError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
