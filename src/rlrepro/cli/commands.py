"""Every command's arguments and help. Each imports the module that does its work when it runs."""

from pathlib import Path
from typing import Annotated, Any

import typer

from rlrepro.cli.program import Cluster, File, Fresh, Out, Overrides, Workers
from rlrepro.errors import RunError


def _stages(only: str | None, file: Path, overrides: list[str] | None, **options: Any) -> None:
    from rlrepro.cli.run import STAGES, run_stages

    run_stages([only] if only else STAGES, file, overrides or (), **options)


def run(
    file: File,
    overrides: Overrides = None,
    out: Out = Path(),
    workers: Workers = None,
    fresh: Fresh = False,
    cluster: Cluster = None,
) -> None:
    """Run every stage of an experiment, from training to the report. Needs neither git nor DVC.

    Example: rlrepro run experiments/cartpole.yaml seeds=10 base.agent.gamma=0.98
    """
    _stages(None, file, overrides, out=out, workers=workers, fresh=fresh, cluster=cluster)


def plan(file: File, overrides: Overrides = None, out: Out = Path()) -> None:
    """Check an experiment, and write each arm's resolved settings to plans/NAME/.

    Example: rlrepro plan experiments/cartpole.yaml
    """
    _stages("plan", file, overrides, out=out)


def train(
    file: File,
    overrides: Overrides = None,
    out: Out = Path(),
    workers: Workers = None,
    fresh: Fresh = False,
    cluster: Cluster = None,
) -> None:
    """Train or resume the runs that are not stored yet, and put all of them in runs/NAME/.

    Example: rlrepro train experiments/cartpole.yaml --workers 2
    """
    _stages("train", file, overrides, out=out, workers=workers, fresh=fresh, cluster=cluster)


def evaluate(
    file: File,
    overrides: Overrides = None,
    out: Out = Path(),
    workers: Workers = None,
    cluster: Cluster = None,
) -> None:
    """Play the test episodes, and write the tables in results/NAME/.

    Example: rlrepro evaluate experiments/cartpole.yaml base.evaluation.episodes=200
    """
    _stages("evaluate", file, overrides, out=out, workers=workers, cluster=cluster)


def render(
    file: File,
    overrides: Overrides = None,
    out: Out = Path(),
    workers: Workers = None,
    cluster: Cluster = None,
) -> None:
    """Film the median test episode of each arm's median seed.

    Example: rlrepro render experiments/cartpole.yaml
    """
    _stages("render", file, overrides, out=out, workers=workers, cluster=cluster)


def report(file: File, overrides: Overrides = None, out: Out = Path()) -> None:
    """Judge the hypotheses from results/NAME/, and write reports/NAME/.

    Example: rlrepro report experiments/lander-tuned.yaml
    """
    _stages("report", file, overrides, out=out)


def publish(file: File, overrides: Overrides = None, out: Out = Path()) -> None:
    """Write the runs, videos and verdict to W&B and TensorBoard. Safe to repeat.

    Example: rlrepro publish experiments/cartpole.yaml tracking.wandb=online
    """
    _stages("publish", file, overrides, out=out)


ONE_BY_ONE = (plan, train, evaluate, render, report, publish)


def init(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="The project's folder. It may exist already.")
    ] = Path(),
) -> None:
    """Start a project: git, DVC, an example experiment and its environment. Overwrites nothing.

    Example: rlrepro init my-project
    """
    from rlrepro.cli.init import create_project

    create_project(folder)


def check(
    file: File,
    against: Annotated[
        str, typer.Option(metavar="REV", help="A commit, branch, tag or DVC experiment.")
    ],
    overrides: Overrides = None,
    margin: Annotated[
        float | None,
        typer.Option(
            metavar="M",
            help="The loss of return that matters. By default 5% of the way from random actions "
            "to the old score.",
        ),
    ] = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Also fail if an arm is undecided.")
    ] = False,
    markdown: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a summary for a pull request.")
    ] = None,
    seeds: Annotated[
        int | None,
        typer.Option(
            min=5, max=10_000, help="Seeds at most. By default 30, or the file's if it has more."
        ),
    ] = None,
    out: Out = Path(),
    workers: Workers = None,
    cluster: Cluster = None,
) -> None:
    """Say whether each arm is identical, better, no worse or worse than at another revision.

    Exits with 1 if an arm is worse, and with 125 if a side cannot run, as `git bisect run` expects.

    Example: rlrepro check experiments/cartpole.yaml --against main
    """
    from rlrepro.cli.check import Question, check

    question = Question(file, against, overrides or (), margin, seeds, out)
    check(question, strict, markdown, workers, cluster)


def compare(
    paths: Annotated[
        list[str],
        typer.Argument(
            metavar="PATH...",
            help="Results folders, logs of Stable-Baselines3, TensorBoard, RLlib or Spinning Up, "
            "W&B chart exports, or tables of scores. "
            "ARM=PATH makes all the runs in PATH seeds of one arm. REV or REV:PATH takes the "
            "results that a revision holds.",
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The report's folder.")] = Path(
        "comparison"
    ),
    last: Annotated[
        int | None,
        typer.Option(
            min=0,
            metavar="N",
            help="Score a log of episodes by its last N, or with 0 by all. By default the last "
            "100 if the logs show learning, and otherwise all.",
        ),
    ] = None,
    reference: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="A table `task,low,high` of the returns that count as 0 and 1 on each task, so "
            "that scores can be averaged over a suite.",
        ),
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=ROLE",
            help="Say what a column is: arm, task, seed, episode, step, score or ignore. "
            "Repeat it for each column.",
        ),
    ] = None,
    row: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=ROLE",
            help="Say whether the rows with this label, or `line7`, are a `run` or to `ignore`.",
        ),
    ] = None,
    where: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=VALUE",
            help="Keep only the rows with this value in this column. `task=NAME` also picks a "
            "task of a suite.",
        ),
    ] = None,
    across: Annotated[
        str | None,
        typer.Option(
            metavar="WHAT",
            help="What several columns of scores are: arms, seeds, tasks, or in an array steps.",
        ),
    ] = None,
    header: Annotated[
        int | None,
        typer.Option(min=0, metavar="LINE", help="The line of a table's headings, or 0 for none."),
    ] = None,
    decimal: Annotated[
        str | None, typer.Option(metavar="MARK", help="The decimal mark: point or comma.")
    ] = None,
    layout: Annotated[
        str | None,
        typer.Option(
            metavar="PATTERN",
            help="What the parts of the paths below each PATH are, with {arm}, {task}, {seed} "
            "and *, as in 'results_{arm}_seed{seed}'.",
        ),
    ] = None,
) -> None:
    """Write a report that compares finished experiments, or other tools' output.

    Example: rlrepro compare results/lander-tuned zoo=logs/ppo
    """
    from rlrepro.cli.compare import compare

    named = {"column": column or (), "row": row or (), "where": where or ()}
    plain = {"across": across, "header": header, "decimal": decimal, "layout": layout}
    compare(paths, out, last, reference, **plain, **named)


def tune(
    file: File,
    overrides: Overrides = None,
    out: Out = Path(),
    workers: Workers = None,
    cluster: Cluster = None,
    preset: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Where the winner goes. By default presets/agent/NAME-tuned.yaml."
        ),
    ] = None,
) -> None:
    """Search the file's `search.space`, or an arm's `tune`, and write the winner as a preset.

    Trials are scored on validation episodes, with seeds of their own. After a kill, repeat the
    command. The table and the plots go to searches/NAME/.

    Example: rlrepro tune experiments/my-question.yaml search.trials=40
    """
    from rlrepro.cli import tune as stage

    stage.tune(file, overrides or (), out, workers, cluster, preset)


def import_zoo(
    file: Annotated[
        Path,
        typer.Argument(metavar="FILE", help="One of Zoo's files, such as hyperparams/ppo.yml."),
    ],
    env_id: Annotated[
        str, typer.Argument(metavar="ENV_ID", help="An environment's id, `atari` or `default`.")
    ],
    algorithm: Annotated[
        str | None, typer.Option(metavar="NAME", help="By default the one in the file's name.")
    ] = None,
    preset: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Where it goes. By default presets/agent/zoo-ALGORITHM-ENV.yaml."
        ),
    ] = None,
) -> None:
    """Turn an entry of RL Baselines3 Zoo's hyperparameters into a preset. It runs none of it.

    Example: rlrepro import-zoo hyperparams/ppo.yml LunarLander-v3
    """
    from rlrepro.cli import import_zoo as command

    command.import_zoo(file, env_id, algorithm, preset)


def watch(
    experiment: Annotated[
        str | None,
        typer.Argument(metavar="[FILE]", help="An experiment's file or name. By default all."),
    ] = None,
    out: Out = Path(),
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, help="By default 8765, or a free one if that is taken."),
    ] = None,
) -> None:
    """Serve a live dashboard on loopback: curves, progress, time left, health and alerts.

    It only reads, so start and stop it at any time.

    Example: rlrepro watch experiments/cartpole.yaml
    """
    from rlrepro.cli import watch as stage

    stage.watch(out, experiment, port)


def add(
    file: Annotated[
        Path | None, typer.Argument(metavar="FILE", help="An experiment file in experiments/.")
    ] = None,
) -> None:
    """Put an experiment into the DVC pipeline. Without a file, point out those that are not in it.

    Example: rlrepro add experiments/my-question.yaml
    """
    from rlrepro.cli import plan
    from rlrepro.planning import planner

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

    Example: rlrepro verify experiments/lander-tuned.yaml --sample 2
    """
    from rlrepro.cli.verify import Choice, plan_to_verify, verify

    choice = Choice(arm or (), seed or (), sample, task or ())
    verify(plan_to_verify(file, overrides or (), out), out, choice, workers, cluster)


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
    from rlrepro.cli.gc import collect

    collect(out, dry_run, unclaimed)


def secrets() -> None:
    """Name the variables that a container needs, for `docker run --env-file <(rlrepro secrets)`.

    They are the secrets of the pipelines' experiments, W&B's destination, and counts of workers.

    Example: rlrepro secrets
    """
    from rlrepro.experiments.pipelines import experiments_folder, listed
    from rlrepro.experiments.reading import read_experiment
    from rlrepro.tracking.wandb_runs import destination_variables

    params = [*Path().glob("params.yaml"), *Path().glob("experiments/*/params.yaml")]
    files = [experiments_folder(p.parent) / f"{n}.yaml" for p in params for n in listed(p.parent)]
    names = {name for file in files for name in read_experiment(file).secret_variables}
    counts = ("RLREPRO_RUNS_PER_GPU", "RLREPRO_WORKERS")
    print(*sorted(names), *destination_variables(), *counts, sep="\n")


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

    Example: rlrepro export experiments/lander-tuned.yaml --to artifact.zip
    """
    from rlrepro.cli.export import export

    export(file, overrides or (), out, to, anonymous, include or (), allow or ())


def export_policy(
    run: Annotated[
        Path, typer.Argument(metavar="RUN", help="A run's folder, or its best/ or a snapshot.")
    ],
    to: Annotated[Path, typer.Option(metavar="FILE.onnx", help="The model to write.")],
) -> None:
    """Write a run's policy as ONNX, which needs neither rlrepro nor torch, with a model card.

    Example: rlrepro export-policy runs/cartpole/ppo/0 --to model/policy.onnx
    """
    from rlrepro.cli.export_policy import export_policy

    export_policy(run, to)


def doctor(
    file: Annotated[
        Path | None,
        typer.Argument(metavar="FILE", help="Also check its data, arms and environments."),
    ] = None,
    overrides: Overrides = None,
    out: Out = Path(),
) -> None:
    """Say whether this machine is ready: libraries, device, disk, video encoder and W&B.

    Example: rlrepro doctor experiments/cartpole.yaml
    """
    from rlrepro.cli.doctor import examine

    failed = []
    for check in examine(file, overrides or (), out):
        print(f"{check.status:5} {check.subject:12} {check.finding}", flush=True)
        failed += [check.subject] if check.status == "FAIL" else []
    if failed:
        raise RunError(f"not ready; see {', '.join(dict.fromkeys(failed))} above")
    print("Ready.")
