"""The reproducibility statement, from what the results, the store and git record."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from pydantic import ValidationError

import rlrepro
from rlrepro.analysis.registration import seed_list
from rlrepro.analysis.summary import Analysis
from rlrepro.errors import InputError
from rlrepro.experiments.claims import TYPICAL
from rlrepro.experiments.documents import parse
from rlrepro.experiments.fields import merged
from rlrepro.experiments.plan import Plan
from rlrepro.experiments.reading import pipeline_folder
from rlrepro.experiments.schema import Experiment, SequentialSeeds
from rlrepro.files import Json
from rlrepro.formatting import count, exact, listing
from rlrepro.reports import attempts, opening, tuning
from rlrepro.reports.export.effort import Effort, Efforts
from rlrepro.reports.wording import percent
from rlrepro.results.description import recorded_arms
from rlrepro.store.provenance import git

TYPICAL_RUN = "A verdict about a typical run says nothing of the mean, which a few runs can move."


def statement(
    analysis: Analysis, about: Json, history: Sequence[str], spent: Efforts, check: Sequence[str]
) -> dict[str, str]:
    """Paragraphs by their titles. `about` is experiment.json, and `check` tells how to verify."""
    paragraphs = {
        "Seeds": _seeds(analysis),
        "Statistical rule": _rule(analysis),
        "Tuning": tuning.method(analysis.results),
        "Cautions": analysis.cautions,
        "When the hypotheses were recorded": [*history, *attempts.sentences(analysis)],
        "Versions": _versions(about, spent.reported),
        "Hardware": _hardware(spent),
        "Compute": _compute(analysis, spent),
        "Checking it": check,
    }
    return {title: " ".join(lines) for title, lines in paragraphs.items() if lines}


def _seeds(analysis: Analysis) -> list[str]:
    results, design = analysis.results, analysis.experiment.seeds
    places: dict[tuple[int, ...], dict[str, list[str]]] = {}
    for task, of_task in results.by_task.items():
        for arm in of_task.arms:
            seeds = tuple(sorted(of_task.per_seed(arm).index))
            places.setdefault(seeds, {}).setdefault(arm, []).append(task)
    lines = []
    for seeds, arms in places.items():
        names = [
            arm if len(tasks) == len(results.by_task) else f"{arm} on {listing(tasks, len(tasks))}"
            for arm, tasks in arms.items()
        ]
        who = "Every arm" if len(places) == 1 else f"The arm{'s' * (len(names) > 1)} "
        who += listing(names, len(names)) * (len(places) > 1)
        tasks = f" on each of {count(len(results.tasks), 'task')}" * (
            len(places) == 1 < len(results.tasks)
        )
        lines.append(f"{who} ran with {count(len(seeds), 'seed')} ({seed_list(seeds)}){tasks}.")
    if isinstance(design, SequentialSeeds) and design.first < design.at_most:
        lines.append(
            f"Seeds were added in batches of {design.batch} after the first {design.first}, until "
            f"every hypothesis was decided or there were {design.at_most}."
        )
    if "episode" in results.test:
        keys = [key for key in ("arm", "task", "seed") if key in results.test]
        sizes = results.test.groupby(keys).size()
        episodes = " to ".join(map(str, dict.fromkeys([sizes.min(), sizes.max()])))
        lines.append(f"Each run was tested on {episodes} episodes, seeded apart from training.")
    diverged = sum(run["status"] == "diverged" for run in analysis.unusual_runs)
    inexact = sum(not run["exact"] for run in analysis.unusual_runs)
    lines.append(f"All {len(results.scores):,} runs count, and {diverged or 'none'} diverged.")
    if inexact:
        lines.append(f"{count(inexact, 'run')} resumed inexactly, and will not repeat to the bit.")
    return lines


def _rule(analysis: Analysis) -> list[str]:
    hypotheses, alpha = analysis.hypotheses, exact(analysis.experiment.alpha)
    unit = "The unit of evidence is the training run"
    unit += ", and the test item that the runs share." if analysis.experiment.items else "."
    if not hypotheses:
        holm = f"Typical runs were compared two-sidedly at {alpha}, with Holm's correction."
        return [
            "No hypothesis was declared, so every comparison is exploratory.",
            unit,
            holm,
            *opening.limits(analysis),
        ]
    level = " or ".join(dict.fromkeys(percent(entry["confidence"]) for entry in hypotheses))
    shared = (
        f"Hypotheses that were stated together share an error rate equally (Bonferroni), which at "
        f"a first attempt is {alpha}."
    )
    return [
        unit,
        *opening.rules(analysis),
        *[shared] * (len(hypotheses) > 1),
        f"A hypothesis is supported if all of its {level} interval agrees with it, refuted if none "
        "of it does, and otherwise inconclusive.",
        *[TYPICAL_RUN] * any(entry["statistic"] == TYPICAL for entry in hypotheses),
        *opening.far_runs(analysis),
        *opening.limits(analysis),
    ]


def recorded_versions(about: Json) -> dict[str, str]:
    entries = recorded_arms(about).values()
    return dict(sorted(pair for entry in entries for pair in entry["libraries"].items()))


def _versions(about: Json, reported: Effort) -> list[str]:
    names = [f"{name} {version}" for name, version in recorded_versions(about).items()]
    pythons = sorted({attempt["build"]["python"] for attempt in reported.attempts})
    python = f", under Python {listing(pythons)}" if pythons else ""
    return [
        f"The results were made on {about['platform']}{python}, with {listing(names, len(names))}.",
        f"This archive was made by rlrepro {rlrepro.__version__}.",
    ]


def _hardware(spent: Efforts) -> list[str]:
    attempts = spent.reported.attempts
    if not attempts:
        return ["The hardware is not known: it is recorded only where the runs were trained."]
    cpus = sorted({attempt["cpu"] or "an unnamed processor" for attempt in attempts})
    gpus = sorted({attempt["gpu"] for attempt in attempts if attempt["gpu"]})
    gpu = f"and on the GPU {listing(gpus)}" if gpus else "without a GPU"
    return [f"The runs were trained on {listing(cpus)}, {gpu}."]


def _hours(seconds: float) -> str:
    hours = seconds / 3600
    return f"{hours:,.0f}" if hours >= 100 else f"{float(f'{hours:.2g}'):f}".rstrip("0").rstrip(".")


def _compute(analysis: Analysis, spent: Efforts) -> list[str]:
    groups = {
        "the reported runs": spent.reported,
        "tuning": spent.tuning,
        "runs under earlier settings or started afresh": spent.other,
    }
    whole = Effort(
        unrecorded=sum(group.unrecorded for group in groups.values()),
        attempts=[attempt for group in groups.values() for attempt in group.attempts],
    )
    steps = f"The reported runs took {int(_steps(analysis)):,} environment steps."
    if not whole.attempts:
        return [
            "The CPU hours are not known, neither of these runs nor of any tuning or failed runs: "
            "they are recorded only in the store of the machine that trained them.",
            steps,
        ]
    parts = [
        f"{_hours(group.seconds)} for {name} ({count(group.runs, 'run')})"
        for name, group in groups.items()
        if group.runs
    ]
    least = "at least " * bool(whole.unmeasured or whole.unrecorded)
    lines = [f"Training took {least}{_hours(whole.seconds)} CPU hours: {listing(parts)}."]
    failed = f"That counts {count(whole.failed, 'failed or interrupted attempt')}."
    lines.append(failed if whole.failed else "No recorded attempt failed.")
    for amount, noun, fate in (
        (whole.by_the_clock, "attempt", "only the time on the clock is known, and is counted"),
        (whole.unmeasured, "killed attempt", "the time is not known"),
        (
            whole.unrecorded,
            "further run",
            "there is no record (trained elsewhere, removed, or never started)",
        ),
    ):
        lines += [f"Of {count(amount, noun)} {fate}."] * bool(amount)
    lines += ["No search by rlrepro tune is recorded."] * (
        not (spent.tuning.runs or analysis.results.tuned)
    )
    return [
        *lines,
        "Test episodes, videos, and tuning in other experiments are not counted.",
        steps,
    ]


def _steps(analysis: Analysis) -> float:
    """Arms and tasks that share a run have the same weights."""
    runs = analysis.results.runs
    if "weights" in runs:
        runs = runs[runs["weights"].isna() | ~runs.duplicated(["weights", "seed"])]
    return float(runs["steps"].sum())


def _as_committed(file: Path, commit: str) -> Experiment | None:
    params = pipeline_folder(file) / "params.yaml"
    text, shared = (git(f.parent, "show", f"{commit}:./{f.name}") for f in (file, params))
    try:
        defaults = (parse(shared or "{}", params) or {}).get("defaults") or {}
        return Experiment.model_validate(merged(defaults, parse(text, file))) if text else None
    except (InputError, ValidationError):  # that version stated nothing that could be judged
        return None


def commit_dates(plan: Plan, results: Path) -> list[str]:
    """When each hypothesis was first committed as it stands, and when the results were."""

    def commits(path: Path) -> list[list[str]]:
        listed = git(plan.file.parent, "log", "--reverse", "--format=%h %ct", "--", str(path))
        return [line.split() for line in (listed or "").splitlines()]

    def date(seconds: str) -> str:
        return f"{datetime.fromtimestamp(int(seconds), UTC):%Y-%m-%d at %H:%M} UTC"

    if (git(plan.file.parent, "rev-parse", "--is-shallow-repository") or "").strip() != "false":
        return []
    versions = [(at, _as_committed(plan.file, name)) for name, at in commits(plan.file.resolve())]
    lines = []
    for place, hypothesis in enumerate(plan.experiment.hypotheses, 1):
        dates = [date(at) for at, then in versions if then and hypothesis in then.hypotheses]
        lines += [f"Hypothesis {place} was first committed on {first}." for first in dates[:1]]
    firsts = commits(results.resolve())[:1]
    return lines + [f"The first results were committed on {date(at)}." for _, at in firsts]
