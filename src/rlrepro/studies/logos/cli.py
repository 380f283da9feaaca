"""The command `rlrepro-vectorise`."""

from pathlib import Path
from typing import Annotated

import typer

from rlrepro import InputError
from rlrepro.toolkit.commands import new_app, require_extra, run_app

app = new_app("Turn logos into SVG.")


@app.command()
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
    ] = 2048,
    policy_file: Annotated[
        Path | None,
        typer.Option("--policy", help="A policy.json that the study's export stage wrote."),
    ] = None,
) -> None:
    """Turn logos into SVG, and say how many nodes each has and how like its image it is."""
    require_extra("logos", "vtracer", "resvg_py")
    from rlrepro.studies.logos.v1.policy import SHIPPED, read_policy
    from rlrepro.studies.logos.v1.vectorising import convert, destinations

    jobs, policy, failed = destinations(inputs, out), read_policy(policy_file or SHIPPED), 0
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
    run_app(app, "rlrepro-vectorise")


if __name__ == "__main__":
    main()
