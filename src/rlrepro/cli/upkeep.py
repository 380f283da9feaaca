"""`add`, `verify`, `gc` and `secrets`."""

from pathlib import Path
from typing import Annotated

import typer

from rlrepro.cli.options import Cluster, File, Out, Overrides, Workers


def add(
    file: Annotated[
        Path | None, typer.Argument(metavar="FILE", help="An experiment file in experiments/.")
    ] = None,
) -> None:
    """Put an experiment into the DVC pipeline. Without a file, point out those that are not in it.

    Example: rlrepro add experiments/my-question.yaml
    """
    from rlrepro.planning import planner
    from rlrepro.stages import plan

    if file:
        plan.add(planner.make_plan(file))
    elif not plan.point_out_unlisted(Path()):
        print("params.yaml accounts for every experiment file.")


def verify(
    file: File,
    overrides: Overrides = None,
    out: Out = Path(),
    sample: Annotated[
        int | None, typer.Option(min=1, help="Retrain this many runs, drawn at random.")
    ] = None,
    arm: Annotated[list[str] | None, typer.Option(help="Only this arm. Repeatable.")] = None,
    seed: Annotated[list[int] | None, typer.Option(help="Only this seed. Repeatable.")] = None,
    task: Annotated[list[str] | None, typer.Option(help="Only this task. Repeatable.")] = None,
    workers: Workers = None,
    cluster: Cluster = None,
) -> None:
    """Retrain without the store, and compare weights and scores with results/NAME/.

    Example: rlrepro verify experiments/lander-recipe.yaml --sample 2
    """
    from rlrepro.commands.verify import Choice, verify
    from rlrepro.planning.planner import make_plan

    choice = Choice(arm or (), seed or (), sample, task or ())
    verify(make_plan(file, overrides or (), out), out, choice, workers, cluster)


def gc(
    out: Out = Path(),
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List what would go, and remove nothing.")
    ] = False,
    unclaimed: Annotated[
        bool,
        typer.Option(
            "--unclaimed", help="Also remove runs of unknown owners and of files that are gone."
        ),
    ] = False,
) -> None:
    """Free the store of the runs that no experiment uses.

    Example: rlrepro gc --dry-run
    """
    from rlrepro.commands.gc import collect

    collect(out, dry_run, unclaimed)


def secrets() -> None:
    """Print the names of the secret variables of the pipelines' experiments, one on each line.

    Example: docker run --env-file <(rlrepro secrets) ...
    """
    from rlrepro.experiments.listing import experiments_folder, listed
    from rlrepro.experiments.reading import read_experiment

    params = [*Path().glob("params.yaml"), *Path().glob("experiments/*/params.yaml")]
    files = [experiments_folder(p.parent) / f"{n}.yaml" for p in params for n in listed(p.parent)]
    names = {name for file in files for name in read_experiment(file).secret_variables}
    print(*sorted(names), sep="\n")
