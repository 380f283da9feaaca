"""Runs a function of the study as a command, with the harness's exit statuses."""

import logging
import sys
from collections.abc import Callable

import typer

from rlrepro.errors import InputError


def run(function: Callable[..., None]) -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("__main__").setLevel(logging.INFO)
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command()(function)
    try:
        app()
    except InputError as error:
        typer.echo(f"error: {error}", err=True)
        sys.exit(2)
