"""What every command shares, the studies' too: arguments, output, errors and exit status."""

import gc
import io
import logging
import os
import signal
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from rlrepro.errors import InputError, RevisionError, RunError
from rlrepro.experiments.secrets import masked

File = Annotated[Path, typer.Argument(metavar="FILE", help="The experiment file.")]
Overrides = Annotated[
    list[str] | None,
    typer.Argument(metavar="KEY=VALUE", help="Changes to it, such as base.steps=1e5."),
]
Out = Annotated[
    Path,
    typer.Option(
        metavar="DIR", help="The folder that holds runs/, results/, reports/ and the store."
    ),
]
Workers = Annotated[
    int | None,
    typer.Option(
        min=1, max=1024, envvar="RLREPRO_WORKERS", help="Runs at a time. By default one per core."
    ),
]
Fresh = Annotated[bool, typer.Option("--fresh", help="Train again, even what is stored.")]
Cluster = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Send runs to this Dask scheduler.")
]


def new_app(summary: str, epilog: str | None = None, completion: bool = False) -> typer.Typer:
    return typer.Typer(
        help=summary,
        epilog=epilog,
        no_args_is_help=True,
        add_completion=completion,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


def require_extra(extra: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise InputError(
            f"this needs rlrepro's extra `{extra}`; in its checkout, run pip install '.[{extra}]'"
        )


class _Printer(logging.Handler):
    """Looks the streams up for each line, since the progress display swaps them."""

    def emit(self, record: logging.LogRecord) -> None:
        stream = sys.stderr if record.levelno >= logging.WARNING else sys.stdout
        print(masked(self.format(record)), file=stream, flush=True)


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


class _Terminated(BaseException):
    """SIGTERM, so that workers and half-written outputs are cleared away as after Ctrl-C."""


def _raise_terminated(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # a second one ends the command at once
    raise _Terminated


def run_app(app: typer.Typer, name: str) -> None:
    """Exit status: 0 done, 1 a run or a check failed, 2 bad input, 125 a revision cannot run."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a redirect on Windows cannot encode every name
        sys.stdout.reconfigure(errors="backslashreplace")
    logger = logging.getLogger("rlrepro")
    logger.handlers = [_Printer()]
    logger.setLevel(logging.INFO)
    logger.propagate = False
    if "DVC_STAGE" in os.environ:
        _end_with_dvc()
    signal.signal(signal.SIGTERM, _raise_terminated)
    gc.set_threshold(50_000)  # at the usual 700, collecting takes a quarter of the imports' time
    try:
        app(prog_name=name)
    except (InputError, RunError, RevisionError, OSError) as error:
        print(masked(f"error: {error}"), file=sys.stderr)
        sys.exit(
            2 if isinstance(error, InputError) else 125 if isinstance(error, RevisionError) else 1
        )
    except _Terminated:
        signal.raise_signal(signal.SIGTERM)
    finally:
        gc.freeze()  # or Python would take half a second to end
