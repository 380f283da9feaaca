"""The command `rlrepro-vectorise`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from rlrepro.errors import InputError
from rlrepro.studies.logos.command import run


def vectorise_files(
    inputs: Annotated[list[Path], typer.Argument(help="PNG or JPEG files, or folders of them.")],
    out: Annotated[
        Path | None,
        typer.Option(
            "--out",
            "-o",
            help="A folder for the SVGs, or a .svg file for one image. By default each SVG is "
            "written beside its image.",
        ),
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace existing SVGs.")] = False,
    max_side: Annotated[
        int, typer.Option(min=32, max=2048, help="Larger images are traced at this many pixels.")
    ] = 1024,
) -> None:
    """Turn logos into SVG with VTracer, on settings that a trained policy chooses for each."""
    if not (find_spec("vtracer") and find_spec("resvg_py")):
        raise InputError("this needs the extra `logos`: pip install 'rlrepro[logos]'")
    from rlrepro.studies.logos.batch import convert, destinations
    from rlrepro.studies.logos.policy import read_policy

    jobs, policy, failed = destinations(inputs, out), read_policy(), 0
    for image, svg in jobs.items():
        try:
            typer.echo(convert(image, svg, policy, max_side, overwrite))
        except InputError as error:
            typer.echo(f"error: {typer.format_filename(image)}: {error}", err=True)
            failed += 1
    if len(jobs) > 1:
        typer.echo(f"Vectorised {len(jobs) - failed} of {len(jobs)} images.")
    if failed:
        raise typer.Exit(2)


def main() -> None:
    run(vectorise_files)


if __name__ == "__main__":
    main()
