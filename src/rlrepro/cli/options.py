"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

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
    int | None, typer.Option(min=1, max=1024, help="Runs at a time. By default one per core.")
]
Fresh = Annotated[bool, typer.Option("--fresh", help="Train again, even what is stored.")]
Cluster = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Send runs to this Dask scheduler.")
]
