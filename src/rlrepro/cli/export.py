"""`export`."""

from pathlib import Path
from typing import Annotated

import typer

from rlrepro.cli.options import File, Out, Overrides


def export(
    file: File,
    to: Annotated[Path, typer.Option(metavar="ZIP", help="The archive to write.")],
    overrides: Overrides = None,
    out: Out = Path(),
    anonymous: Annotated[
        bool,
        typer.Option("--anonymous", help="For blind review: stop at any name or address."),
    ] = False,
    include: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="PATH", help="Pack what runs read there, though git ignores it. Repeatable."
        ),
    ] = None,
    allow: Annotated[
        list[str] | None,
        typer.Option(metavar="WHAT", help="A FILE, FILE:LINE or text not to stop at. Repeatable."),
    ] = None,
) -> None:
    """Pack a paper's tables, figures and statement, with all that a reviewer needs to verify them.

    Example: rlrepro export experiments/lander-recipe.yaml --to artifact.zip
    """
    from rlrepro.commands.export import export

    export(file, overrides or (), out, to, anonymous, include or (), allow or ())
