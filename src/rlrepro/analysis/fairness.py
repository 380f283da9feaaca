"""The cautions of a hypothesis, a target, a pair or an experiment, before training and after."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from rlrepro.analysis import cautions
from rlrepro.analysis.cautions import Check, ComparedArm, Question, checks
from rlrepro.experiments.claims import Claim, Hypothesis, Target
from rlrepro.experiments.plan import RunId
from rlrepro.experiments.schema import Experiment
from rlrepro.files import Json
from rlrepro.formatting import listing
from rlrepro.results.differences import differences

if TYPE_CHECKING:  # `plan` asks too, and loads neither pandas nor SciPy
    from rlrepro.analysis.diagnosis import Diagnosis
    from rlrepro.results.loading import Results

Field = Mapping[str, Mapping[str, ComparedArm]]  # by task, which may be "", and by arm
MAX_TASKS_TOLD = 3  # different sentences of one rule
NOT_LEARNING = ("no_learning", "frozen_policy")


def compared_arms(
    results: "Results", diagnoses: Mapping[RunId, "Diagnosis"], varies: Sequence[str] = ()
) -> Field:
    runs: dict[tuple[str, str], list[Json]] = {}
    for row in results.runs.to_dict("records"):
        runs.setdefault(RunId.of_row(row)[:2], []).append(row)
    learned: dict[tuple[str, str], list[bool]] = {}
    for run, found in diagnoses.items():
        idle = any(finding.kind in NOT_LEARNING for finding in found.findings)
        learned.setdefault(run[:2], []).append(not idle)

    def compared_arm(arm: str, task: str, of: "Results") -> ComparedArm:
        rows = runs.get((arm, task), [])
        spent = [row["steps"] for row in rows if row["status"] == "finished" and row["steps"] > 0]
        before = [row["steps_before"] for row in rows if row.get("steps_before", 0) > 0]
        return ComparedArm(
            arm,
            of.settings[arm],
            of.traits.get(arm, {}),
            round(sum(spent) / len(spent)) if spent else None,
            tuple(row["seed"] for row in rows if row["status"] == "diverged"),
            tuple(learned.get((arm, task), ())),
            round(sum(before) / len(before)) if before else None,
            tuple(
                sorted({row["scored_by"] for row in rows if isinstance(row.get("scored_by"), str)})
            ),
            {row["seed"]: row["weights"] for row in rows if isinstance(row.get("weights"), str)},
            varies,
        )

    return {
        task: {arm: compared_arm(arm, task, of) for arm in of.settings}
        for task, of in results.by_task.items()
    }


def on_hypothesis(
    field: Field, hypothesis: Hypothesis, experiment: Experiment, entry: Json | None = None
) -> list[str]:
    """`entry` is its judgement, once there is one."""
    arms, field = hypothesis.arms, _on_task(field, hypothesis.task)
    about_engines = hypothesis.expect == "equivalent" and _about_the_engine(field, arms)
    question = Question(hypothesis.metric, True, bool(experiment.items), about_engines)
    lines = _ask(field, arms, checks(question, "arm", "comparison"))
    lines += cautions.unseen_collapse(hypothesis, experiment)
    return lines + _idle(field, _winners(hypothesis, entry))


def on_target(field: Field, target: Target, experiment: Experiment) -> list[str]:
    question = Question(target.metric, True, bool(experiment.items))
    lines = _ask(_on_task(field, target.task), target.arms, checks(question, "arm"))
    return [*lines, *cautions.unseen_collapse(target, experiment)]


def on_pair(field: Field, arms: Sequence[str], metric: str, winners: Sequence[str]) -> list[str]:
    return _ask(field, arms, checks(Question(metric), "arm", "comparison")) + _idle(field, winners)


def on_experiment(
    field: Field, experiment: Experiment, entries: Sequence[Json] = (), leaders: Sequence[str] = ()
) -> list[str]:
    """Those of every arm and every claim. With no hypothesis, all arms are compared together.

    `entries` are the hypotheses' judgements, and `leaders` the arms that clearly lead a ranking.
    """
    arms = list(dict.fromkeys(arm for of_task in field.values() for arm in of_task))
    of_each_arm = checks(Question(), "arm")
    lines = _ask(field, arms, [*of_each_arm, cautions.same_weights])

    def add(own: list[str], claim: Claim) -> None:
        general, task = list(cautions.unseen_collapse(claim, experiment)), claim.task
        told = _ask(_on_task(field, task), claim.arms, of_each_arm) + general
        lines.extend(_placed(line, [task] if task else []) for line in own if line not in told)
        lines.extend(general)

    if not experiment.hypotheses:
        lines += _ask(field, arms, checks(Question(), "comparison")) + _idle(field, leaders)
    for place, claim in enumerate(experiment.hypotheses):
        add(on_hypothesis(field, claim, experiment, entries[place] if entries else None), claim)
    for target in experiment.targets:
        add(on_target(field, target, experiment), target)
    return list(dict.fromkeys(lines))


def tested_alike(field: Field, arms: Sequence[str]) -> bool:
    return not _ask(field, arms, [cautions.unequal_tests])


def _about_the_engine(field: Field, arms: Sequence[str]) -> bool:
    return all(
        differences({arm: of_task[arm].settings for arm in arms}).keys() == {"agent.engine"}
        for of_task in field.values()
    )


def _winners(hypothesis: Hypothesis, entry: Json | None) -> Sequence[str]:
    """Two arms are easily equivalent if neither learned, so then both count."""
    arms = hypothesis.arms
    if entry is None or entry["verdict"] == "inconclusive":
        return []
    if entry["verdict"] == "supported":
        return arms if hypothesis.expect == "equivalent" else arms[:1]
    low, high = entry["interval"]
    against = {"higher": high < 0, "lower": low > 0, "equivalent": False}[hypothesis.expect]
    return arms[1:] if against else []


def _idle(field: Field, winners: Iterable[str]) -> list[str]:
    on_each_task = ([arms[arm] for arms in field.values() if arm in arms] for arm in winners)
    return [line for arm in on_each_task for line in cautions.idle_winner(arm)]


def _on_task(field: Field, task: str | None) -> Field:
    return {task: field[task]} if task else field


def _ask(field: Field, arms: Sequence[str], asked: Sequence[Check]) -> list[str]:
    """Each check's sentences, with the tasks on which they hold unless that is all."""
    lines = []
    for check in asked:
        found: dict[str, list[str]] = {}
        for task, of_task in field.items():
            for line in check([of_task[arm] for arm in arms if arm in of_task]):
                found.setdefault(line, []).append(task)
        told = list(found.items())[: MAX_TASKS_TOLD if len(field) > 1 else None]
        lines += [_placed(line, tasks if len(tasks) < len(field) else []) for line, tasks in told]
        if rest := [task for tasks in list(found.values())[len(told) :] for task in tasks]:
            lines[-1] += f" The same is true on {listing(list(dict.fromkeys(rest)))}."
    return lines


def _placed(line: str, tasks: Sequence[str]) -> str:
    return (
        f"On {listing(tasks)}, {line[0].lower()}{line[1:]}" if tasks else line[0].upper() + line[1:]
    )
